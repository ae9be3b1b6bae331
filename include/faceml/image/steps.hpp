/// The steps that a front end can chain. Each is the options of the function that it runs.
#pragma once

#include <cmath>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include <faceml/core/archive.hpp>
#include <faceml/image/blur.hpp>
#include <faceml/image/clahe.hpp>
#include <faceml/image/denoise.hpp>
#include <faceml/image/equalize.hpp>
#include <faceml/image/hog.hpp>
#include <faceml/image/lbp.hpp>
#include <faceml/image/normalize.hpp>
#include <faceml/image/tan_triggs.hpp>

namespace faceml {

struct Equalize {};
struct SubtractMean {};
struct Standardize {};
struct MinMax {};

/// Replaces each pixel by its LBP code.
struct LbpImage {
  Lbp lbp = {.uniform = false};

  auto fields() { return lbp.fields(); }
};

/// The filtered pixels, as one descriptor among others.
struct Pixels {};

// A file records a step by its position in these lists, so new ones go at the end.
using Filter = std::variant<Equalize, Clahe, TanTriggs, GaussianBlur, NonLocalMeans, SubtractMean,
                            Standardize, MinMax, LbpImage>;
using Descriptor = std::variant<Pixels, Lbp, Hog>;

namespace detail {

inline void check_step(const LbpImage& step) { check_step(step.lbp); }

inline Index descriptor_length(Pixels /*step*/, Size image) { return image.area(); }

template <class Step>
void check_filter([[maybe_unused]] const Step& step, [[maybe_unused]] Size image) {
  if constexpr (std::same_as<Step, Clahe>)
    check_step(step, image);
  else if constexpr (!std::is_empty_v<Step>)
    check_step(step);
}

struct Filtering {
  Plane plane;
  bool has_gray_levels = true;  ///< Whether the values are still on the scale of 0..255.

  void operator()(Equalize /*step*/) { set_levels(equalize(levels())); }
  void operator()(const Clahe& step) { set_levels(clahe(levels(), step)); }
  void operator()(const GaussianBlur& step) { plane = gaussian_blur(plane, step); }
  void operator()(const NonLocalMeans& step) { plane = non_local_means(plane, step); }
  void operator()(const TanTriggs& step) { set_values(tan_triggs(plane, step)); }
  void operator()(SubtractMean /*step*/) { set_values(subtract_mean(plane)); }
  void operator()(Standardize /*step*/) { set_values(standardize(plane)); }
  void operator()(MinMax /*step*/) { set_values(min_max(plane)); }
  void operator()(const LbpImage& step) { set_values(lbp_codes(plane, step.lbp).cast<float>()); }

  Image levels() const { return has_gray_levels ? to_image(plane) : to_image_stretched(plane); }

  void set_levels(const Image& image) { *this = {to_plane(image), true}; }
  void set_values(Plane values) { *this = {std::move(values), false}; }
};

struct Describing {
  const Plane& plane;

  Matrix<float> operator()(Pixels /*step*/) const { return plane; }
  Matrix<float> operator()(const Hog& step) const { return hog(plane, step); }
  /// Square roots, so that Euclidean and cosine distances suit the histograms (Hellinger).
  Matrix<float> operator()(const Lbp& step) const {
    return lbp_histograms(plane, step).cwiseSqrt();
  }
};

template <class Step, class Visit>
void for_each_field(Step& step, const Visit& visit) {
  if constexpr (!std::is_empty_v<Step>) {
    std::apply([&](auto&... field) { (visit(field), ...); }, step.fields());
  }
}

/// Each step as its position in the variant, and then its fields.
template <class AnyStep>
std::vector<std::vector<double>> steps_to_numbers(std::vector<AnyStep> steps) {
  std::vector<std::vector<double>> lists;
  for (AnyStep& any : steps) {
    std::vector<double> numbers{static_cast<double>(any.index())};
    const auto put = [&](auto field) { numbers.push_back(static_cast<double>(field)); };
    std::visit([&](auto& step) { for_each_field(step, put); }, any);
    lists.push_back(std::move(numbers));
  }
  return lists;
}

template <class AnyStep, std::size_t Position = 0>
AnyStep step_at(double position) {
  if constexpr (Position + 1 < std::variant_size_v<AnyStep>) {
    if (position != Position) return step_at<AnyStep, Position + 1>(position);
  }
  Archive::expect(position == Position, "a step of the front end is unknown");
  return AnyStep(std::in_place_index<Position>);
}

template <class AnyStep>
std::vector<AnyStep> steps_from_numbers(const std::vector<std::vector<double>>& lists) {
  std::vector<AnyStep> steps;
  for (const std::vector<double>& numbers : lists) {
    std::size_t used = 0;
    const auto next = [&] {
      Archive::expect(used < numbers.size() && std::abs(numbers[used]) < 1e9,
                      "a step of the front end is damaged");
      return numbers[used++];
    };
    const auto get = [&]<class Field>(Field& field) { field = static_cast<Field>(next()); };
    steps.push_back(step_at<AnyStep>(next()));
    std::visit([&](auto& step) { for_each_field(step, get); }, steps.back());
  }
  return steps;
}

}  // namespace detail
}  // namespace faceml
