/// The Gaussian mixture, fitted by EM from k-means.
///
/// For n rows of d columns and k components, a round takes O(n k d^2 + k d^3) with full or tied
/// covariances and O(n k d) with the others. Memory O(n k) beside the model.
///
///     const auto gmm = faceml::fit_gmm(train, {.components = 3});
///     const auto scores = gmm.log_density(test);
///     const faceml::Labels clusters = gmm.predict(test);
#pragma once

#include <optional>

#include <faceml/gaussian.hpp>

namespace faceml {

struct GmmOptions {
  Index components = 0;  ///< 0 chooses by BIC.
  Covariance covariance = Covariance::full;
  std::optional<double> ridge = {};  ///< As in `GaussianOptions`.
  Index restarts = 0;                ///< The likeliest run is kept. 0 means 1.
  Index max_iterations = 300;
  double tolerance = 1e-5;  ///< Stop once a round adds no more to the mean log-likelihood.
  Seed seed = 0;
  Progress progress = {};
};

template <Real T>
using Gmm = detail::MixtureModel<Gaussian<T>>;  ///< See detail::MixtureModel.

namespace detail {

template <Dense X>
Gmm<ScalarOf<X>> gmm_of(const X& x, const Mixture* start, const GmmOptions& options) {
  constexpr std::string_view function = "fit_gmm";
  return Gmm<ScalarOf<X>>(
      fit_elliptical(*Input<ScalarOf<X>>(function, x),
                     {options.components, options.covariance, options.ridge, {}, start},
                     control_from(function, options)));
}

}  // namespace detail

template <Dense X>
Gmm<ScalarOf<X>> fit_gmm(const X& x, const GmmOptions& options = {}) {
  return detail::gmm_of(x, nullptr, options);
}

/// One run from a given model.
template <Dense X, Real T>
Gmm<ScalarOf<X>> fit_gmm(const X& x, const Gmm<T>& start, const GmmOptions& options = {}) {
  return detail::gmm_of(x, &start.state(), options);
}

template <Dense X>
Gmm<ScalarOf<X>> fit(const GmmOptions& options, const X& x) {
  return fit_gmm(x, options);
}

}  // namespace faceml
