#include <faceml/knn.hpp>
#include <faceml/metrics.hpp>
#include <faceml/neighbors.hpp>

#include "support/conformance.hpp"

using namespace faceml;
using namespace faceml::test;

TEST_CASE("kNN conforms") {
  check_conformance(KnnOptions{.k = 3});
  check_conformance(KnnOptions{.k = 1, .metric = Metric::cosine});
}

TEST_CASE("a common offset changes no distance, for any batch size") {
  Matrix<float> gallery = Matrix<float>::Constant(3, 8, 1e6F);
  gallery(0, 0) += 100;
  gallery(1, 0) += 5;
  for (const Index batch : {1, 20'000}) {
    const auto found =
        nearest_neighbors(gallery, Matrix<float>::Constant(batch, 8, 1e6F), {.k = 3});
    CHECK(identical(found.indices, Matrix<int>{{2, 1, 0}}.replicate(batch, 1)));
    CHECK(identical(found.distances, Matrix<float>{{0, 5, 100}}.replicate(batch, 1)));
  }
}

TEST_CASE("too small a gallery is an error for any batch size") {
  for (const Index batch : {19, 20}) {
    const Matrix<float> queries = Matrix<float>::Zero(batch, 2);
    CHECK_ERROR("the gallery is empty", nearest_neighbors(Matrix<float>(0, 2), queries));
    CHECK_ERROR("5 neighbours asked for, but there are 3 rows",
                nearest_neighbors(queries.topRows(3), queries, {.k = 5}));
  }
}

TEST_CASE("equidistant neighbours come in order of index, for any k") {
  const Matrix<double> gallery{{1, 0}, {0, 1}, {-1, 0}, {0, -1}};
  for (Index k = 1; k <= 4; ++k) {
    CHECK(identical(nearest_neighbors(gallery, Matrix<double>{{0, 0}}, {.k = k}).indices,
                    Matrix<int>{{0, 1, 2, 3}}.leftCols(k)));
  }
}

TEST_CASE("a tied vote goes to the nearest member, whatever the names") {
  const Matrix<float> gallery{{0}, {3}};
  const Matrix<float> query = Matrix<float>::Ones(1, 1);
  CHECK(fit_knn(gallery, labels_of({1, 0}), {.k = 2}).predict(query)[0] == 1);
  CHECK(fit_knn(gallery, labels_of({0, 1}), {.k = 2}).predict(query)[0] == 0);
}

TEST_CASE("the majority outvotes the nearest") {
  const auto knn = fit_knn(Matrix<double>{{0}, {2}, {3}, {9}}, labels_of({7, -2, -2, 7}), {.k = 3});
  const Matrix<double> query = Matrix<double>::Zero(1, 1);
  CHECK(knn.predict(query)[0] == -2);
  CHECK(relative_error(knn.predict_proba(query), Matrix<double>{{2, 1}} / 3) < 1e-15);
}

TEST_CASE("a row of zeros is at cosine distance 1, and chi-square refuses negative values") {
  const Matrix<float> gallery{{0, 0}, {2, 0}, {-1, 0}};
  const auto found = nearest_neighbors(gallery, gallery.topRows(2), {3, Metric::cosine});
  CHECK(identical(found.distances, Matrix<float>{{1, 1, 1}, {0, 1, 2}}));
  CHECK_ERROR("row 2 has a negative", nearest_neighbors(gallery, gallery, {1, Metric::chi_square}));
}

TEST_CASE("classification metrics count as by hand") {
  const Labels truth = labels_of({5, 5, 5, -1, -1, 8});
  const Labels found = labels_of({5, 5, -1, -1, 9, 5});
  CHECK(accuracy(truth, found) == 0.5);
  const ConfusionMatrix confusion = confusion_matrix(truth, found);
  CHECK(identical(confusion.classes, labels_of({-1, 5, 8, 9})));
  CHECK(identical(confusion.counts,
                  Matrix<int>{{1, 0, 0, 1}, {1, 2, 0, 0}, {0, 1, 0, 0}, {0, 0, 0, 0}}));
  const ClassScores scores = class_scores(truth, labels_of({5, 5, 5, 5, -1, 9}));
  CHECK(identical(scores.precision, Eigen::Vector4d(1, 0.75, 0, 0)));
  CHECK(identical(scores.recall, Eigen::Vector4d(0.5, 1, 0, 0)));
  CHECK(identical(scores.f1, Eigen::Vector4d(2.0 / 3, 6.0 / 7, 0, 0)));
  CHECK(identical(scores.support, labels_of({2, 3, 1, 0})));
  CHECK_ERROR("6 true labels but 5", accuracy(truth, found.head(5)));
  CHECK_ERROR("no labels", accuracy(Labels(), Labels()));
}

TEST_CASE("a model of few columns answers single queries from its tree as a scan does") {
  const Matrix<float> x = (8 * Random(1).normal<float>(3000, 2)).array().round();
  const Matrix<float> queries = 8 * Random(2).normal<float>(40, 2);
  for (const Metric metric : {Metric::euclidean, Metric::manhattan}) {
    const auto knn = fit_knn(x, Labels::Zero(x.rows()), {5, metric});
    const Matrix<Index> scanned = nearest_neighbors(x, queries, {5, metric}).indices;
    for (Index i = 0; i < queries.rows(); ++i)
      CHECK(knn.neighbors(queries.row(i)).indices == scanned.row(i));
  }
}
