#include <faceml/io/npy_source.hpp>
#include <faceml/stream/pca.hpp>

#include "row.hpp"

namespace {

void streamed_pca_row(const peers::Inputs& inputs) {
  peers::measure([&] {
    const auto rows = faceml::npy_source<float>(inputs.folder / "million.npy");
    return faceml::fit_pca(rows, {.components = 64}).variances()[63];
  });
}

}  // namespace

int main(int argc, char** argv) {
  return peers::run_row(argc, argv, {{"streamed_pca", streamed_pca_row}});
}
