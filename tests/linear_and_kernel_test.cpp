#include <faceml/gaussian_process.hpp>
#include <faceml/kernel_ridge.hpp>
#include <faceml/logistic.hpp>
#include <faceml/metrics/classification.hpp>
#include <faceml/metrics/regression.hpp>
#include <faceml/ridge.hpp>
#include <faceml/svm.hpp>

#include "support/conformance.hpp"
#include "support/learner_case.hpp"

using namespace faceml;
using namespace faceml::test;

TEST_CASE("the linear and kernel learners conform") {
  check_conformance(RidgeOptions{});
  check_conformance(RidgeOptions{.lambda = 0});
  check_conformance(LogisticOptions{});
  check_conformance(SvmOptions{});
  check_conformance(SvmOptions{.kernel = Kernel::linear});
  check_conformance(KernelRidgeOptions{}, 400);
  check_conformance(GaussianProcessOptions{.variance = 2}, 200);
}

TEST_CASE_TEMPLATE("ridge equals scikit-learn's, primal and dual", T, float, double) {
  for (const std::string shape : {"tall", "wide"}) {
    const LearnerCase<T> data(shape == "tall" ? 5 : 64);
    const auto ridge = fit(RidgeOptions{.lambda = 3}, data.x, data.y, data.weights);
    CHECK(relative_error(ridge.predict(data.asked), learned("ridge_" + shape)) < rounding<T>);
    CHECK(relative_error(ridge.predict(Matrix<T>::Zero(1, data.x.cols())).transpose(),
                         ridge.intercepts()) < rounding<T>);

    const RidgePathOptions lambdas{{0.1, 3, 100}};
    CHECK(relative_error(ridge_path(data.x, data.y, lambdas).errors, learned("path_" + shape)) <
          10 * rounding<T>);
    const auto weighted = ridge_path(data.x, data.y, lambdas, data.weights);
    CHECK(relative_error(weighted.models[1].coefficients(), ridge.coefficients()) < rounding<T>);
  }
}

TEST_CASE("ridge from merged statistics equals ridge from all the rows") {
  const LearnerCase<double> data;
  const Matrix<double> far = data.x.array() + 1e6;
  RidgeStatistics sums;
  for (const auto& [start, count] : {std::pair{0, 1}, {1, 40}, {41, 19}}) {
    sums.merge(ridge_statistics(far.middleRows(start, count), data.y.middleRows(start, count),
                                data.weights.segment(start, count)));
  }
  const Matrix<double> asked = data.asked.array() + 1e6;
  CHECK(relative_error(fit_ridge<double>(sums, {.lambda = 3}).predict(asked),
                       learned("ridge_tall")) < 1e-8);
  CHECK_ERROR("4 columns and 2 targets", sums.merge(ridge_statistics(far.leftCols(4), data.y)));
  CHECK_ERROR("empty", fit_ridge<float>(RidgeStatistics{}));
}

TEST_CASE("ridge's default lambda is near the best, which is noise over signal") {
  Random random(1);
  const Matrix<double> x = random.normal<double>(300, 150);
  const Matrix<double> slopes = random.normal<double>(150, 8);
  const Matrix<double> y = x.lazyProduct(slopes) + 5 * random.normal<double>(300, 8);
  CHECK(fit_ridge(x, y).lambda() == near(25, 0.4));
  CHECK(fit_ridge<double>(ridge_statistics(x, y)).lambda() == near(25, 0.4));
}

TEST_CASE("least squares shares a slope between copies, and minds no units") {
  Matrix<double> x = Random(1).normal<double>(20, 2);
  const Vector<double> y = x.col(0) + x.col(1);
  x.col(1) *= 1e-9;
  CHECK(fit_ridge(x, y, {.lambda = 0}).coefficients()(0, 1) == near(1e9, 1e-9));
  x.col(1) = x.col(0);
  CHECK(fit_ridge(x, x.col(0), {.lambda = 0}).coefficients()(0, 1) == near(0.5, 1e-9));
  CHECK_ERROR("lambda is -1", fit_ridge(x, y, {.lambda = -1}));
  CHECK_ERROR("weight of row 0", fit(RidgeOptions{}, x, y, -Weights::Ones(20)));
  CHECK_ERROR("of the targets is NaN", fit_ridge(x, y * std::nan("")));
}

TEST_CASE_TEMPLATE("kernel ridge equals scikit-learn's", T, float, double) {
  const LearnerCase<T> data;
  const auto model = fit_kernel_ridge(data.x, data.y, {.lambda = 0.2, .gamma = 0.1});
  CHECK(relative_error(model.predict(data.asked), learned("kernel_ridge")) < rounding<T>);

  // With the last target at the others' mean, leaving it out changes nothing else.
  Matrix<double> y = data.y;
  y.row(59) = y.topRows(59).colwise().mean();
  const auto without = fit_kernel_ridge(data.x.topRows(59), y.topRows(59), {.gamma = 0.1});
  CHECK(relative_error(fit_kernel_ridge(data.x, y, {.gamma = 0.1}).held_out_predictions().row(59),
                       without.predict(data.x.row(59))) < rounding<T>);

  // So narrow a kernel sees each row alone, which products of `float` would blur.
  const auto narrow = fit_kernel_ridge(data.x, data.y, {.lambda = 1e-9, .gamma = 1e6});
  CHECK(relative_error(narrow.predict(data.x), data.y) < 1e-6);
}

TEST_CASE_TEMPLATE("the classifiers equal scikit-learn's", T, float, double) {
  const LearnerCase<T> data;
  for (const int classes : {2, 3}) {
    INFO(classes);
    const Labels labels = data.labels(classes);
    const auto stored = [&](const std::string& name) {
      return learned(name + "_" + std::to_string(classes));
    };
    const auto logistic = fit(LogisticOptions{.lambda = 2}, data.x, labels, data.weights);
    CHECK(logistic.converged());
    CHECK(relative_error(logistic.predict_proba(data.asked), stored("logistic")) < 1e-4);

    for (const Kernel kernel : {Kernel::rbf, Kernel::linear}) {
      for (const Index cache : {1, 1 << 20}) {
        const auto svm =
            fit(SvmOptions{kernel, 2, 0.1, cache, 0, 1e-5}, data.x, labels, data.weights);
        CHECK(svm.converged());
        CHECK(relative_error(svm.margins(data.asked),
                             stored(kernel == Kernel::rbf ? "svm_rbf" : "svm_linear")) < 1e-4);
      }
    }

    const auto process = fit_gaussian_process(data.x, labels, {.gamma = 0.1, .variance = 4});
    CHECK(process.converged());
    CHECK(process.log_evidence() == near(stored("evidence")(0, 0), 1e-5));
    // scikit-learn approximates the average over the posterior.
    CHECK(relative_error(process.predict_proba(data.asked), stored("process")) < 1e-3);
  }
}

TEST_CASE("probabilities are those of the distribution that the rows came from") {
  Labels labels;
  const Matrix<double> asked = overlapping_classes(500, 2, labels);
  const Vector<double> truth = (2 * asked.col(0)).unaryExpr(&detail::sigmoid);
  const Matrix<double> x = overlapping_classes(1200, 1, labels);
  const auto error = [&](const auto& model) {
    return mean_absolute_error(truth, model.predict_proba(asked).col(1));
  };
  CHECK(error(fit_logistic(x, labels)) < 0.02);
  CHECK(error(fit_svm(x, labels, {.kernel = Kernel::linear})) < 0.03);
  CHECK(error(fit_svm(x, labels)) < 0.07);
  CHECK(error(fit_gaussian_process(x.topRows(400), labels.head(400))) < 0.07);
}

TEST_CASE("a class without weight is never predicted, and limits are reported") {
  const LearnerCase<double> data;
  const Labels labels = data.labels(3);
  const Weights weights = (labels.array() != 1).cast<double>();
  CHECK((fit(SvmOptions{}, data.x, labels, weights).predict(data.x).array() != 1).all());
  CHECK((fit(LogisticOptions{}, data.x, labels, weights).predict(data.x).array() != 1).all());

  CHECK(!fit_svm(data.x, labels, {.max_iterations = 1}).converged());
  CHECK(!fit_logistic(data.x, labels, {.max_iterations = 1}).converged());
  CHECK(!fit_gaussian_process(data.x, labels, {.max_iterations = 1}).converged());
  CHECK_THROWS_AS(fit_svm(data.x, labels, {.progress = cancel}), Cancelled);
  CHECK_THROWS_AS(fit_logistic(data.x, labels, {.progress = cancel}), Cancelled);
  CHECK_THROWS_AS(fit_gaussian_process(data.x, labels, {.progress = cancel}), Cancelled);
  CHECK_ERROR("c is 0", fit_svm(data.x, labels, {.c = 0}));
  CHECK_ERROR("one label", fit_svm(data.x, Labels::Zero(60)));
}

TEST_CASE_TEMPLATE("the vectorised exponential is accurate", T, float, double) {
  for (int i = 0; i < 300; ++i) {
    const T t = static_cast<T>(i) / 13;
    CHECK(detail::decay(t) == near(std::exp(-double(t)), 32 * std::numeric_limits<T>::epsilon()));
  }
  CHECK(detail::decay(T{-1}) == 1);
  CHECK(detail::decay(std::numeric_limits<T>::infinity()) < 1e-17);
}

TEST_CASE("the regression metrics equal scikit-learn's") {
  const LearnerCase<double> data;
  const Matrix<double> found = data.x.leftCols(2);
  const Eigen::Vector3d scores(mean_squared_error(data.y, found),
                               mean_absolute_error(data.y, found), r_squared(data.y, found));
  CHECK(relative_error(scores, learned("metrics")) < 1e-12);
  const Matrix<double> constant = Matrix<double>::Constant(60, 2, 0.1);
  CHECK(r_squared(constant, constant) == 1);
  CHECK(r_squared(constant, found) == 0);
  CHECK_ERROR("60 rows but 59", r_squared(data.y, found.topRows(59)));
}

TEST_CASE("an SVM keeps only the rows on its margins") {
  const Matrix<double> x{{-3}, {-2}, {-1}, {1}, {2}, {3}};
  const SvmOptions almost_linear{.c = 1e6, .gamma = 1e-3};
  CHECK(fit_svm(x, labels_of({0, 0, 0, 1, 1, 1}), almost_linear).support_size() == 2);
}
