/// Bayes' rule over one density per class. With Gaussians it is quadratic discriminant analysis,
/// and with diagonal ones naive Bayes.
///
/// Costs what its densities do.
///
///     const auto qda = faceml::fit_bayes_classifier(train, labels);
///     const auto robust = faceml::fit_bayes_classifier(train, labels, faceml::StudentTOptions{});
///     const auto evidence = robust.log_odds(test);
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <faceml/core/concepts.hpp>
#include <faceml/core/splits.hpp>
#include <faceml/gaussian.hpp>

namespace faceml {

/// Options whose `fit` gives a density.
template <class Options>
concept DensityOptions = requires(const Options& options, const Matrix<double>& x) {
  { fit(options, x) } -> Density;
};

template <DensityOptions Options = GaussianOptions>
struct BayesOptions {
  Options density = {};
  /// One per class, in ascending order of label; only their ratios matter. By default, counted.
  std::vector<double> priors = {};
};

namespace detail {

inline Indices set_positions(const Labels& flags) {
  Indices positions;
  for (Index j = 0; j < flags.size(); ++j) {
    if (flags[j] != 0) positions.push_back(j);
  }
  return positions;
}

/// 1 for each column with more than one value.
template <Real T>
Labels varying_columns(const MatrixView<T>& x) {
  Labels varies = Labels::Zero(x.cols());
  for (Index i = 1; i < x.rows() && varies.minCoeff() == 0; ++i) {
    for (Index j = 0; j < x.cols(); ++j) varies[j] |= int(x(i, j) != x(0, j));
  }
  return varies;
}

/// A density makes up a variance for a constant column, from the others, whose units may differ.
/// So a column that is constant in this class alone gets a thousandth of its overall deviation.
template <Real T>
void spread_constant_columns(Matrix<T>& own, const Vector<double>& deviations) {
  const Labels varies = varying_columns(view(own));
  for (Index j = 0; j < own.cols(); ++j) {
    if (varies[j] != 0) continue;
    const Vector<double> noise = Random(0, j).normal<double>(own.rows(), 1);
    own.col(j) += (1e-3 * deviations[j] * (noise.array() - noise.mean())).matrix().cast<T>();
  }
}

}  // namespace detail

template <Density Model>
class BayesClassifier {
  using T = ScalarOf<Model>;

 public:
  using Scalar = T;

  /// From ascending labels, and a density and a prior for each. If `is_used` has a flag for each
  /// column, the densities cover only those that are set.
  BayesClassifier(Labels classes, std::vector<Model> densities, const std::vector<double>& priors,
                  Labels is_used = {})
      : classes_(std::move(classes)),
        densities_(std::move(densities)),
        priors_(Vector<double>::Map(priors.data(), std::ssize(priors))),
        is_used_(std::move(is_used)) {
    constexpr std::string_view function = "BayesClassifier";
    check_priors(function, classes_.size(), priors);
    detail::require(std::ssize(densities_) == classes_.size(), function, classes_.size(),
                    " classes but ", densities_.size(), " densities");
    detail::require(std::is_sorted(classes_.begin(), classes_.end(), std::less_equal()), function,
                    "the classes must be distinct and ascending");
  }

  const Labels& classes() const { return classes_; }
  Vector<double> priors() const { return priors_ / priors_.sum(); }

  /// In the order of `classes()`.
  const std::vector<Model>& densities() const { return densities_; }

  /// The columns that the densities cover. Empty if that is all of them.
  Indices columns() const { return detail::set_positions(is_used_); }

  /// The log of each class's posterior probability.
  template <Dense X>
  Matrix<T> scores(const X& x) const {
    return detail::saturate<T>(log_posteriors("BayesClassifier::scores", x));
  }

  template <Dense X>
  Matrix<T> predict_proba(const X& x) const {
    return detail::exponentials(
        detail::saturate<T>(log_posteriors("BayesClassifier::predict_proba", x)));
  }

  template <Dense X>
  Labels predict(const X& x) const {
    return detail::best_classes(detail::saturate<T>(log_posteriors("BayesClassifier::predict", x)),
                                classes_);
  }

  /// log(P(label | row) / P(another class | row)). Unlike a probability, it does not saturate.
  template <Dense X>
  Vector<T> log_odds(const X& x, int label) const {
    const Index k = std::find(classes_.begin(), classes_.end(), label) - classes_.begin();
    detail::require(k < classes_.size(), "BayesClassifier::log_odds", "there is no class ", label);
    Matrix<double> logs = log_posteriors("BayesClassifier::log_odds", x);
    const Vector<double> own = logs.col(k);
    logs.col(k).setConstant(std::numeric_limits<double>::lowest());
    return detail::saturate<T>(own - detail::normalize_log_rows(logs));
  }

  /// For two classes: the log-odds of the higher label.
  template <Dense X>
  Vector<T> log_odds(const X& x) const {
    detail::require(classes_.size() == 2, "BayesClassifier::log_odds", "there are ",
                    classes_.size(), " classes; name the one to give the odds of");
    return log_odds(x, classes_[1]);
  }

  static void check_priors(std::string_view function, Index classes,
                           const std::vector<double>& priors) {
    detail::require(classes > 1, function, "there is ", classes, " class, but 2 are needed");
    detail::require(std::ssize(priors) == classes, function, classes, " classes but ",
                    priors.size(), " priors");
    for (const double prior : priors) {
      detail::require(prior > 0 && std::isfinite(prior), function, "a prior is ", prior,
                      ", but must be positive");
    }
  }

  static std::string kind() { return "bayes_" + Model::kind(); }

  void store(Archive& archive) const {
    archive.put("classes", classes_);
    archive.put("densities", densities_);
    archive.put("priors", priors_);
    archive.put("is_used", is_used_);
  }

  static BayesClassifier restore(const Archive& archive) {
    return {archive.get<Labels>("classes"), archive.get<std::vector<Model>>("densities"),
            archive.get<std::vector<double>>("priors"), archive.get<Labels>("is_used")};
  }

 private:
  template <Dense X>
  Matrix<double> log_posteriors(std::string_view function, const X& x) const {
    const bool uses_all = is_used_.size() == 0;
    const detail::Input<T> input(function, x, uses_all ? x.cols() : is_used_.size());
    const Matrix<T> used = (*input)(Eigen::seqN(0, x.rows()), columns());
    const auto rows = uses_all ? *input : detail::view(used);
    Matrix<double> logs(x.rows(), classes_.size());
    for (Index k = 0; k < logs.cols(); ++k) {
      logs.col(k) =
          densities_[k].log_density(rows).template cast<double>().array() + std::log(priors_[k]);
    }
    detail::normalize_log_rows(logs);
    return logs;
  }

  Labels classes_;
  std::vector<Model> densities_;
  Vector<double> priors_;
  Labels is_used_;
};

template <Dense X, class Options = GaussianOptions>
auto fit_bayes_classifier(const X& x, const Labels& labels,
                          const BayesOptions<Options>& options = {}) {
  using T = ScalarOf<X>;
  using Model = decltype(fit(options.density, Matrix<T>()));
  constexpr std::string_view function = "fit_bayes_classifier";
  const detail::Input<T> rows(function, x);
  detail::require_one_per_row(function, x.rows(), labels.size());
  const detail::ClassIndex index(labels);
  std::vector<double> priors = options.priors;
  for (Index k = 0; options.priors.empty() && k < index.size(); ++k)
    priors.push_back(double(index.count(k)));
  BayesClassifier<Model>::check_priors(function, index.size(), priors);

  // Each class would make up its own variance for a constant column, and those would decide.
  Labels is_used = detail::varying_columns(*rows);
  if (is_used.maxCoeff() == 0) is_used.setOnes();
  const Indices columns = detail::set_positions(is_used);
  const auto all = detail::operand(*rows);
  const Vector<double> deviations =
      take((detail::column_scatter(all, detail::column_means(all)) / double(x.rows())).cwiseSqrt(),
           columns);
  bool has_ridge = false;
  if constexpr (requires { options.density.ridge; }) has_ridge = options.density.ridge.has_value();
  std::vector<Model> densities;
  for (Index k = 0; k < index.size(); ++k) {
    detail::require(index.count(k) > 1, function, "class ", index.classes[k],
                    " has one row, which shows nothing of its spread");
    Matrix<T> own = (*rows)(index.members[k], columns);
    if (!has_ridge) detail::spread_constant_columns(own, deviations);
    try {
      densities.push_back(fit(options.density, own));
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      throw Error(function, "in class ", index.classes[k], ", ", error.what());
    }
  }
  return BayesClassifier<Model>(index.classes, std::move(densities), priors,
                                is_used.minCoeff() == 1 ? Labels() : is_used);
}

/// With counted priors.
template <Dense X, DensityOptions Options>
auto fit_bayes_classifier(const X& x, const Labels& labels, const Options& density) {
  return fit_bayes_classifier(x, labels, BayesOptions<Options>{density});
}

template <class Options, Dense X>
auto fit(const BayesOptions<Options>& options, const X& x, const Labels& labels) {
  return fit_bayes_classifier(x, labels, options);
}

}  // namespace faceml
