/// Removes an image's overall brightness and contrast. Each call turns a constant image into zeros.
///
///     const faceml::Plane scores = faceml::standardize(face);
#pragma once

#include <cmath>

#include <faceml/image/plane.hpp>

namespace faceml {

inline Plane subtract_mean(PlaneInput image) {
  Plane plane = image.take("subtract_mean");
  plane.array() -= static_cast<float>(plane.cast<double>().mean());
  return plane;
}

/// Mean 0 and standard deviation 1, with the divisor n.
inline Plane standardize(PlaneInput image) {
  Plane plane = subtract_mean(image.take("standardize"));
  detail::to_unit_length(plane.data(), plane.size());
  plane *= std::sqrt(static_cast<float>(plane.size()));
  return plane;
}

/// The lowest value becomes 0 and the highest 1.
inline Plane min_max(PlaneInput image) {
  Plane plane = image.take("min_max");
  plane.array() -= plane.minCoeff();
  if (const float range = plane.maxCoeff(); range > 0) plane /= range;
  return plane;
}

}  // namespace faceml
