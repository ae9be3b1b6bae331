/// Aligns a face by the rotation, scale and shift that bring its landmarks onto a template.
///
/// The fit is the least-squares one of Umeyama (1991), which in the plane is a complex regression.
/// Warping is linear in the pixels that it covers.
///
///     const std::vector<faceml::Point> eyes{{212, 140}, {268, 151}};
///     const faceml::Image face = faceml::align(photo, eyes, {{20, 24}, {44, 24}}, {64, 64});
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <vector>

#include <faceml/image/geometry.hpp>

namespace faceml {

/// Maps x + iy to factor (x + iy) + shift, so it never mirrors.
struct Similarity {
  std::complex<double> factor = 1;
  std::complex<double> shift = 0;

  double scale() const { return std::abs(factor); }
  double angle() const { return std::arg(factor); }
  Similarity inverse() const { return {1.0 / factor, -shift / factor}; }
  Point operator()(Point point) const {
    return {factor.real() * point.x - factor.imag() * point.y + shift.real(),
            factor.imag() * point.x + factor.real() * point.y + shift.imag()};
  }
};

/// The similarity that brings `from` nearest to `to`.
inline Similarity fit_similarity(const std::vector<Point>& from, const std::vector<Point>& to) {
  using Complex = std::complex<double>;
  detail::require(from.size() == to.size() && from.size() >= 2, "fit_similarity", "got ",
                  from.size(), " and ", to.size(), " points, but needs two or more pairs");
  const auto centre = [](const std::vector<Point>& points) {
    Complex sum = 0;
    for (const Point& point : points) sum += Complex(point.x, point.y);
    return sum / static_cast<double>(points.size());
  };
  const Complex from_centre = centre(from);
  const Complex to_centre = centre(to);
  Complex covariance = 0;
  double variance = 0;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const Complex offset = Complex(from[i].x, from[i].y) - from_centre;
    covariance += std::conj(offset) * (Complex(to[i].x, to[i].y) - to_centre);
    variance += std::norm(offset);
  }
  detail::require(variance > 1e-12 && std::isnormal(std::abs(covariance) / variance),
                  "fit_similarity", "the points coincide or are not finite");
  const Complex factor = covariance / variance;
  return {factor, to_centre - factor * from_centre};
}

namespace detail {

/// Adds the bilinear sample at `point` to each channel's sum.
inline void add_sample(const ColorView& image, Point point, Border border,
                       std::array<double, 4>& sums) {
  const double left = std::floor(point.x);
  const double top = std::floor(point.y);
  const Index channels = image.channels();
  if (left >= 0 && top >= 0 && left + 1 < double(image.width()) &&
      top + 1 < double(image.height())) {
    const std::uint8_t* upper = image.row(Index(top)) + Index(left) * channels;
    const std::uint8_t* lower = upper + image.stride();
    const auto between = [](double a, double b, double share) { return a + share * (b - a); };
    for (Index c = 0; c < channels; ++c) {
      sums[c] += between(between(upper[c], upper[c + channels], point.x - left),
                         between(lower[c], lower[c + channels], point.x - left), point.y - top);
    }
    return;
  }
  for (const int down : {0, 1}) {
    const Index row = inside(static_cast<Index>(top) + down, image.height(), border);
    for (const int across : {0, 1}) {
      const Index column = inside(static_cast<Index>(left) + across, image.width(), border);
      if (row < 0 || column < 0) continue;
      const double weight =
          (1 - std::abs(point.y - top - down)) * (1 - std::abs(point.x - left - across));
      const std::uint8_t* pixel = image.row(row) + column * channels;
      for (Index c = 0; c < channels; ++c) sums[c] += weight * pixel[c];
    }
  }
}

}  // namespace detail

/// Moves the image by `transform` onto a canvas of `size`, bilinearly. Where it shrinks by more
/// than 1.5, a pixel is the mean of a grid of samples, so that large photos do not alias.
template <AnyImage Source>
detail::ImageLike<Source> warp(const Source& image, const Similarity& transform, Size size,
                               Border border = Border::black) {
  const ColorView view = image;
  detail::require_pixels("warp", view.size());
  detail::require_pixels("warp", size, "the new size");
  detail::require_between("warp", "the scale", transform.scale(), 1e-4, 1e4);
  detail::require_between("warp", "the shift", std::abs(transform.shift), 0, 1e12);
  const Similarity back = transform.inverse();
  const double grid = std::clamp(std::round(back.scale()), 1.0, 16.0);
  std::vector<double> offsets(static_cast<std::size_t>(grid));
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    offsets[i] = (static_cast<double>(i) + 0.5) / grid - 0.5;
  }

  std::vector<std::uint8_t> bytes;
  bytes.reserve(size.area() * view.channels());
  for (Index y = 0; y < size.height; ++y) {
    for (Index x = 0; x < size.width; ++x) {
      std::array<double, 4> sums{};
      for (const double dy : offsets) {
        for (const double dx : offsets) {
          const Point source = back({static_cast<double>(x) + dx, static_cast<double>(y) + dy});
          detail::add_sample(view, source, border, sums);
        }
      }
      for (Index c = 0; c < view.channels(); ++c) {
        bytes.push_back(detail::to_byte(sums[c] / (grid * grid)));
      }
    }
  }
  const ColorView warped(bytes.data(), size.width, size.height, view.order());
  if constexpr (detail::ImageLike<Source>::is_gray)
    return to_gray(warped);
  else
    return to_color(warped);
}

/// Cuts an image of `size` in which the landmarks lie as near to `targets` as they can.
template <AnyImage Source>
detail::ImageLike<Source> align(const Source& image, const std::vector<Point>& landmarks,
                                const std::vector<Point>& targets, Size size,
                                Border border = Border::black) {
  return warp(image, fit_similarity(landmarks, targets), size, border);
}

}  // namespace faceml
