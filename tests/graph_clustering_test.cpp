#include <Eigen/SparseCore>
#include <numbers>

#include <faceml/chinese_whispers.hpp>
#include <faceml/metrics.hpp>
#include <faceml/neighbors.hpp>
#include <faceml/spectral.hpp>
#include <faceml/tsne.hpp>

#include "support/clustering_case.hpp"

using namespace faceml;
using namespace faceml::test;

namespace {

constexpr double pi = std::numbers::pi;

// That many separate cycles of equal length.
Matrix<double> cycles(Index count, Index length) {
  Matrix<double> links = Matrix<double>::Zero(count * length, count * length);
  for (Index i = 0; i < links.rows(); ++i) {
    const Index next = i - i % length + (i + 1) % length;
    links(i, next) = links(next, i) = 1;
  }
  return links;
}

Clumps<float> rings(Index rows) {
  Clumps<float> data = clumps<float>(rows, 2, 2, 0);
  for (Index i = 0; i < rows; ++i) {
    const double angle = 2 * pi * double(i) / double(rows);
    const double radius = 20 + 25 * data.labels[i];
    data.x(i, 0) += float(radius * std::cos(angle));
    data.x(i, 1) += float(radius * std::sin(angle));
  }
  return data;
}

}  // namespace

TEST_CASE_TEMPLATE("spectral clustering agrees with SciPy and scikit-learn", T, float, double) {
  const Matrix<T> x = stored<T>("x");
  const auto embedding = spectral_embedding(x, {.dimensions = 8, .neighbors = 30});
  CHECK(relative_error(embedding.eigenvalues, stored("spectrum")) < rounding<T>);
  const Labels found = spectral_clustering(x, {.clusters = 5}).labels;
  const Labels truth = stored(StoredLabels::truth);
  CHECK(adjusted_rand_index(truth, found) >=
        adjusted_rand_index(truth, stored(StoredLabels::spectral)));
  CHECK(spectral_clustering(neighbor_graph(x, {.k = 9}), {.clusters = 5}).labels == found);
  CHECK(spectral_clustering(x).labels == found);
}

TEST_CASE("the embedding has every copy of a repeated eigenvalue") {
  for (const auto& [count, length] :
       {std::pair<Index, Index>{1, 20}, {3, 20}, {1, 700}, {3, 200}}) {
    const Matrix<double> links = cycles(count, length);
    const Index dimensions = 5 * count - 1;
    const auto map = spectral_embedding_from_affinity(links, {dimensions});
    CHECK(map.components == count);
    for (Index j = 0; j < dimensions; ++j) {
      const Index waves = (j + 1 + count) / (2 * count);
      const double value = 1 - std::cos(2 * pi * double(waves) / double(length));
      const Vector<double> v = map.points.col(j);
      CHECK(std::abs(map.eigenvalues[j] - value) < 1e-10);
      CHECK((links.lazyProduct(v) / 2 - (1 - value) * v).norm() < 1e-7);
    }
    CHECK(relative_error(2 * map.points.transpose().lazyProduct(map.points),
                         Matrix<double>::Identity(dimensions, dimensions)) < 1e-7);
  }
}

TEST_CASE("the embedding of a path, a complete graph and a star") {
  Matrix<double> path = cycles(1, 50);
  path(0, 49) = path(49, 0) = 0;
  const Eigen::SparseMatrix<double> sparse = path.sparseView();
  CHECK(spectral_embedding_from_affinity(sparse).eigenvalues[1] ==
        near(1 - std::cos(2 * pi / 49), 1e-8));
  Matrix<double> links = Matrix<double>::Ones(400, 400);
  CHECK(spectral_embedding_from_affinity(links).eigenvalues[1] == near(400.0 / 399, 1e-8));
  links.bottomRightCorner(399, 399).setZero();
  CHECK(spectral_embedding_from_affinity(links).eigenvalues[1] == near(1, 1e-8));
}

TEST_CASE("spectral clustering follows shapes, under each affinity") {
  const auto data = rings(600);
  for (const Affinity affinity : {Affinity::neighbors, Affinity::rbf}) {
    CHECK(spectral_clustering(data.x, {.clusters = 2, .affinity = affinity}).labels == data.labels);
    CHECK(spectral_clustering(data.x, {.affinity = affinity, .max_clusters = 12}).clusters == 2);
  }
  const auto wide = clumps<float>(400, 30, 5, 1.5);
  for (const Index neighbors : {0, 100}) {
    const SpectralOptions options{5, neighbors, Affinity::cosine};
    CHECK(spectral_clustering(wide.x, options).labels == wide.labels);
  }
}

TEST_CASE("a far outlier takes the place of its neighbours, and no cluster") {
  auto data = clumps<double>(401, 2, 2, 0);
  data.x.col(0) += 7 * data.labels.cast<double>();
  data.x.row(400) << -9, 0;
  const auto map = spectral_embedding(data.x, {.affinity = Affinity::rbf});
  CHECK(map.points(400, 0) == near(map.points(0, 0), 0.05));
  CHECK(spectral_clustering(data.x, {.clusters = 2, .affinity = Affinity::rbf}).labels ==
        data.labels);
}

TEST_CASE("spectral clustering keeps the pieces of a graph whole, and merges the nearest") {
  auto data = clumps<double>(180, 3, 6, 0);
  for (Index i = 0; i < 180; ++i) data.x(i, 0) += double(i % 6 * 30 + i % 2 * 1000);
  CHECK(spectral_clustering(data.x, {.clusters = 6}).labels == data.labels);
  CHECK(spectral_clustering(data.x, {.clusters = 2}).labels ==
        data.labels.unaryExpr([](int label) { return label % 2; }));
  const Clustering finer = spectral_clustering(data.x, {.clusters = 9});
  CHECK(finer.clusters == 9);
  CHECK(purity(data.labels, finer.labels) == 1);
  const Clustering coarser = spectral_clustering(neighbor_graph(data.x, {.k = 9}), {.clusters = 4});
  CHECK(coarser.clusters == 4);
  CHECK(purity(coarser.labels, data.labels) == 1);
}

TEST_CASE("spectral clustering takes degenerate data, and refuses bad input") {
  CHECK(spectral_clustering(Matrix<float>::Ones(1, 3)).clusters == 1);
  CHECK(spectral_clustering(Matrix<float>::Identity(3, 3), {.clusters = 3}).clusters == 3);
  CHECK(spectral_clustering_from_affinity(Matrix<float>::Zero(5, 5), {.clusters = 2}).clusters ==
        2);
  const auto data = clumps<float>(3, 4, 3, 5);
  CHECK(spectral_clustering(data.x.replicate(200, 1), {.clusters = 3}).labels ==
        data.labels.replicate(200, 1));
  CHECK_ERROR("4 clusters asked for", spectral_clustering(data.x, {.clusters = 4}));
  CHECK_ERROR("not negative", spectral_clustering_from_affinity(-Matrix<float>::Ones(3, 3)));
  CHECK_ERROR("set neighbors",
              spectral_clustering(Matrix<float>::Ones(1'000'000, 1), {.affinity = Affinity::rbf}));
}

TEST_CASE("Chinese whispers finds the groups, and leaves a stranger alone") {
  auto data = clumps<float>(241, 32, 20, 3);
  data.x.row(240) = Random(9).normal<float>(1, 32);
  data.labels[240] = 20;
  for (Seed seed = 0; seed < 3; ++seed) {
    const ChineseWhispersOptions options{.threshold = 0.3, .metric = Metric::cosine, .seed = seed};
    CHECK(chinese_whispers(data.x, options).labels == data.labels);
    CHECK(chinese_whispers(neighbor_graph(data.x, {20, Metric::cosine}), options).labels ==
          data.labels);
    CHECK(adjusted_rand_index(data.labels, chinese_whispers(data.x, {.seed = seed}).labels) > 0.98);
  }
  CHECK(chinese_whispers(data.x.topRows(1)).clusters == 1);
  CHECK(chinese_whispers(Matrix<float>::Ones(300, 2), {.threshold = 0.1}).clusters == 1);
  CHECK_ERROR("threshold is -1", chinese_whispers(data.x, {.threshold = -1}));
}

TEST_CASE("t-SNE's probabilities have the perplexity asked for") {
  for (const double scale : {1e-20, 1.0, 1e12}) {
    Vector<double> row = (Random(1).normal<double>(90, 1).array().abs() + 5) * scale;
    row[7] *= 1e6;
    detail::calibrate({row.data(), 90}, std::log(30.0));
    CHECK(row.sum() == near(1, 1e-12));
    CHECK(std::exp(-(row.array() * row.array().log()).sum()) == near(30, 1e-6));
  }
}

TEST_CASE_TEMPLATE("t-SNE's gradient and cost follow their definitions", Dims,
                   std::integral_constant<int, 2>, std::integral_constant<int, 3>) {
  constexpr Index n = 603;
  const auto data = clumps<float>(n, Dims::value, 5, 8);
  const detail::Graph joint = detail::joint_probabilities(
      detail::graph_of("test", neighbor_graph(Random(1).normal<float>(n, 4), {.k = 300})), 100);
  Matrix<double> p = Matrix<double>::Zero(n, n);
  for (Index i = 0; i < n; ++i) {
    for (Index e = joint.starts[i]; e < joint.starts[i + 1]; ++e)
      p(i, joint.targets[e]) = joint.weights[e];
  }
  CHECK(p.sum() == near(1, 1e-9));
  Matrix<double> q = (plain_distances(data.x, data.x).array().square() + 1).inverse();
  q.diagonal().setZero();
  const double total = q.sum();
  Matrix<double> expected = Matrix<double>::Zero(n, Dims::value);
  double cost = 0;
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) {
      expected.row(i) += (p(i, j) - q(i, j) / total) * q(i, j) *
                         (data.x.row(i) - data.x.row(j)).template cast<double>();
      if (p(i, j) > 0) cost += p(i, j) * std::log(p(i, j) * total / q(i, j));
    }
  }
  detail::TsneForces<Dims::value> forces(joint);
  forces.rebuild(data.x);
  Matrix<float> gradient(n, Dims::value);
  for (const auto& [angle, tolerance] : {std::pair{0.0F, 1e-5}, {0.6F, 0.02}}) {
    forces.gradient(data.x, 1, angle, gradient);
    CHECK(relative_error(gradient, expected) < tolerance);
    CHECK(forces.divergence(data.x, angle) == near(cost, tolerance));
  }
}

TEST_CASE("t-SNE is as good as scikit-learn's") {
  const Matrix<double> x = stored("x");
  const auto flat = tsne(x, {.perplexity = 20});
  CHECK(flat.kl_divergence < 1.05 * stored(StoredValue::divergence));
  CHECK(trustworthiness(x, flat.points) > 0.95);
  const auto solid = tsne(x, {.dimensions = 3, .perplexity = 20});
  CHECK(solid.points.cols() == 3);
  CHECK(solid.kl_divergence < flat.kl_divergence);
}

TEST_CASE("t-SNE by the tree keeps clusters apart, the same on any number of threads") {
  const auto data = clumps<float>(1100, 20, 10, 2);
  const TsneOptions options{.perplexity = 15, .max_iterations = 300};
  const auto map = with_threads(1, [&] { return tsne(data.x, options); });
  CHECK(silhouette(map.points, data.labels) > 0.6);
  CHECK(identical(with_threads(2, [&] { return tsne(data.x, options).points; }), map.points));
  CHECK(tsne(neighbor_graph(data.x, {.k = 45}), options).kl_divergence ==
        near(map.kl_divergence, 0.05));
}

TEST_CASE("t-SNE takes degenerate data, refuses bad input, and can be cancelled") {
  for (const TsneMethod method : {TsneMethod::exact, TsneMethod::barnes_hut}) {
    const auto same = tsne(Matrix<float>::Zero(100, 3), {.method = method});
    CHECK(same.points.allFinite());
    CHECK(std::isfinite(same.kl_divergence));
  }
  const Matrix<float> x = Random(0).normal<float>(20, 1);
  for (const Index rows : {2, 3, 20})
    CHECK(tsne(x.topRows(rows), {.dimensions = 3}).points.allFinite());
  CHECK_ERROR("at least 2 rows", tsne(x.topRows(1)));
  CHECK_ERROR("from 1 to the 19 neighbours", tsne(x, {.perplexity = 30}));
  CHECK_ERROR("must be 2 or 3", tsne(x, {.dimensions = 4}));
  CHECK_THROWS_AS(tsne(x, {.progress = [](const Status& status) { return status.done < 10; }}),
                  Cancelled);
}

TEST_CASE("spectral clustering splits clusters that a few links join") {
  // The wanted eigenvalues are then near 0, and all others far from it.
  const Matrix<float> centers = 0.9F * Random(1).normal<float>(10, 32);
  const Labels truth = Labels::NullaryExpr(4000, [](Index i) { return int(i % 10); });
  Matrix<float> x = Random(2).normal<float>(4000, 32);
  for (Index i = 0; i < x.rows(); ++i) x.row(i) += centers.row(truth[i]);
  CHECK(adjusted_rand_index(truth, spectral_clustering(x, {.clusters = 10}).labels) > 0.97);
}
