/// Histogram equalisation, with OpenCV's formula. Linear in the pixels.
///
///     const faceml::Image even = faceml::equalize(face);
#pragma once

#include <algorithm>
#include <array>

#include <faceml/image/image.hpp>

namespace faceml {

/// Maps v to round(255 (cdf(v) - cdf(lowest)) / (pixels - cdf(lowest))). A constant image, and one
/// whose histogram is flat already, stay as they are.
inline Image equalize(ImageView image) {
  detail::require_pixels("equalize", image.size());
  Image result = to_gray(image);
  std::array<Index, 256> counts{};
  for (const std::uint8_t value : result) ++counts[value];
  const int lowest = *std::min_element(result.begin(), result.end());
  const Index brighter = image.size().area() - counts[lowest];
  if (brighter == 0) return result;

  std::array<std::uint8_t, 256> table{};
  Index seen = 0;
  for (int value = lowest + 1; value < 256; ++value) {
    seen += counts[value];
    // The quotient in whole numbers, with a tie going to the even side as in OpenCV.
    const Index level = 255 * seen / brighter;
    const Index excess = 2 * (255 * seen % brighter) - brighter;
    table[value] = static_cast<std::uint8_t>(level + (excess + level % 2 > 0 ? 1 : 0));
  }
  for (std::uint8_t& value : result) value = table[value];
  return result;
}

}  // namespace faceml
