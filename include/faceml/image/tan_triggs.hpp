/// Takes the lighting out of a face: gamma, a difference of Gaussians, and contrast equalisation.
///
/// Tan and Triggs (2010), "Enhanced local texture feature sets for face recognition under difficult
/// lighting conditions". Linear in the pixels.
///
///     const faceml::Plane even = faceml::tan_triggs(face);
#pragma once

#include <algorithm>
#include <cmath>
#include <tuple>

#include <faceml/image/blur.hpp>

namespace faceml {

struct TanTriggs {
  double gamma = 0.2;
  double inner_sigma = 1;
  double outer_sigma = 2;
  double alpha = 0.1;  ///< The power under which contrast is averaged.
  double tau = 10;     ///< The result lies within +-tau.

  auto fields() { return std::tie(gamma, inner_sigma, outer_sigma, alpha, tau); }
};

namespace detail {

inline void check_step(const TanTriggs& options) {
  require_between("tan_triggs", "gamma", options.gamma, 0.01, 1);
  require_between("tan_triggs", "outer_sigma", options.outer_sigma, 0, 250);
  require_between("tan_triggs", "inner_sigma", options.inner_sigma, 0, options.outer_sigma);
  require_between("tan_triggs", "alpha", options.alpha, 0.01, 1);
  require_between("tan_triggs", "tau", options.tau, 0.01, 1e6);
}

}  // namespace detail

inline Plane tan_triggs(PlaneInput image, const TanTriggs& options = {}) {
  Plane plane = image.take("tan_triggs");
  detail::check_step(options);
  const auto gamma = static_cast<float>(options.gamma);
  const auto alpha = static_cast<float>(options.alpha);

  for (float& value : plane.reshaped<Eigen::RowMajor>()) {
    value = std::copysign(std::pow(std::abs(value), gamma), value);
  }
  // The band-pass ignores an offset. Without one, a flat image gives zeros, not rounding noise.
  plane.array() -= plane.minCoeff();
  plane = gaussian_blur(plane, {options.inner_sigma}) - gaussian_blur(plane, {options.outer_sigma});

  // Both of the paper's rescalings are means of |value|^alpha, so one power serves them.
  const Plane powers = plane.unaryExpr([&](float v) { return std::pow(std::abs(v), alpha); });
  const double first_mean = powers.cast<double>().mean();
  if (first_mean == 0) return plane;
  const auto cap = static_cast<float>(std::pow(options.tau, options.alpha) * first_mean);
  const double scale = std::pow(powers.cwiseMin(cap).cast<double>().mean(), 1 / options.alpha);
  const auto factor = static_cast<float>(std::min(1 / (scale * options.tau), 1e30));
  for (float& value : plane.reshaped<Eigen::RowMajor>()) {
    value = static_cast<float>(options.tau) * std::tanh(value * factor);
  }
  return plane;
}

}  // namespace faceml
