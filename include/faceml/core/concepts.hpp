/// What models can do, so that pieces combine. Each model names its scalar `Scalar`.
#pragma once

#include <concepts>

#include <faceml/core/matrix.hpp>

namespace faceml {

/// Maps rows to rows.
template <class Model>
concept Transformer = requires(const Model& model, const Matrix<ScalarOf<Model>>& x) {
  { model.transform(x) } -> std::same_as<Matrix<ScalarOf<Model>>>;
};

/// Labels rows. `scores` has a column for each of `classes()`, and `predict` takes the highest.
template <class Model>
concept Classifier = requires(const Model& model, const Matrix<ScalarOf<Model>>& x) {
  { model.predict(x) } -> std::same_as<Labels>;
  { model.classes() } -> std::convertible_to<Labels>;
  { model.scores(x) } -> std::same_as<Matrix<ScalarOf<Model>>>;
};

/// Gives each row's probabilities, a column per class or component.
template <class Model>
concept Probabilistic = requires(const Model& model, const Matrix<ScalarOf<Model>>& x) {
  { model.predict_proba(x) } -> std::same_as<Matrix<ScalarOf<Model>>>;
};

/// Predicts numbers, a column per target.
template <class Model>
concept Regressor = requires(const Model& model, const Matrix<ScalarOf<Model>>& x) {
  { model.predict(x) } -> std::same_as<Matrix<ScalarOf<Model>>>;
};

/// A probability density over rows.
template <class Model>
concept Density = requires(const Model& model, const Matrix<ScalarOf<Model>>& x) {
  { model.log_density(x) } -> std::same_as<Vector<ScalarOf<Model>>>;
};

}  // namespace faceml
