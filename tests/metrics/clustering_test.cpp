#include <faceml/metrics.hpp>

#include "support/clustering_case.hpp"

using namespace faceml;
using namespace faceml::test;

namespace {

Vector<double> plain_silhouettes(const Matrix<double>& distances, const Labels& labels) {
  Vector<double> scores(labels.size());
  for (Index i = 0; i < labels.size(); ++i) {
    std::map<int, std::pair<double, double>> sums;
    for (Index j = 0; j < labels.size(); ++j) {
      sums[labels[j]].first += distances(i, j);
      sums[labels[j]].second += j == i ? 0 : 1;
    }
    const auto own = sums.extract(labels[i]).mapped();
    double nearest = HUGE_VAL;
    for (const auto& [label, sum] : sums) nearest = std::min(nearest, sum.first / sum.second);
    const double mean = own.first / own.second;
    scores[i] = own.second == 0 ? 0 : (nearest - mean) / std::max(nearest, mean);
  }
  return scores;
}

}  // namespace

TEST_CASE("scores against the truth agree with scikit-learn") {
  const Labels truth = stored(StoredLabels::truth);
  const Labels found = stored(StoredLabels::dbscan);
  const auto expected = [](StoredValue which) { return near(stored(which), 1e-12); };
  CHECK(purity(truth, found) == expected(StoredValue::purity));
  CHECK(rand_index(truth, found) == expected(StoredValue::rand));
  CHECK(adjusted_rand_index(truth, found) == expected(StoredValue::adjusted_rand));
  CHECK(normalized_mutual_information(truth, found) == expected(StoredValue::mutual_information));
  CHECK(pairwise_scores(truth, found).precision == expected(StoredValue::pair_precision));
  CHECK(pairwise_scores(truth, found).recall == expected(StoredValue::pair_recall));
  CHECK(bcubed_scores(truth, found).precision == expected(StoredValue::bcubed_precision));
  CHECK(bcubed_scores(truth, found).recall == expected(StoredValue::bcubed_recall));
}

TEST_CASE_TEMPLATE("scores from the data agree with scikit-learn", T, float, double) {
  const Matrix<T> x = stored<T>("x");
  const Labels found = stored(StoredLabels::dbscan);
  const auto expected = [](StoredValue which) { return near(stored(which), rounding<T> / 20); };
  CHECK(relative_error(silhouette_samples(x, found), stored("silhouettes")) < rounding<T> / 20);
  CHECK(silhouette(x, found, {.metric = Metric::cosine}) ==
        expected(StoredValue::cosine_silhouette));
  CHECK(silhouette_from_distances(plain_distances(x, x), found) ==
        near(stored("silhouettes").mean(), 1e-12));
  CHECK(davies_bouldin(x, found) == expected(StoredValue::davies_bouldin));
  CHECK(calinski_harabasz(x, found) == expected(StoredValue::calinski_harabasz));
  CHECK(trustworthiness(x, x.leftCols(2), {.k = 7}) == expected(StoredValue::trustworthiness));
  CHECK(trustworthiness(x, x) == 1);
}

TEST_CASE("noise is a cluster, singletons, or left out") {
  const Labels truth = labels_of({-1, -1, -1, 7, 7, 7});
  const Labels found = labels_of({0, 0, -1, -1, 1, 1});
  CHECK(purity(truth, found) == near(5.0 / 6, 1e-12));
  CHECK(purity(truth, found, Noise::singletons) == 1);
  CHECK(pairwise_scores(truth, found).f1 == near(4.0 / 9, 1e-12));
  CHECK(pairwise_scores(truth, found, Noise::singletons).f1 == near(0.5, 1e-12));
  CHECK(adjusted_rand_index(truth, found, Noise::ignored) == 1);
  CHECK_ERROR("every row is noise", purity(truth, Labels::Constant(6, -1), Noise::ignored));

  Matrix<double> x(6, 1);
  x << 0, 0, 5, 6, 9, 9;
  CHECK(silhouette(x, found, {.noise = Noise::ignored}) == 1);
  CHECK(silhouette(x, found, {.noise = Noise::singletons}) == near(4.0 / 6, 1e-12));
  CHECK(davies_bouldin(x, found, Noise::ignored) == 0);
  CHECK(std::isinf(calinski_harabasz(x, found, Noise::ignored)));
}

TEST_CASE("trivial partitions have scores in range") {
  for (Index n = 2; n <= 2000; ++n) {
    const Labels constant = Labels::Zero(n);
    CHECK(normalized_mutual_information(Labels::Unit(n, n - 1), constant) == 0);
  }
  for (const Labels& labels : {labels_of({3}), labels_of({2, 2, 2}), labels_of({0, 1, 2})}) {
    CHECK(adjusted_rand_index(labels, labels) == 1);
    CHECK(rand_index(labels, labels) == 1);
    CHECK(normalized_mutual_information(labels, labels) == 1);
    CHECK(pairwise_scores(labels, labels).f1 == 1);
  }
  // Counts of pairs, and their products, are beyond 32 and 64 bits.
  const Labels halves = Labels::NullaryExpr(400'000, [](Index i) { return int(i % 2); });
  const Labels quarters = Labels::NullaryExpr(400'000, [](Index i) { return int(i % 4); });
  CHECK(adjusted_rand_index(halves, quarters) == near(0.5, 1e-4));
  CHECK_ERROR("3 true labels but 1", purity(labels_of({1, 2, 3}), labels_of({1})));
}

TEST_CASE("the silhouette is exact across blocks, offsets and threads") {
  for (const Index columns : {3, 20}) {
    for (const Index groups : {2, 9, 500}) {
      auto data = clumps<float>(830, columns, groups, 300, groups);
      data.x.array() += 1e5F;
      const auto scores = silhouette_samples(data.x, data.labels);
      CHECK(relative_error(scores,
                           plain_silhouettes(plain_distances(data.x, data.x), data.labels)) < 1e-5);
      CHECK(identical(with_threads(3, [&] { return silhouette_samples(data.x, data.labels); }),
                      scores));
    }
  }
  CHECK(silhouette(Matrix<float>::Ones(4, 2), labels_of({0, 0, 1, 1})) == 0);
  CHECK_ERROR("at least 2 clusters", silhouette(Matrix<float>::Ones(2, 2), labels_of({4, 4})));
}

TEST_CASE("the silhouette of 30,000 rows needs no matrix of all pairs") {
  // Three clusters 10 apart, each of two spots 1 apart.
  Matrix<float> x = Matrix<float>::Zero(30'000, 2);
  Labels labels(x.rows());
  for (int i = 0; i < x.rows(); ++i) {
    labels[i] = i % 3;
    x.row(i) << float(10 * labels[i]), float(i % 2) + 1e-7F * float(i % 11);
  }
  const double nearest = (10 + std::sqrt(101.0)) / 2;
  CHECK(silhouette(x, labels) == near(1 - 5000.0 / 9999 / nearest, 1e-6));
}

TEST_CASE("a distance matrix is checked") {
  const Labels labels = labels_of({0, 1});
  Matrix<double> distances = Matrix<double>::Ones(2, 2);
  CHECK_ERROR("not similarities", silhouette_from_distances(distances, labels));
  distances << 0, 1, 2, 0;
  CHECK_ERROR("not symmetric", silhouette_from_distances(distances, labels));
  distances << 0, -1, -1, 0;
  CHECK_ERROR("negative", silhouette_from_distances(distances, labels));
  CHECK_ERROR("square", silhouette_from_distances(Matrix<double>::Zero(2, 3), labels));
}
