/// 8-bit images, grey and colour, and views of pixels that someone else owns.
///
/// A view copies nothing, so a `cv::Mat` or a camera frame can be used where it lies.
///
///     const faceml::ColorView frame(mat.data, mat.cols, mat.rows, faceml::ChannelOrder::bgr);
///     const faceml::Image gray = faceml::to_gray(frame);
///     const int top_left = gray(0, 0);
#pragma once

#include <algorithm>
#include <cstdint>
#include <ostream>
#include <utility>
#include <vector>

#include <faceml/core/error.hpp>
#include <faceml/core/matrix.hpp>

namespace faceml {

/// The most pixels in one image: 268 million, where the largest phone photos have 200.
inline constexpr Index max_image_pixels = Index{1} << 28;

struct Size {
  Index width = 0;
  Index height = 0;

  Index area() const { return width * height; }
  bool operator==(const Size&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const Size& size) {
    return out << size.width << " x " << size.height;
  }
};

struct Rgb {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;

  bool operator==(const Rgb&) const = default;
};

/// The bytes of one pixel. A fourth byte is ignored; `gray` has one, which stands for all three.
enum class ChannelOrder { rgb, bgr, rgba, bgra, gray };

namespace detail {

inline bool within_pixel_limit(Size size) {
  return size.width <= max_image_pixels && size.height <= max_image_pixels &&
         size.area() <= max_image_pixels;
}

inline Size checked_size(std::string_view function, Size size) {
  require(size.width >= 0 && size.height >= 0, function, "the size ", size, " is negative");
  require(within_pixel_limit(size), function, size, " is more than the limit of ", max_image_pixels,
          " pixels");
  return size;
}

inline void require_pixels(std::string_view function, Size size,
                           std::string_view what = "the image") {
  require(checked_size(function, size).area() > 0, function, what, " is empty (", size, ")");
}

inline Index checked_stride(std::string_view function, const void* data, Size size,
                            Index pixel_bytes, Index stride) {
  require(checked_size(function, size).area() == 0 || data != nullptr, function,
          "the pixel pointer is null");
  const Index packed = size.width * pixel_bytes;
  require(stride == 0 || stride >= packed || stride <= -packed, function, "the stride is ", stride,
          " bytes, but a row has ", packed);
  return stride == 0 ? packed : stride;
}

/// Rounds and clamps. NaN becomes 0.
template <Real T>
std::uint8_t to_byte(T value) {
  const T shifted = value + T(0.5);
  return static_cast<std::uint8_t>(shifted > 0 ? std::min(shifted, T(255)) : T(0));
}

}  // namespace detail

/// Borrowed grey pixels.
class ImageView {
 public:
  ImageView() = default;

  /// `stride` is the bytes from one row to the next: 0 if packed, negative if stored bottom-up.
  ImageView(const std::uint8_t* data, Index width, Index height, Index stride = 0)
      : data_(data),
        size_{width, height},
        stride_(detail::checked_stride("ImageView", data, size_, 1, stride)) {}

  Index width() const { return size_.width; }
  Index height() const { return size_.height; }
  Size size() const { return size_; }
  Index stride() const { return stride_; }
  const std::uint8_t* row(Index index) const { return data_ + index * stride_; }
  std::uint8_t operator()(Index row_index, Index column) const { return row(row_index)[column]; }

 private:
  const std::uint8_t* data_ = nullptr;
  Size size_;
  Index stride_ = 0;
};

/// Borrowed pixels of any channel order. Every image and view converts to it, grey ones too.
class ColorView {
 public:
  ColorView() = default;

  ColorView(const std::uint8_t* data, Index width, Index height, ChannelOrder order,
            Index stride = 0)
      : data_(data),
        size_{width, height},
        order_(order),
        stride_(detail::checked_stride("ColorView", data, size_, channels(), stride)) {}

  ColorView(ImageView gray)
      : ColorView(gray.row(0), gray.width(), gray.height(), ChannelOrder::gray, gray.stride()) {}

  Index width() const { return size_.width; }
  Index height() const { return size_.height; }
  Size size() const { return size_; }
  Index stride() const { return stride_; }
  ChannelOrder order() const { return order_; }
  const std::uint8_t* row(Index index) const { return data_ + index * stride_; }

  /// Bytes per pixel.
  Index channels() const {
    if (order_ == ChannelOrder::gray) return 1;
    return order_ == ChannelOrder::rgb || order_ == ChannelOrder::bgr ? 3 : 4;
  }

  Rgb operator()(Index row_index, Index column) const {
    const std::uint8_t* pixel = row(row_index) + column * channels();
    if (order_ == ChannelOrder::gray) return {pixel[0], pixel[0], pixel[0]};
    const bool red_first = order_ == ChannelOrder::rgb || order_ == ChannelOrder::rgba;
    return {pixel[red_first ? 0 : 2], pixel[1], pixel[red_first ? 2 : 0]};
  }

 private:
  const std::uint8_t* data_ = nullptr;
  Size size_;
  ChannelOrder order_ = ChannelOrder::gray;
  Index stride_ = 0;
};

/// Packed rows of pixels: use it as `Image` or `ColorImage`.
template <class Pixel>
class BasicImage {
 public:
  static constexpr bool is_gray = std::same_as<Pixel, std::uint8_t>;
  static constexpr Index channels = is_gray ? 1 : 3;
  static_assert(sizeof(Pixel) == channels);

  BasicImage() = default;
  explicit BasicImage(Size size, Pixel fill = {})
      : size_(detail::checked_size("Image", size)), pixels_(size.area(), fill) {}
  BasicImage(Index width, Index height, Pixel fill = {}) : BasicImage(Size{width, height}, fill) {}

  Index width() const { return size_.width; }
  Index height() const { return size_.height; }
  Size size() const { return size_; }

  Pixel& operator()(Index row_index, Index column) { return begin()[row_index * width() + column]; }
  Pixel operator()(Index row_index, Index column) const {
    return begin()[row_index * width() + column];
  }

  Pixel* begin() { return pixels_.data(); }
  Pixel* end() { return begin() + pixels_.size(); }
  const Pixel* begin() const { return pixels_.data(); }
  const Pixel* end() const { return begin() + pixels_.size(); }

  /// A row's bytes.
  std::uint8_t* row(Index index) {
    return reinterpret_cast<std::uint8_t*>(begin() + index * width());
  }
  const std::uint8_t* row(Index index) const {
    return reinterpret_cast<const std::uint8_t*>(begin() + index * width());
  }

  operator ImageView() const requires is_gray { return {row(0), width(), height()}; }
  operator ColorView() const {
    return {row(0), width(), height(), is_gray ? ChannelOrder::gray : ChannelOrder::rgb};
  }

  bool operator==(const BasicImage&) const = default;

 private:
  Size size_;
  std::vector<Pixel> pixels_;
};

using Image = BasicImage<std::uint8_t>;
using ColorImage = BasicImage<Rgb>;

/// BT.601: 0.299 red + 0.587 green + 0.114 blue, rounded.
inline std::uint8_t to_gray(Rgb color) {
  return static_cast<std::uint8_t>(
      (19595 * color.red + 38470 * color.green + 7471 * color.blue + 32768) >> 16);
}

/// A grey copy of any image or view.
inline Image to_gray(ColorView image) {
  Image gray(image.size());
  const Index width = image.width();
  for (Index y = 0; y < image.height(); ++y) {
    std::uint8_t* target = gray.row(y);
    if (image.order() == ChannelOrder::gray) {
      std::copy_n(image.row(y), width, target);
    } else {
      for (Index x = 0; x < width; ++x) target[x] = to_gray(image(y, x));
    }
  }
  return gray;
}

/// An RGB copy of any image or view.
inline ColorImage to_color(ColorView image) {
  ColorImage color(image.size());
  for (Index y = 0; y < image.height(); ++y) {
    if (image.order() == ChannelOrder::rgb) {
      std::copy_n(image.row(y), 3 * image.width(), color.row(y));
    } else {
      for (Index x = 0; x < image.width(); ++x) color(y, x) = image(y, x);
    }
  }
  return color;
}

namespace detail {

/// What owns the result of an operation on a `Source`: grey stays grey, and the rest becomes RGB.
template <class Source>
using ImageLike = std::conditional_t<std::convertible_to<Source, ImageView>, Image, ColorImage>;

/// The pixel in the format of `Target`.
template <class Target>
auto pixel_for(const ColorView& image, Index row, Index column) {
  if constexpr (Target::is_gray)
    return image.row(row)[column];
  else
    return image(row, column);
}

}  // namespace detail

/// Any image or view, grey or colour.
template <class Source>
concept AnyImage = std::convertible_to<Source, ColorView>;

}  // namespace faceml
