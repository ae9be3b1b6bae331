#include <faceml/agglomerative.hpp>
#include <faceml/dbscan.hpp>
#include <faceml/kmeans.hpp>
#include <faceml/meanshift.hpp>
#include <faceml/neighbors.hpp>
#include <faceml/spectral.hpp>
#include <faceml/tsne.hpp>

#include "row.hpp"

namespace {

using namespace faceml;
using peers::Inputs;

void kmeans_row(const Inputs& inputs) {
  const auto x = inputs.read("blobs");
  peers::measure([&] { return fit_kmeans(x, {.clusters = 256}).inertia(); });
}

void dbscan_row(const Inputs& inputs) {
  const auto x = inputs.read("blobs");
  const auto checksum = [](const Labels& labels) {
    Index sum = 0;
    for (Index i = 0; i < labels.size(); ++i) sum += (labels[i] + 2) * i;
    return sum % 999'983;
  };
  peers::measure([&] { return dbscan(x.topRows(50'000), {.eps = 14.5}).labels; }, checksum);
}

void agglomerative_row(const Inputs& inputs) {
  const auto x = inputs.read("utk128");
  peers::measure([&] {
    return agglomerative(x, {.linkage = Linkage::average}).heights().cast<double>().mean();
  });
}

void meanshift_row(const Inputs& inputs) {
  const auto x = inputs.read("blobs");
  peers::measure([&] {
    const auto modes = fit_meanshift(x.topLeftCorner(5000, 32), {.bandwidth = 8});
    return modes.centers().rowwise().norm().sum();
  });
}

void spectral_row(const Inputs& inputs) {
  const auto x = inputs.read("utk128");
  const auto normalised_cut = [&](const Clustering& found) {
    const Matrix<Index> links = neighbor_graph(x, {.k = 9}).indices;
    Eigen::ArrayXd crossing = Eigen::ArrayXd::Zero(found.clusters);
    Eigen::ArrayXd volume = crossing;
    for (Index i = 0; i < x.rows(); ++i) {
      for (const Index j : links.row(i)) {
        for (const int label : {found.labels[i], found.labels[j]}) {
          volume[label] += 1;
          crossing[label] += found.labels[i] != found.labels[j] ? 1 : 0;
        }
      }
    }
    return (crossing / volume).sum();
  };
  peers::measure([&] { return spectral_clustering(x, {.clusters = 40, .neighbors = 10}); },
                 normalised_cut);
}

void silhouette_row(const Inputs& inputs) {
  const auto x = inputs.read("blobs");
  const Labels labels = Labels::NullaryExpr(20'000, [](Index i) { return int(i % 50); });
  peers::measure([&] { return silhouette(x.topRows(20'000), labels); });
}

void tsne_row(const Inputs& inputs) {
  const auto x = inputs.read("utk128");
  const auto exact_divergence = [&](const Matrix<float>& points) {
    const detail::Graph joint = detail::joint_probabilities(
        detail::graph_of("tsne", neighbor_graph(x.leftCols(50), {.k = 90})), 30);
    detail::TsneForces<2> forces(joint);
    forces.rebuild(points);
    return forces.divergence(points, 0);
  };
  peers::measure([&] { return tsne(x.leftCols(50)).points; }, exact_divergence);
}

}  // namespace

int main(int argc, char** argv) {
  return peers::run_row(argc, argv,
                        {{"kmeans", kmeans_row},
                         {"dbscan", dbscan_row},
                         {"agglomerative", agglomerative_row},
                         {"meanshift", meanshift_row},
                         {"spectral", spectral_row},
                         {"silhouette", silhouette_row},
                         {"tsne", tsne_row}});
}
