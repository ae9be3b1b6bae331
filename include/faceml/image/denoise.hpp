/// Non-local means: each pixel becomes a mean of those nearby whose surroundings look like its own.
///
/// Buades, Coll and Morel (2005), with OpenCV's weights and a reflected border. Patch distances are
/// box sums for one displacement at a time: O(pixels x search^2 x patch).
///
///     const faceml::Plane clean = faceml::non_local_means(face, {.strength = 10});
#pragma once

#include <cmath>
#include <tuple>

#include <faceml/image/plane.hpp>

namespace faceml {

struct NonLocalMeans {
  double strength = 10;  ///< A weight is exp(-mean squared difference / strength^2).
  Index patch = 7;       ///< The side of the surroundings that are compared. Odd.
  Index search = 21;     ///< The side of the square in which they are looked for. Odd.

  auto fields() { return std::tie(strength, patch, search); }
};

namespace detail {

inline void check_step(const NonLocalMeans& options) {
  const Index patch = options.patch;
  require_between("non_local_means", "strength", options.strength, 1e-6, 1e6);
  require_count("non_local_means", "patch", patch, 1, 51);
  require_count("non_local_means", "search", options.search, 1, 101);
  require(patch % 2 == 1 && options.search % 2 == 1, "non_local_means", "patch is ", patch,
          " and search ", options.search, ", but both must be odd");
}

}  // namespace detail

inline Plane non_local_means(PlaneInput image, const NonLocalMeans& options = {}) {
  const Plane plane = image.take("non_local_means");
  const Index patch = options.patch;
  detail::check_step(options);
  const Index reach = options.search / 2;
  const Plane source = detail::padded(plane, reach + patch / 2, Border::reflect);
  const auto decay =
      static_cast<float>(-1 / std::pow(options.strength * static_cast<double>(patch), 2));

  // A displacement is one offset into the padded values, so each step is one long vector. What it
  // computes for the padding is dropped at the end.
  using Line = Eigen::ArrayXf;
  const Index stride = source.cols();
  const Index length = (plane.rows() - 1) * stride + plane.cols();
  const Index corner = (patch - 1) * (stride + 1);
  const auto shifted = [&](Index dy, Index dx) {
    return Line::Map(&source(dy, dx), length + corner);
  };
  Line squares(length + corner);
  Line columns(length + patch - 1);
  Line weights(length);
  Line sums = Line::Zero(length);
  Line totals = Line::Zero(length);
  for (Index dy = 0; dy < options.search; ++dy) {
    for (Index dx = 0; dx < options.search; ++dx) {
      squares = (shifted(dy, dx) - shifted(reach, reach)).square();
      columns = squares.head(columns.size());
      for (Index k = 1; k < patch; ++k) columns += squares.segment(k * stride, columns.size());
      weights = columns.head(length);
      for (Index k = 1; k < patch; ++k) weights += columns.segment(k, length);
      // The floor keeps the weights clear of subnormal numbers, which are slow.
      weights = (weights * decay).max(-30.0F).exp();
      sums += weights * shifted(dy, dx).segment(corner / 2, length);
      totals += weights;
    }
  }
  sums /= totals;
  return MatrixView<float>(sums.data(), plane.rows(), plane.cols(), Eigen::OuterStride<>(stride));
}

}  // namespace faceml
