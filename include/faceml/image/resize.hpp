/// Resizing by exact area averaging or by bilinear interpolation.
///
/// Both have rational weights, so sums are exact and are rounded once: every machine gives the same
/// pixels. Time is linear in the pixels read and written.
///
///     const faceml::Image small = faceml::resize(photo, {64, 64});
///     const faceml::Image large = faceml::resize(small, {256, 256}, faceml::Resampling::bilinear);
#pragma once

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <faceml/detail/simd/dispatch.hpp>
#include <faceml/image/image.hpp>

namespace faceml {

enum class Resampling {
  area,      ///< The mean of what each new pixel covers. The right one for shrinking.
  bilinear,  ///< Between the four nearest pixel centres. The smoother one for enlarging.
};

namespace detail {

/// Along one axis, each new pixel as a sum of neighbouring old ones with whole-number weights.
class Taps {
 public:
  Taps(Index from, Index to, Resampling method)
      : total_(static_cast<double>(method == Resampling::area ? from : 2 * to)) {
    for (Index i = 0; i < to; ++i) {
      if (method == Resampling::area) {
        add_area(i * from, (i + 1) * from, to);
      } else {
        add_linear(std::clamp((2 * i + 1) * from - to, Index{0}, 2 * to * (from - 1)), 2 * to);
      }
      starts_.push_back(std::ssize(weights_));
    }
  }

  double total() const { return total_; }
  Index first(Index i) const { return firsts_[i]; }
  Index count(Index i) const { return starts_[i + 1] - starts_[i]; }
  const double* weights(Index i) const { return weights_.data() + starts_[i]; }

 private:
  // Positions count in steps of which an old pixel has `unit`.
  void add_area(Index begin, Index end, Index unit) {
    firsts_.push_back(begin / unit);
    for (Index edge = begin / unit * unit; edge < end; edge += unit) {
      weights_.push_back(static_cast<double>(std::min(end, edge + unit) - std::max(begin, edge)));
    }
  }

  void add_linear(Index position, Index unit) {
    firsts_.push_back(position / unit);
    const Index past = position % unit;
    weights_.push_back(static_cast<double>(unit - past));
    if (past > 0) weights_.push_back(static_cast<double>(past));
  }

  double total_;
  Indices firsts_;
  Indices starts_{0};
  std::vector<double> weights_;
};

/// The weighted sums along one line, for each of `width` new pixels.
template <int Channels>
void sum_across(const double* line, const Taps& taps, Index width, double* sums) {
  for (Index x = 0; x < width; ++x) {
    const double* weights = taps.weights(x);
    const double* pixels = line + taps.first(x) * Channels;
    std::array<double, Channels> sum{};
    for (Index k = 0; k < taps.count(x); ++k) {
      for (int c = 0; c < Channels; ++c) sum[c] += weights[k] * pixels[k * Channels + c];
    }
    std::copy(sum.begin(), sum.end(), sums + x * Channels);
  }
}

/// Resizes each channel of `image` into packed rows at `target`.
inline void resample(const ColorView& image, Size size, Resampling method, std::uint8_t* target) {
  const Taps across(image.width(), size.width, method);
  const Taps down(image.height(), size.height, method);
  const double total = across.total() * down.total();
  const Index channels = image.channels();
  const auto sum_line = channels == 1   ? sum_across<1>
                        : channels == 3 ? sum_across<3>
                                        : sum_across<4>;
  std::vector<double> line(image.width() * channels);
  std::vector<double> row(size.width * channels);
  for (Index y = 0; y < size.height; ++y) {
    vectorized([&, sums = line.data(), length = std::ssize(line)] {
      std::fill_n(sums, length, 0.0);
      for (Index k = 0; k < down.count(y); ++k) {
        const std::uint8_t* source = image.row(down.first(y) + k);
        const double weight = down.weights(y)[k];
        for (Index i = 0; i < length; ++i) sums[i] += weight * source[i];
      }
    });
    sum_line(line.data(), across, size.width, row.data());
    vectorized(
        [total, sums = row.data(), length = std::ssize(row), bytes = target + y * std::ssize(row)] {
          // NOLINTNEXTLINE(bugprone-incorrect-roundings): never negative, and this form vectorises.
          for (Index i = 0; i < length; ++i) bytes[i] = std::uint8_t(int(sums[i] / total + 0.5));
        });
  }
}

}  // namespace detail

/// An `Image` from grey input, and a `ColorImage` from any other.
template <AnyImage Source>
detail::ImageLike<Source> resize(const Source& image, Size size,
                                 Resampling method = Resampling::area) {
  const ColorView view = image;
  detail::require_pixels("resize", view.size());
  detail::require_pixels("resize", size, "the new size");
  if constexpr (detail::ImageLike<Source>::is_gray) {
    if (size == view.size()) return to_gray(view);
    Image resized(size);
    detail::resample(view, size, method, resized.row(0));
    return resized;
  } else {
    std::vector<std::uint8_t> bytes(size.area() * view.channels());
    detail::resample(view, size, method, bytes.data());
    return to_color({bytes.data(), size.width, size.height, view.order()});
  }
}

}  // namespace faceml
