#include <faceml/adaboost.hpp>
#include <faceml/bagging.hpp>
#include <faceml/chain.hpp>
#include <faceml/cross_validation.hpp>
#include <faceml/lda.hpp>
#include <faceml/logistic.hpp>
#include <faceml/mlp.hpp>
#include <faceml/pca.hpp>
#include <faceml/random_forest.hpp>
#include <faceml/ridge.hpp>

#include "support/conformance.hpp"
#include "support/learner_case.hpp"

using namespace faceml;
using namespace faceml::test;

namespace {

/// Makes the conformance suite hand a learner numbers instead of labels.
template <class Options>
struct ForNumbers {
  Options options;
};

template <class Options, Dense X, Dense Y>
auto fit(const ForNumbers<Options>& learner, const X& x, const Y& y) {
  return faceml::fit(learner.options, x, y);
}

/// The quadrant of the first two columns, which no line and no single split tells.
Labels quadrants(const Matrix<double>& x) {
  return (x.col(0).array() * x.col(1).array() > 0).cast<int>();
}

}  // namespace

TEST_CASE("trees, ensembles, networks and chains conform") {
  const RandomForestOptions forest{.trees = 4};
  const MlpOptions mlp{.hidden = {8}, .validation_share = 0.2, .max_iterations = 3};
  check_conformance(DecisionTreeOptions{}, 300);
  check_conformance(ForNumbers<DecisionTreeOptions>{}, 300);
  check_conformance(forest);
  check_conformance(ForNumbers<RandomForestOptions>{forest});
  check_conformance(BaggingOptions<>{.members = 3}, 300);
  check_conformance(AdaBoostOptions<>{.members = 3}, 300);
  check_conformance(mlp);
  check_conformance(ForNumbers<MlpOptions>{mlp});
  check_conformance(chain(PcaOptions{.variance = 0.9}, LogisticOptions{}));
}

TEST_CASE_TEMPLATE("trees and AdaBoost equal scikit-learn's", T, float, double) {
  const LearnerCase<T> data;
  const DecisionTreeOptions shallow{.max_depth = 3, .min_leaf = 4};
  for (const int classes : {2, 3}) {
    const auto stored = [&](const std::string& name) {
      return learned(name + "_" + std::to_string(classes));
    };
    const auto tree = fit(shallow, data.x, data.labels(classes), data.weights);
    CHECK(relative_error(tree.predict_proba(data.asked), stored("tree")) < 1e-6);
    CHECK(relative_error(tree.importances(), stored("importances")) < 1e-6);
    const auto boosted =
        fit(AdaBoostOptions<>{.members = 8}, data.x, data.labels(classes), data.weights);
    REQUIRE(boosted.says().size() == 8);
    CHECK(relative_error(Vector<double>::Map(boosted.says().data(), 8), stored("votes")) < 1e-9);
  }
  CHECK(relative_error(fit(shallow, data.x, data.y, data.weights).predict(data.asked),
                       learned("regression_tree")) < 1e-6);
}

TEST_CASE("a full tree repeats its training data, even between neighbouring floats") {
  Matrix<float> x(600, 1);
  for (Index i = 0; i < 600; ++i) x(i, 0) = i == 0 ? 1 : std::nextafter(x(i - 1, 0), 2.0F);
  const Matrix<float> y = Random(1).normal<float>(600, 1);
  const auto tree = fit_decision_tree(x, y);
  CHECK(tree.leaves() == 600);
  CHECK(identical(tree.predict(x), y));
}

TEST_CASE("a forest's out-of-bag score and importances tell the truth, outliers or not") {
  Matrix<double> x = Random(1).normal<double>(1500, 6);
  const Matrix<double> unseen = Random(2).normal<double>(3000, 6);
  x.row(0).setConstant(1e12);
  const auto forest = fit_random_forest(x, quadrants(x), {.trees = 40});
  const double score = accuracy(quadrants(unseen), forest.predict(unseen));
  CHECK(score > 0.95);
  CHECK(forest.out_of_bag_score().value() == near(score, 0.03));
  CHECK(forest.importances().head(2).sum() > 0.65);
  CHECK(forest.importances().sum() == near(1, 1e-12));

  const auto regressor = fit_random_forest(unseen, unseen.col(2).cwiseAbs(), {.trees = 20});
  CHECK(regressor.out_of_bag_score().value() > 0.85);
  CHECK(regressor.importances()[2] > 0.8);
  CHECK(fit_random_forest(x, quadrants(unseen).head(1500), {.trees = 20}).out_of_bag_score() <
        0.56);
  CHECK_ERROR("7 features", fit_random_forest(x, quadrants(x), {.features = 7}));
  CHECK_THROWS_AS(fit_random_forest(x, quadrants(x), {.progress = cancel}), Cancelled);
}

TEST_CASE("boosting lifts weak forests, and bagging steadies trees") {
  const Matrix<double> x = Random(1).normal<double>(600, 3);
  const Matrix<double> unseen = Random(2).normal<double>(1000, 3);
  const RandomForestOptions weak{.trees = 3, .max_depth = 2};
  const auto score = [&](const auto& options) {
    return accuracy(quadrants(unseen), fit(options, x, quadrants(x)).predict(unseen));
  };
  CHECK(score(AdaBoostOptions<RandomForestOptions>{weak}) > std::max(score(weak) + 0.1, 0.9));

  Labels labels;
  const Matrix<double> noisy = overlapping_classes(2400, 3, labels);
  const std::vector<Split> folds = stratified_folds(labels, {.folds = 2});
  CHECK(cross_validate(BaggingOptions<>{.members = 20}, noisy, labels, folds).mean >
        cross_validate(DecisionTreeOptions{}, noisy, labels, folds).mean + 0.02);
}

TEST_CASE("the perceptron's gradients equal finite differences") {
  const LearnerCase<double> data;
  const Indices rows = Random(1).permutation(60);
  const Matrix<double> x = take(data.x, rows);
  for (const Activation activation : {Activation::relu, Activation::tanh, Activation::sigmoid}) {
    for (const auto& loss : {detail::PerceptronLoss{3, data.labels(3), {}, data.weights},
                             detail::PerceptronLoss{2, {}, data.y, data.weights}}) {
      Random random(2);
      auto net = detail::Layers<double>::random({5, 7, 4, loss.outputs}, activation, random);
      net.parameters += 0.1 * random.normal<double>(net.parameters.size(), 1);
      const auto trace = detail::run_layers(net, x);
      Matrix<double> errors = trace.back();
      loss(errors, rows.data());
      Vector<double> gradient;
      detail::backpropagate(net, trace, errors, gradient);
      const auto value = [&] {
        Matrix<double> outputs = detail::run_layers(net, x).back();
        return loss(outputs, rows.data());
      };
      CHECK(relative_error(gradient, finite_differences(net.parameters, value)) < 1e-6);
    }
  }
}

TEST_CASE("each optimiser learns curves, and early stopping keeps the best epoch") {
  const Matrix<double> x = Random(1).normal<double>(500, 2);
  const Matrix<double> unseen = Random(2).normal<double>(500, 2);
  const auto curve = [](const Matrix<double>& rows) -> Vector<double> {
    return 1000 + 50 * rows.col(0).array().abs();
  };
  for (const Optimizer optimizer : {Optimizer::adam, Optimizer::sgd}) {
    const MlpOptions options{.hidden = {32}, .optimizer = optimizer, .max_iterations = 100};
    CHECK(accuracy(quadrants(unseen), fit_mlp(x, quadrants(x), options).predict(unseen)) > 0.95);
    CHECK(r_squared(curve(unseen), fit_mlp(x, curve(x), options).predict(unseen)) > 0.98);
  }

  MlpOptions options{.learning_rate = 0.01, .validation_share = 0.3, .patience = 5, .tolerance = 0};
  const auto stopped = fit_mlp(x, quadrants(unseen), options);
  REQUIRE(stopped.converged());
  CHECK(std::ssize(stopped.validation_losses()) == stopped.iterations());
  options.max_iterations = stopped.iterations() - 5;
  CHECK(identical(fit_mlp(x, quadrants(unseen), options).scores(x), stopped.scores(x)));
  CHECK_ERROR("diverged",
              fit_mlp(x, curve(x), {.optimizer = Optimizer::sgd, .learning_rate = 1e6}));
  CHECK_ERROR("width is 0", fit_mlp(x, curve(x), {.hidden = {4, 0}}));
}

TEST_CASE("a chain is refitted inside each fold, so noise scores as chance") {
  const Matrix<double> x = Random(1).normal<double>(120, 100);
  const Labels labels = LearnerCase<double>::labels(3).replicate(2, 1);
  const std::vector<Split> folds = stratified_folds(labels);
  const Matrix<double> leaked = fit_lda(x, labels, {.shrinkage = 0.01}).transform(x);
  CHECK(cross_validate(LogisticOptions{}, leaked, labels, folds).mean > 0.9);
  const auto steps = chain(PcaOptions{}, LdaOptions{.shrinkage = 0.01}, LogisticOptions{});
  CHECK(cross_validate(steps, x, labels, folds).mean < 0.5);
}

TEST_CASE("a grid search with a fold per row finds ridge's leave-one-out errors") {
  const LearnerCase<double> data;
  const auto candidates = vary(std::vector{RidgeOptions{}}, {100.0, 3.0, 0.1},
                               [](RidgeOptions& options, double value) { options.lambda = value; });
  const auto score = [](const auto& model, const auto& x, const auto& y) {
    return -mean_squared_error(y, model.predict(x));
  };
  const auto search =
      grid_search(candidates, data.x, data.y, random_folds(60, {.folds = 60}), score);
  const Vector<double> errors = learned("path_tall").rowwise().mean().reverse();
  for (int i = 0; i < 3; ++i) CHECK(-search.results[i].mean == near(errors[i], 1e-9));
  CHECK(errors[search.best] == errors.minCoeff());
  CHECK(search.model.lambda() == search.options.lambda);
  CHECK_ERROR("no folds", cross_validate(RidgeOptions{}, data.x, data.y, {}));
}

DATA_TEST("trees, ensembles and the perceptron are as accurate as scikit-learn's on CBCL") {
  const auto faces = read_npy<float>(original_data_path("cbcl") / "train_faces.npy");
  const auto others = read_npy<float>(original_data_path("cbcl") / "train_nonfaces.npy");
  Matrix<float> x(faces.rows() + others.rows(), faces.cols());
  x << faces / 255, others / 255;
  Labels labels = Labels::Zero(x.rows());
  labels.head(faces.rows()).setOnes();
  Split split;
  for (Index i = 0; i < x.rows(); ++i) (i % 2 == 0 ? split.train : split.test).push_back(i);

  const Matrix<double> theirs = learned("accuracies");
  const auto check = [&](Index row, const auto& options) {
    const double ours = cross_validate(options, x, labels, {split}).mean;
    MESSAGE("ours ", ours, ", scikit-learn's ", theirs(row, 0));
    CHECK(ours > theirs(row, 0) - 0.01);
  };
  check(0, DecisionTreeOptions{});
  check(1, RandomForestOptions{});
  check(2, BaggingOptions<>{});
  check(3, AdaBoostOptions<>{});
  check(4, MlpOptions{});
}
