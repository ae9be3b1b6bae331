/// Histograms of oriented gradients.
///
/// Dalal and Triggs (2005), laid out as scikit-image does: central differences, unsigned angles, no
/// interpolation between bins, and L2-Hys blocks one cell apart. O(pixels x bins).
///
///     const faceml::Matrix<float> blocks = faceml::hog(face, {.cell = 8});
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>
#include <vector>

#include <faceml/detail/simd/dispatch.hpp>
#include <faceml/image/plane.hpp>

namespace faceml {

struct Hog {
  Index cell = 8;     ///< A cell's side in pixels. Pixels beyond the last whole cell are left out.
  Index bins = 9;     ///< Over 0 to 180 degrees.
  Index block = 2;    ///< A block's side in cells.
  bool root = false;  ///< Takes the square root of each value, which evens out strong edges.

  auto fields() { return std::tie(cell, bins, block, root); }
};

namespace detail {

/// Throws if the options do not suit an image of that size.
inline Index descriptor_length(const Hog& options, Size image) {
  const Index block = options.block;
  require_count("hog", "cell", options.cell, 1, max_image_pixels);
  require_count("hog", "bins", options.bins, 1, 360);
  require_count("hog", "block", block, 1, 16);
  const Size blocks{image.width / options.cell - block + 1,
                    image.height / options.cell - block + 1};
  require(std::min(blocks.width, blocks.height) > 0, "hog", "the image is ", image,
          ", but a block is ", block * options.cell, " pixels wide; use a smaller cell");
  return blocks.area() * block * block * options.bins;
}

/// The mean gradient magnitude in each bin, with a row per cell.
inline Matrix<float> gradient_histograms(const Plane& plane, const Hog& options) {
  const Index cell = options.cell;
  const Size cells{plane.cols() / cell, plane.rows() / cell};
  const Index width = cells.width * cell;
  // An angle's bin is how many bin edges it has passed, which needs no arc tangent. The cosine is
  // written as a sine so that it is exactly 0 at 90 degrees.
  std::vector<float> sines;
  std::vector<float> cosines;
  for (Index edge = 1; edge < options.bins; ++edge) {
    const double turn = static_cast<double>(edge) / static_cast<double>(options.bins);
    sines.push_back(static_cast<float>(std::sin(std::numbers::pi * turn)));
    cosines.push_back(static_cast<float>(std::sin(std::numbers::pi * (0.5 - turn))));
  }

  Matrix<float> histograms = Matrix<float>::Zero(cells.area(), options.bins);
  std::vector<float> across(width);
  std::vector<float> down(width);
  std::vector<int> bins(width);
  for (Index y = 0; y < cells.height * cell; ++y) {
    const bool is_inner = y > 0 && y + 1 < plane.rows();
    for (Index x = 0; x < width; ++x) {
      const float dx = x > 0 && x + 1 < plane.cols() ? plane(y, x + 1) - plane(y, x - 1) : 0;
      const float dy = is_inner ? plane(y + 1, x) - plane(y - 1, x) : 0;
      across[x] = dy == 0 ? std::abs(dx) : dx * std::copysign(1.0F, dy);
      down[x] = std::abs(dy);
      bins[x] = 0;
    }
    vectorized([&, dx = across.data(), dy = down.data(), passed = bins.data()] {
      for (std::size_t edge = 0; edge < sines.size(); ++edge) {
        const float sine = sines[edge];
        const float cosine = cosines[edge];
        for (Index x = 0; x < width; ++x) passed[x] += dy[x] * cosine >= dx[x] * sine ? 1 : 0;
      }
    });
    for (Index column = 0; column < cells.width; ++column) {
      float* histogram = &histograms(y / cell * cells.width + column, 0);
      for (Index x = column * cell; x < (column + 1) * cell; ++x) {
        histogram[bins[x]] += std::sqrt(across[x] * across[x] + down[x] * down[x]);
      }
    }
  }
  return histograms / static_cast<float>(cell * cell);
}

}  // namespace detail

/// A row per block, in reading order, with its cells' histograms.
inline Matrix<float> hog(PlaneInput image, const Hog& options = {}) {
  const Plane plane = image.take("hog");
  const Index block = options.block;
  detail::descriptor_length(options, {plane.cols(), plane.rows()});
  const Size cells{plane.cols() / options.cell, plane.rows() / options.cell};

  const Matrix<float> histograms = detail::gradient_histograms(plane, options);
  const Size blocks{cells.width - block + 1, cells.height - block + 1};
  const Index run = block * options.bins;
  Matrix<float> result(blocks.area(), block * run);
  for (Index i = 0; i < result.rows(); ++i) {
    const Index first_cell = i / blocks.width * cells.width + i % blocks.width;
    for (Index k = 0; k < block; ++k) {
      std::copy_n(&histograms(first_cell + k * cells.width, 0), run, &result(i, k * run));
    }
    auto values = result.row(i);
    constexpr float epsilon = 1e-5F;
    values = (values / std::sqrt(values.squaredNorm() + epsilon * epsilon)).cwiseMin(0.2F);
    values /= std::sqrt(values.squaredNorm() + epsilon * epsilon);
  }
  if (options.root) result = result.cwiseSqrt();
  return result;
}

}  // namespace faceml
