/// Transformers that end in a learner, as one learner: cross-validation then refits every step
/// inside each fold, and one file holds them all.
///
///     const auto steps = faceml::chain(faceml::PcaOptions{.variance = 0.9}, faceml::SvmOptions{});
///     const auto model = faceml::fit(steps, train, train_labels);
///     const faceml::Labels found = model.predict(test);
#pragma once

#include <string>
#include <utility>

#include <faceml/core/archive.hpp>
#include <faceml/core/concepts.hpp>

namespace faceml {

/// A longer chain has another as its `rest`.
template <class First, class Rest>
struct ChainOptions {
  First first = {};
  Rest rest = {};
};

template <class First, class Second, class... More>
auto chain(First first, Second second, More... more) {
  if constexpr (sizeof...(More) == 0)
    return ChainOptions<First, Second>{std::move(first), std::move(second)};
  else
    return chain(std::move(first), chain(std::move(second), std::move(more)...));
}

/// Offers the calls that its last step has.
template <Transformer First, class Rest>
class Chain {
  using Rows = const Matrix<ScalarOf<First>>&;

 public:
  using Scalar = ScalarOf<First>;

  Chain(First first, Rest rest) : first_(std::move(first)), rest_(std::move(rest)) {}

  const First& first() const { return first_; }
  const Rest& rest() const { return rest_; }

  const Labels& classes() const requires Classifier<Rest> { return rest_.classes(); }

  template <Dense X>
  requires requires(const Rest& last, Rows rows) { last.predict(rows); }
  auto predict(const X& x) const { return rest_.predict(first_.transform(x)); }

  template <Dense X>
  requires Classifier<Rest> Matrix<Scalar> scores(const X& x)
  const { return rest_.scores(first_.transform(x)); }

  template <Dense X>
  requires Probabilistic<Rest> Matrix<Scalar> predict_proba(const X& x)
  const { return rest_.predict_proba(first_.transform(x)); }

  template <Dense X>
  requires Transformer<Rest> Matrix<Scalar> transform(const X& x)
  const { return rest_.transform(first_.transform(x)); }

  /// The density of the transformed rows.
  template <Dense X>
  requires Density<Rest> Vector<Scalar> log_density(const X& x)
  const { return rest_.log_density(first_.transform(x)); }

  static std::string kind() { return First::kind() + "+" + Rest::kind(); }

  void store(Archive& archive) const {
    archive.put("first", first_);
    archive.put("rest", rest_);
  }

  static Chain restore(const Archive& archive) {
    return {archive.get<First>("first"), archive.get<Rest>("rest")};
  }

 private:
  First first_;
  Rest rest_;
};

namespace detail {

template <class Options, class X, class... Given>
concept Fits = requires(const Options& options, const X& x, const Given&... given) {
  fit(options, x, given...);
};

/// Passes the labels or targets only to a step that needs them, as LDA does.
template <class Options, class X, class... Given>
requires Fits<Options, X>
auto fit_step(const Options& options, const X& x, const Given&... /*given*/) {
  return fit(options, x);
}

template <class Options, class X, class Y, class... More>
requires(!Fits<Options, X> && Fits<Options, X, Y>) auto fit_step(const Options& options, const X& x,
                                                                 const Y& y,
                                                                 const More&... /*weights*/) {
  return fit(options, x, y);
}

}  // namespace detail

/// `given` is what the last step takes: nothing, labels or targets, and perhaps weights.
template <class First, class Rest, Dense X, class... Given>
requires detail::Fits<Rest, Matrix<ScalarOf<X>>, Given...>
auto fit(const ChainOptions<First, Rest>& options, const X& x, const Given&... given) {
  auto first = detail::fit_step(options.first, x, given...);
  auto rest = fit(options.rest, first.transform(x), given...);
  return Chain<decltype(first), decltype(rest)>(std::move(first), std::move(rest));
}

}  // namespace faceml
