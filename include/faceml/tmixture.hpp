/// The mixture of Student t densities (Peel and McLachlan 2000): clusters that outliers barely
/// move.
///
/// Fitted as `student_t.hpp` is, from k-means. A round costs about what a Gaussian mixture's does.
///
///     const auto mixture = faceml::fit_tmixture(train, {.components = 3});
///     const faceml::Labels clusters = mixture.predict(test);
///     const double dof = mixture.component(0).dof();
#pragma once

#include <optional>

#include <faceml/student_t.hpp>

namespace faceml {

struct TMixtureOptions {
  Index components = 0;  ///< 0 chooses by BIC.
  Covariance covariance = Covariance::full;
  std::optional<double> ridge = {};  ///< As in `GaussianOptions`.
  double dof = 0;  ///< For every component. 0 learns each one's, from `min_dof` to 1000.
  double min_dof = 3;
  /// The likeliest run is kept. Every second one starts without the farthest rows. 0 means 2.
  Index restarts = 0;
  Index max_iterations = 300;
  double tolerance = 1e-5;  ///< Stop once a round adds no more to the mean log-likelihood.
  Seed seed = 0;
  Progress progress = {};
};

template <Real T>
using TMixture = detail::MixtureModel<StudentT<T>>;  ///< See detail::MixtureModel.

namespace detail {

template <Dense X>
TMixture<ScalarOf<X>> tmixture_of(const X& x, const Mixture* start,
                                  const TMixtureOptions& options) {
  constexpr std::string_view function = "fit_tmixture";
  const Tails tails = student_tails(function, options.dof, options.min_dof);
  return TMixture<ScalarOf<X>>(
      fit_elliptical(*Input<ScalarOf<X>>(function, x),
                     {options.components, options.covariance, options.ridge, tails, start},
                     control_from(function, options)));
}

}  // namespace detail

template <Dense X>
TMixture<ScalarOf<X>> fit_tmixture(const X& x, const TMixtureOptions& options = {}) {
  return detail::tmixture_of(x, nullptr, options);
}

/// One run from a given model.
template <Dense X, Real T>
TMixture<ScalarOf<X>> fit_tmixture(const X& x, const TMixture<T>& start,
                                   const TMixtureOptions& options = {}) {
  return detail::tmixture_of(x, &start.state(), options);
}

template <Dense X>
TMixture<ScalarOf<X>> fit(const TMixtureOptions& options, const X& x) {
  return fit_tmixture(x, options);
}

}  // namespace faceml
