#include <faceml/knn.hpp>
#include <faceml/lda.hpp>
#include <faceml/metrics.hpp>
#include <faceml/neighbors.hpp>
#include <faceml/pca.hpp>

#include "row.hpp"

namespace {

using namespace faceml;
using peers::Inputs;

// Trains on the even rows and tests on the odd ones, read in place as the peers' slices are.
template <class Fit>
void recognise(const Inputs& inputs, const std::string& set, const Fit& fit_model) {
  const auto x = inputs.read(set);
  const Labels people = inputs.read<int>(set + "_people");
  const auto even = Eigen::seqN(0, x.rows() / 2, 2);
  const auto odd = Eigen::seqN(1, x.rows() / 2, 2);
  const Eigen::OuterStride<> two_rows(2 * x.cols());
  const MatrixView<float> train(x.data(), x.rows() / 2, x.cols(), two_rows);
  const MatrixView<float> test(x.row(1).data(), x.rows() / 2, x.cols(), two_rows);
  peers::measure([&] {
    const auto model = fit_model(train, people(even));
    const auto knn = fit_knn(model.transform(train), people(even));
    return accuracy(people(odd), knn.predict(model.transform(test)));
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
