#include <faceml/knn.hpp>
#include <faceml/lda.hpp>
#include <faceml/metrics.hpp>
#include <faceml/neighbors.hpp>
#include <faceml/pca.hpp>

#include "row.hpp"

namespace {

using namespace faceml;
using peers::Inputs;

// Trains on the even rows and tests on the odd ones.
template <class Fit>
void recognise(const Inputs& inputs, const std::string& set, const Fit& fit_model) {
  const auto x = inputs.read(set);
  const auto labels = inputs.read<int>(set + "_people");
  const peers::Halves rows(x);
  const peers::Halves people(labels);
  peers::measure([&] {
    const auto model = fit_model(rows.even, people.even);
    const auto knn = fit_knn(model.transform(rows.even), people.even);
    return accuracy(people.odd, knn.predict(model.transform(rows.odd)));
  });
}

void eigenfaces(const Inputs& inputs) {
  recognise(inputs, "orl",
            [](const auto& x, const Labels&) { return fit_pca(x, {.variance = 0.95}); });
}

void lda(const Inputs& inputs) {
  recognise(inputs, "yaleb", [](const auto& x, const Labels& y) { return fit_lda(x, y); });
}

void pca(const Inputs& inputs) {
  const auto x = inputs.read("utk");
  peers::measure([&] { return fit_pca(x, {.components = 150}).variances()[149]; });
}

void knn(const Inputs& inputs) {
  const auto x = inputs.read("blobs");
  peers::measure([&] {
    return nearest_neighbors(x, x.topRows(10'000), {.k = 10}).distances.cwiseAbs2().mean();
  });
}

}  // namespace

int main(int argc, char** argv) {
  return peers::run_row(argc, argv,
                        {{"eigenfaces", eigenfaces}, {"lda", lda}, {"pca", pca}, {"knn", knn}});
}
