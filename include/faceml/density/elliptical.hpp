/// The M step for Gaussian and t components.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include <faceml/core/covariance.hpp>
#include <faceml/density/ridge_choice.hpp>
#include <faceml/density/search.hpp>

namespace faceml::detail {

class EllipticalFitter : public ComponentFitter {
 public:
  EllipticalFitter(std::string_view function, Covariance form, std::optional<double> ridge)
      : function_(function), form_(form), ridge_(ridge) {
    if (ridge) require_not_negative(function, "ridge", *ridge);
  }

  std::vector<Vector<double>> floors(const MatrixView<double>& x, const std::vector<Share>& shares,
                                     const Vector<double>& scales) const override {
    if (ridge_) return {shares.size(), Vector<double>::Constant(scales.size(), *ridge_)};
    if (form_ == Covariance::tied) return {shares.size(), default_ridge(x, shares, scales)};
    std::vector<Vector<double>> all;
    for (const Share& share : shares) all.push_back(default_ridge(x, {&share, 1}, scales));
    return all;
  }

  /// Adding a ridge R is the exact M step for rows blurred by noise of covariance R, which adds
  /// tr(covariance^-1 R) to their squared distances. With that in the E step too, EM cannot fall.
  double penalty(const Spread& spread, const Vector<double>& ridge) const override {
    return spread.inverse_diagonal().dot(ridge);
  }

  /// A t's scatter is divided by the sum of the rows' weights rather than by their number. That
  /// has the same fixed point, and reaches it in far fewer rounds (Kent, Tyler and Vardi 1994).
  void refit(const MatrixView<double>& x, const std::vector<Share>& shares,
             const std::vector<Vector<double>>& ridges,
             std::vector<Component>& components) const override {
    if (is_full()) require_dense_size(function_, x.cols());
    std::vector<Matrix<double>> scatters;
    for (std::size_t k = 0; k < shares.size(); ++k) {
      components[k].mean = column_means(shares[k].of(x));
      Matrix<double> sums = scatter(x, shares[k], components[k].mean);
      if (form_ == Covariance::tied && k > 0)
        scatters[0] += sums;
      else
        scatters.push_back(std::move(sums));
    }
    if (form_ != Covariance::tied) {
      parallel_for(std::ssize(shares), [&](Index k) {
        components[k].spread =
            spread(scatters[k] / shares[k].weights.sum(), shares[k].members, ridges[k]);
      });
      return;
    }
    // Tied components share one correction, to which each contributes by its dof.
    double members = 0;
    double weighted = 0;
    double expected = 0;
    for (std::size_t k = 0; k < shares.size(); ++k) {
      const double dof = std::min(components[k].dof, 1e100);
      members += shares[k].members;
      weighted += dof * shares[k].weights.sum();
      expected += dof * shares[k].members;
    }
    const auto shared = spread(scatters[0] / (members * weighted / expected), members, ridges[0]);
    for (Component& component : components) component.spread = shared;
  }

 private:
  bool is_full() const { return form_ == Covariance::full || form_ == Covariance::tied; }

  /// For the covariance that these shares have in common.
  Vector<double> default_ridge(const MatrixView<double>& x, std::span<const Share> shares,
                               const Vector<double>& scales) const {
    double weight = 0;
    double free_rows = 0;
    for (const Share& share : shares) {
      weight += share.weights.sum();
      // A copy that stays in would vouch for the row that is left out.
      free_rows += std::max(double(equal_rows(x, share.rows).size()) - 1, 0.0);
    }
    if (!is_full() || free_rows == 0) return (1e-6 + scarcity(1, free_rows)) * scales;
    require_dense_size(function_, x.cols());
    Matrix<double> sums = Matrix<double>::Zero(x.cols(), x.cols());
    for (const Share& share : shares) {
      if (!share.rows.empty()) sums += scatter(x, share, column_means(share.of(x)));
    }
    const Vector<double> units = (weight * scales).cwiseSqrt().cwiseInverse();
    sums = units.asDiagonal() * sums * units.asDiagonal();
    // A handful of rows can lie close together by chance. By a hundred this is a millionth.
    const double least = std::pow(4 / (4 + free_rows), 4) / 2;
    return std::max(least, likeliest_ridge(function_, sums, free_rows)) * scales;
  }

  /// The whole matrix, or its diagonal as a column.
  Matrix<double> scatter(const MatrixView<double>& x, const Share& share,
                         const Vector<double>& mean) const {
    if (!is_full()) return column_scatter(share.of(x), mean);
    const Vector<double> roots = share.weights.cwiseSqrt();
    return gram(share.of(x).centered(mean).scaled(roots).transposed());
  }

  std::shared_ptr<const Spread> spread(Matrix<double> covariance, double members,
                                       const Vector<double>& ridge) const {
    std::optional<Spread> result;
    if (is_full()) {
      covariance.diagonal() += ridge;
      result = Spread::full(std::move(covariance));
    } else {
      Vector<double> variances = covariance + ridge;
      if (form_ == Covariance::spherical) variances.setConstant(variances.mean());
      result = Spread::diagonal(variances, form_ == Covariance::spherical);
    }
    require(
        result.has_value(), function_, "a covariance of ", ridge.size(), " columns from ",
        std::round(members), " rows is singular; ",
        ridge_ ? "raise ridge, or leave it at its default" : "rescale the data, or give a ridge");
    return std::make_shared<const Spread>(std::move(*result));
  }

  std::string_view function_;
  Covariance form_;
  std::optional<double> ridge_;
};

struct EllipticalRequest {
  Index components = 1;
  Covariance form = Covariance::full;
  std::optional<double> ridge = {};
  Tails tails = {};
  const Mixture* start = nullptr;
};

/// The tails that the options `dof` (0 to learn it) and `min_dof` stand for.
inline Tails student_tails(std::string_view function, double dof, double min_dof) {
  require(dof >= 0, function, "dof is ", dof, ", but must be positive, or 0 to learn it");
  require_between(function, "min_dof", min_dof, 0.1, max_learned_dof);
  return dof > 0 ? Tails{dof} : Tails{std::max(min_dof, 10.0), min_dof};
}

template <Real T>
Mixture fit_elliptical(const MatrixView<T>& data, const EllipticalRequest& request,
                       const EmControl& control) {
  const EllipticalFitter fitter(control.function, request.form, request.ridge);
  return in_double(data, [&](const MatrixView<double>& x) {
    return fit_by_em(x, fitter, request.tails, request.components, request.start, control);
  });
}
FACEML_COMPILED(fit_elliptical);

}  // namespace faceml::detail
