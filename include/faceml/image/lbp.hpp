/// Local binary patterns, and their histograms over a grid.
///
/// Ojala, Pietikainen and Maenpaa (2002); for faces, Ahonen, Hadid and Pietikainen (2006). Codes
/// are numbered as in scikit-image, and the border is replicated. O(pixels x points).
///
///     const auto codes = faceml::lbp_codes(face, {.shape = faceml::LbpShape::circle});
///     const auto cells = faceml::lbp_histograms(face, {.radius = 2, .cell = 8});
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <tuple>

#include <faceml/detail/simd/dispatch.hpp>
#include <faceml/image/plane.hpp>

namespace faceml {

enum class LbpShape {
  square,  ///< Evenly along the square whose half-side is the radius.
  circle,  ///< Evenly along the circle.
};

struct Lbp {
  Index radius = 1;
  Index cell = 8;    ///< A cell's side in pixels. Cells grow a little to cover the whole image.
  Index points = 8;  ///< At most 24, or 12 if not uniform.
  LbpShape shape = LbpShape::square;
  bool uniform = true;  ///< Gives all patterns with more than one run of ones the same code.

  auto fields() { return std::tie(radius, cell, points, shape, uniform); }
};

/// How many codes there are: 59 by default.
inline Index lbp_bins(const Lbp& options) {
  detail::require_count("lbp", "points", options.points, 2, options.uniform ? 24 : 12);
  return options.uniform ? options.points * (options.points - 1) + 3 : Index{1} << options.points;
}

namespace detail {

inline void check_step(const Lbp& options) {
  lbp_bins(options);
  require_count("lbp", "radius", options.radius, 1, 100);
}

/// Throws if the options do not suit an image of that size.
inline Index descriptor_length(const Lbp& options, Size image) {
  check_step(options);
  require_count("lbp", "cell", options.cell, 1, std::min(image.width, image.height));
  return (image.width / options.cell) * (image.height / options.cell) * lbp_bins(options);
}

/// Orders uniform patterns by the length of their run of ones, and then by where it starts.
constexpr int uniform_code(unsigned pattern, int points) {
  const unsigned rotated = (pattern << 1 | pattern >> (points - 1)) & ((1U << points) - 1);
  const unsigned run_starts = pattern & ~rotated;
  if (run_starts == 0) return pattern == 0 ? 0 : points * (points - 1) + 1;
  if (!std::has_single_bit(run_starts)) return points * (points - 1) + 2;
  const int rotation = (points - std::countr_zero(run_starts)) % points;
  return 1 + (std::popcount(pattern) - 1) * points + rotation;
}

inline constexpr auto uniform_codes_of_8 = [] {
  std::array<int, 256> codes{};
  for (unsigned pattern = 0; pattern < 256; ++pattern) codes[pattern] = uniform_code(pattern, 8);
  return codes;
}();

/// Point 0 is to the right, and the others follow anticlockwise.
inline Point lbp_neighbor(Index point, const Lbp& options) {
  const double turn = static_cast<double>(point) / static_cast<double>(options.points);
  Point unit{std::cos(2 * std::numbers::pi * turn), -std::sin(2 * std::numbers::pi * turn)};
  if (options.shape == LbpShape::square) {
    const auto side = [](double phase) {
      return std::clamp(2 - 8 * std::abs(std::remainder(phase, 1)), -1.0, 1.0);
    };
    unit = {side(turn), -side(turn - 0.25)};
  }
  // Rounding puts the points on the axes exactly on pixels.
  const auto scaled = [&](double value) {
    return std::round(value * static_cast<double>(options.radius) * 1e5) / 1e5;
  };
  return {scaled(unit.x), scaled(unit.y)};
}

/// Sets bit `point` in each code whose neighbour at `offset` is at least as bright as the centre.
inline void compare_with_neighbor(const Plane& source, Index margin, Point offset, int point,
                                  Matrix<int>& codes) {
  const Index stride = source.cols();
  const Index shift =
      static_cast<Index>(std::floor(offset.y)) * stride + static_cast<Index>(std::floor(offset.x));
  vectorized([&, width = codes.cols()] {
    // Locals, which a store to a code cannot change, or the loops would not vectorise.
    const int bit = 1 << point;
    const auto right = static_cast<float>(offset.x - std::floor(offset.x));
    const auto down = static_cast<float>(offset.y - std::floor(offset.y));
    for (Index y = 0; y < codes.rows(); ++y) {
      const float* centre = &source(y + margin, margin);
      const float* upper = centre + shift;
      const float* lower = upper + stride;
      int* code = &codes(y, 0);
      if (right == 0 && down == 0) {
        for (Index x = 0; x < width; ++x) code[x] |= upper[x] >= centre[x] ? bit : 0;
        continue;
      }
      // Differences are interpolated, not values, so a flat patch gives exactly zero. The slack
      // lets terms that cancel count as a tie, however they were rounded.
      for (Index x = 0; x < width; ++x) {
        const float a = (1 - down) * (1 - right) * (upper[x] - centre[x]);
        const float b = (1 - down) * right * (upper[x + 1] - centre[x]);
        const float c = down * (1 - right) * (lower[x] - centre[x]);
        const float d = down * right * (lower[x + 1] - centre[x]);
        const float slack = 1e-6F * (std::abs(a) + std::abs(b) + std::abs(c) + std::abs(d));
        code[x] |= a + b + c + d >= -slack ? bit : 0;
      }
    }
  });
}

}  // namespace detail

/// Each pixel's code, below `lbp_bins(options)`.
inline Matrix<int> lbp_codes(PlaneInput image, const Lbp& options = {}) {
  const Plane plane = image.take("lbp");
  detail::check_step(options);
  const auto points = static_cast<int>(options.points);
  const Index margin = options.radius + 1;
  const Plane source = detail::padded(plane, margin, Border::replicate);
  Matrix<int> codes = Matrix<int>::Zero(plane.rows(), plane.cols());
  for (int point = 0; point < points; ++point) {
    detail::compare_with_neighbor(source, margin, detail::lbp_neighbor(point, options), point,
                                  codes);
  }
  if (!options.uniform) return codes;
  std::for_each(codes.data(), codes.data() + codes.size(), [points](int& code) {
    code = points == 8 ? detail::uniform_codes_of_8[code] : detail::uniform_code(code, points);
  });
  return codes;
}

/// A row per cell, in reading order, with the share of its pixels that has each code.
inline Matrix<float> lbp_histograms(PlaneInput image, const Lbp& options = {}) {
  const Matrix<int> codes = lbp_codes(image.take("lbp"), options);
  detail::descriptor_length(options, {codes.cols(), codes.rows()});
  const Size cells{codes.cols() / options.cell, codes.rows() / options.cell};
  Matrix<float> histograms = Matrix<float>::Zero(cells.area(), lbp_bins(options));
  for (Index i = 0; i < cells.area(); ++i) {
    const auto span = [](Index cell, Index count, Index pixels) {
      return detail::Range{cell * pixels / count, (cell + 1) * pixels / count};
    };
    const detail::Range rows = span(i / cells.width, cells.height, codes.rows());
    const detail::Range columns = span(i % cells.width, cells.width, codes.cols());
    for (Index y = rows.begin; y < rows.end; ++y) {
      for (Index x = columns.begin; x < columns.end; ++x) ++histograms(i, codes(y, x));
    }
    histograms.row(i) /= static_cast<float>(rows.size() * columns.size());
  }
  return histograms;
}

}  // namespace faceml
