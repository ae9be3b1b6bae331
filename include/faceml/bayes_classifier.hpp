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
#include <numbers>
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

/// The columns that a class's density leaves out, because they are constant in that class. Each
/// density would make up its own variance for them, from other columns, and those would decide.
struct ConstantColumns {
  Labels varies = {};  ///< A flag for each column, or empty if the density covers them all.
  Vector<double> values = {};
  /// The same in every class. 0 for a column that is constant in all the data, and says nothing.
  Vector<double> deviations = {};

  template <Real T>
  Vector<double> log_density(const MatrixView<T>& x) const {
    Vector<double> logs = Vector<double>::Zero(x.rows());
    for (Index j = 0; j < varies.size(); ++j) {
      if (varies[j] != 0 || deviations[j] <= 0) continue;
      const double peak = -std::log(deviations[j]) - std::log(2 * std::numbers::pi) / 2;
      for (Index i = 0; i < x.rows(); ++i) {
        const double z = std::min(std::abs(x(i, j) - values[j]) / deviations[j], 1e100);
        logs[i] += peak - z * z / 2;
      }
    }
    return logs;
  }

  static std::string kind() { return "constant_columns"; }

  void store(Archive& archive) const {
    archive.put("varies", varies);
    archive.put("values", values);
    archive.put("deviations", deviations);
  }

  static ConstantColumns restore(const Archive& archive) {
    const auto flags = archive.get<Labels>("varies");
    return {flags, archive.get<Vector<double>>("values", flags.size()),
            archive.get<Vector<double>>("deviations", flags.size())};
  }
};

}  // namespace detail

template <Density Model>
class BayesClassifier {
  using T = ScalarOf<Model>;

 public:
  using Scalar = T;

  /// From ascending labels, and a density and a prior for each.
  BayesClassifier(Labels classes, std::vector<Model> densities, const std::vector<double>& priors,
                  std::vector<detail::ConstantColumns> constants = {})
      : classes_(std::move(classes)),
        densities_(std::move(densities)),
        priors_(Vector<double>::Map(priors.data(), std::ssize(priors))),
        constants_(std::move(constants)) {
    constants_.resize(densities_.size());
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

  /// The columns that `densities()[position]` covers. Empty if that is all of them.
  Indices columns(Index position) const {
    detail::require_count("BayesClassifier::columns", "position", position, 0, classes_.size() - 1);
    return detail::set_positions(constants_[position].varies);
  }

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
    archive.put("constants", constants_);
  }

  static BayesClassifier restore(const Archive& archive) {
    return {archive.get<Labels>("classes"), archive.get<std::vector<Model>>("densities"),
            archive.get<std::vector<double>>("priors"),
            archive.get<std::vector<detail::ConstantColumns>>("constants")};
  }

 private:
  template <Dense X>
  Matrix<double> log_posteriors(std::string_view function, const X& x) const {
    const detail::Input<T> input(function, x, x.cols());
    Matrix<double> logs(x.rows(), classes_.size());
    for (Index k = 0; k < logs.cols(); ++k) {
      const Index width = constants_[k].varies.size();
      detail::require(width == 0 || width == x.cols(), function, "the data has ", x.cols(),
                      " columns, but ", width, " are expected");
      const Vector<T> covered = width == 0 ? densities_[k].log_density(*input)
                                           : densities_[k].log_density(Matrix<T>(
                                                 (*input)(Eigen::seqN(0, x.rows()), columns(k))));
      logs.col(k) = (covered.template cast<double>() + constants_[k].log_density(*input)).array() +
                    std::log(priors_[k]);
    }
    detail::normalize_log_rows(logs);
    return logs;
  }

  Labels classes_;
  std::vector<Model> densities_;
  Vector<double> priors_;
  std::vector<detail::ConstantColumns> constants_;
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

  Labels varies = detail::varying_columns(*rows);
  if (varies.maxCoeff() == 0) varies.setOnes();
  const auto all = detail::operand(*rows);
  const Vector<double> deviations =
      1e-3 *
      (detail::column_scatter(all, detail::column_means(all)) / double(x.rows())).cwiseSqrt();
  bool has_ridge = false;
  if constexpr (requires { options.density.ridge; }) has_ridge = options.density.ridge.has_value();
  std::vector<Model> densities;
  std::vector<detail::ConstantColumns> constants(index.size());
  for (Index k = 0; k < index.size(); ++k) {
    detail::require(index.count(k) > 1, function, "class ", index.classes[k],
                    " has one row, which shows nothing of its spread");
    Matrix<T> own = take(*rows, index.members[k]);
    Labels covered = detail::varying_columns(detail::view(own));
    if (has_ridge || covered.maxCoeff() == 0) covered = varies;
    if (covered.minCoeff() == 0) {
      constants[k] = {covered, own.row(0).template cast<double>(), deviations};
      own = (*rows)(index.members[k], detail::set_positions(covered));
    }
    try {
      densities.push_back(fit(options.density, own));
    } catch (const Cancelled&) {
      throw;
    } catch (const Error& error) {
      throw Error(function, "in class ", index.classes[k], ", ", error.what());
    }
  }
  return BayesClassifier<Model>(index.classes, std::move(densities), priors, std::move(constants));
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
