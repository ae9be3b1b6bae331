#include <faceml/dbscan.hpp>
#include <faceml/meanshift.hpp>
#include <faceml/neighbors.hpp>

#include "support/clustering_case.hpp"
#include "support/conformance.hpp"

using namespace faceml;
using namespace faceml::test;

namespace {

// The original algorithm, on all distances.
Labels plain_dbscan(const Matrix<double>& distances, double eps, Index min_samples) {
  const auto is_core = [&](Index i) {
    return (distances.row(i).array() <= eps).count() >= min_samples;
  };
  Labels labels = Labels::Constant(distances.rows(), -1);
  int cluster = 0;
  for (Index first = 0; first < labels.size(); ++first) {
    if (labels[first] >= 0 || !is_core(first)) continue;
    for (Indices open{first}; !open.empty();) {
      const Index i = open.back();
      open.pop_back();
      for (Index j = 0; j < labels.size(); ++j) {
        if (labels[j] >= 0 || distances(i, j) > eps) continue;
        labels[j] = cluster;
        if (is_core(j)) open.push_back(j);
      }
    }
    ++cluster;
  }
  return labels;
}

// Columns of zeros change no distance, but rule out the k-d tree.
template <Real T>
Matrix<T> widened(const Matrix<T>& x) {
  Matrix<T> wide = Matrix<T>::Zero(x.rows(), 14);
  wide.leftCols(x.cols()) = x;
  return wide;
}

Matrix<float> whole_numbers(Index rows, double spread, Seed seed) {
  return (Random(seed).normal<double>(rows, 2) * spread).array().round().cast<float>();
}

}  // namespace

TEST_CASE_TEMPLATE("DBSCAN gives scikit-learn's labels", T, float, double) {
  const Matrix<T> x = stored<T>("x");
  const DbscanOptions options{.eps = 3.7, .min_samples = 4};
  const Labels expected = stored(StoredLabels::dbscan);
  CHECK(dbscan(x, options).labels == expected);
  CHECK(dbscan(x, options).clusters == expected.maxCoeff() + 1);
  CHECK(dbscan_from_distances(plain_distances(x, x), options).labels == expected);
  CHECK(dbscan(neighbor_graph(x, {.k = 60}), options).labels == expected);
  CHECK(dbscan(nearest_neighbors(x, x, {.k = 60}), options).labels == expected);
  CHECK(dbscan(x, {.eps = 3.7, .min_samples = 6, .weights = stored("weights")}).labels ==
        stored(StoredLabels::dbscan_weighted));
  CHECK(dbscan(x, {0.15, 4, Metric::cosine}).labels == stored(StoredLabels::dbscan_cosine));
  CHECK(dbscan(x, {10.5, 4, Metric::manhattan}).labels == stored(StoredLabels::dbscan_manhattan));
}

TEST_CASE("DBSCAN is exact with ties, copies and an offset, with the tree or without") {
  const Matrix<float> x = whole_numbers(1300, 25, 1).array() + 1e6F;
  const Matrix<double> distances = plain_distances(x, x);
  for (const auto& [eps, min_samples] : {std::pair{1.0, 1}, {2.0, 4}, {5.0, 18}, {25.0, 400}}) {
    const Labels expected = plain_dbscan(distances, eps, min_samples);
    const DbscanOptions options{eps, min_samples};
    for (const int threads : {1, 4}) {
      CHECK(with_threads(threads, [&] { return dbscan(x, options).labels; }) == expected);
      CHECK(with_threads(threads, [&] { return dbscan(widened(x), options).labels; }) == expected);
    }
  }
}

TEST_CASE("the k-d tree changes no answer, under any metric") {
  const Matrix<float> x = whole_numbers(1100, 9, 2).array() + 0.5F;
  Vector<double> weights(x.rows());
  for (Index i = 0; i < x.rows(); ++i) weights[i] = double(i % 4) / 2;
  for (const Metric metric : {Metric::euclidean, Metric::manhattan, Metric::cosine}) {
    const auto in_tree = nearest_neighbors(x, x, {12, metric});
    const auto scanned = nearest_neighbors(x, x.topRows(500), {12, metric});
    CHECK(in_tree.indices.topRows(500) == scanned.indices);
    CHECK(identical(in_tree.distances.topRows(500), scanned.distances));
    const DbscanOptions options{metric == Metric::cosine ? 1e-4 : 2, 6, metric, weights};
    CHECK(dbscan(x, options).labels == dbscan(widened(x), options).labels);
  }
}

TEST_CASE("DBSCAN stores no neighbourhoods") {
  // 180,000 rows with about 12,000 neighbours each.
  auto data = clumps<float>(180'000, 2, 12, 0);
  data.x *= 15;
  data.x.col(0) += data.labels.cast<float>() * 2000;
  const Clustering found = dbscan(data.x, {.eps = 40, .min_samples = 10});
  CHECK(found.labels == data.labels);
  CHECK(dbscan(Matrix<float>::Ones(50'000, 2)).clusters == 1);
}

TEST_CASE("DBSCAN finds its own radius") {
  auto data = clumps<double>(300, 6, 5, 10);
  for (Index i = 0; i < 6; ++i) {
    data.x(i, i) += 40;
    data.labels[i] = noise_label;
  }
  const RadiusSuggestion suggestion = suggest_radius(data.x);
  CHECK(std::is_sorted(suggestion.k_distances.begin(), suggestion.k_distances.end()));
  CHECK(dbscan(data.x).labels == dbscan(data.x, {.eps = suggestion.radius}).labels);
  CHECK(same_partition(dbscan(data.x).labels, data.labels));
  const RadiusSweep sweep = sweep_dbscan(data.x);
  CHECK(same_partition(sweep.best.labels, data.labels));
  CHECK(sweep.best.labels == dbscan(data.x, {.eps = sweep.best_radius}).labels);
  CHECK(sweep_dbscan(Matrix<float>::Ones(9, 2)).best.clusters == 1);
  CHECK(dbscan(data.x.topRows(1)).labels[0] == noise_label);
}

TEST_CASE("DBSCAN refuses bad input") {
  const Matrix<float> x = Random(0).normal<float>(9, 2);
  CHECK_ERROR("eps is -1", dbscan(x, {.eps = -1}));
  CHECK_ERROR("9 rows but 2 weights", dbscan(x, {.weights = Vector<double>::Ones(2)}));
  CHECK_ERROR("a weight is -1", dbscan(x, {.weights = -Vector<double>::Ones(9)}));
  auto graph = neighbor_graph(x, {.k = 2});
  CHECK_ERROR("lists only 2", dbscan(graph, {.eps = 1}));
  graph.indices(3, 1) = 9;
  CHECK_ERROR("row 3 has neighbour 9", dbscan(graph, {.eps = 1, .min_samples = 2}));
}

TEST_CASE("mean shift conforms") { check_conformance(MeanShiftOptions{}); }

TEST_CASE_TEMPLATE("mean shift finds scikit-learn's modes", T, float, double) {
  const Matrix<T> x = stored<T>("x");
  const auto model = fit_meanshift(x, {.bandwidth = 4.6});
  CHECK(model.converged());
  CHECK(model.labels() == stored(StoredLabels::meanshift));
  CHECK(model.predict(x) == model.labels());
  CHECK(relative_error(model.centers(), stored("modes")) < rounding<T>);
  CHECK(estimate_bandwidth(x) == near(stored(StoredValue::bandwidth), rounding<T>));
}

TEST_CASE("a Gaussian mode is the weighted mean around it") {
  for (const Index columns : {2, 12}) {
    const auto data = clumps<double>(1100, columns, 3, 20, 1);
    const auto model =
        fit_meanshift(data.x, {2, ShiftKernel::gaussian, Metric::euclidean, 300, 1e-8});
    CHECK(same_partition(model.labels(), data.labels));
    const Matrix<double> weights =
        (plain_distances(model.centers(), data.x).array().square() / -8).exp();
    for (Index c = 0; c < model.clusters(); ++c) {
      const Matrix<double> mean = weights.row(c).lazyProduct(data.x) / weights.row(c).sum();
      CHECK(relative_error(model.centers().row(c), mean) < 1e-6);
    }
  }
}

TEST_CASE("mean shift finds the same modes with the tree, without, and past a far outlier") {
  const auto data = clumps<float>(1200, 2, 4, 20, 1);
  const auto in_tree = fit_meanshift(data.x, {.bandwidth = 3});
  Matrix<float> wide = widened(data.x);
  CHECK(relative_error(fit_meanshift(wide, {.bandwidth = 3}).centers().leftCols(2),
                       in_tree.centers()) < 1e-4);
  wide.conservativeResize(1201, wide.cols());
  wide.row(1200).setConstant(1e11F);
  CHECK(relative_error(fit_meanshift(wide, {.bandwidth = 3}).centers().topLeftCorner(4, 2),
                       in_tree.centers()) < 1e-4);

  const auto many = clumps<float>(60'000, 2, 4, 20, 1);
  CHECK(same_partition(fit_meanshift(many.x, {.bandwidth = 3}).labels(), many.labels));
}

TEST_CASE("mean shift chooses its bandwidth") {
  const auto data = clumps<float>(240, 300, 12, 1.5);
  for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
    for (const ShiftKernel kernel : {ShiftKernel::flat, ShiftKernel::gaussian}) {
      CHECK(same_partition(fit_meanshift(data.x, {0, kernel, metric}).labels(), data.labels));
    }
  }
  CHECK(same_partition(sweep_meanshift(data.x).best.labels, data.labels));
  for (const Index columns : {2, 10, 100}) {
    CHECK(fit_meanshift(Random(3).normal<float>(300, columns)).clusters() == 1);
  }

  Matrix<double> copies(8, 1);
  copies << 107, 107, 107, 108, 108, 108, 109, 109;
  CHECK(same_partition(fit_meanshift(copies).labels(), labels_of({0, 0, 0, 1, 1, 1, 2, 2})));
  CHECK(estimate_bandwidth(copies) == 0.5);
  CHECK(fit_meanshift(Matrix<float>::Ones(5, 3)).clusters() == 1);
}
