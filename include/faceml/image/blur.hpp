/// Gaussian blur, cut off at four sigmas, with a reflected border. O(pixels x sigma).
///
///     const faceml::Plane soft = faceml::gaussian_blur(face, {.sigma = 1.5});
#pragma once

#include <cmath>
#include <tuple>

#include <faceml/image/plane.hpp>

namespace faceml {

struct GaussianBlur {
  double sigma = 1;  ///< In pixels. 0 leaves the image as it is.

  auto fields() { return std::tie(sigma); }
};

namespace detail {

inline void check_step(const GaussianBlur& options) {
  require_between("gaussian_blur", "sigma", options.sigma, 0, 250);
}

}  // namespace detail

inline Plane gaussian_blur(PlaneInput image, const GaussianBlur& options = {}) {
  Plane plane = image.take("gaussian_blur");
  detail::check_step(options);
  const Index radius = std::lround(8 * options.sigma + 1) / 2;
  if (radius == 0) return plane;

  Vector<float> kernel(2 * radius + 1);
  for (Index k = 0; k < kernel.size(); ++k) {
    const double z = static_cast<double>(k - radius) / options.sigma;
    kernel[k] = static_cast<float>(std::exp(-z * z / 2));
  }
  kernel /= kernel.sum();

  const Plane source = detail::padded(plane, radius, Border::reflect);
  Plane line(1, source.cols());
  plane.setZero();
  for (Index y = 0; y < plane.rows(); ++y) {
    line.setZero();
    for (Index k = 0; k < kernel.size(); ++k) line.row(0) += kernel[k] * source.row(y + k);
    for (Index k = 0; k < kernel.size(); ++k) {
      plane.row(y) += kernel[k] * line.row(0).segment(k, plane.cols());
    }
  }
  return plane;
}

}  // namespace faceml
