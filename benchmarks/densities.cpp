#include <faceml/factor_analyzer.hpp>
#include <faceml/gmm.hpp>
#include <faceml/tmixture.hpp>

#include "inputs.hpp"

namespace {

using namespace faceml;

// Twenty rounds from one start, so that the two mixtures' times compare.
template <class Options>
void mixture_rounds(benchmark::State& state) {
  const auto x = bench::rows<double>(state.range(0), state.range(1));
  const Options options{.components = 3, .restarts = 1, .max_iterations = 20, .tolerance = 0};
  bench::repeat(state, [&] { return fit(options, x); });
  state.counters["rounds"] = double(fit(options, x).iterations());
}
BENCHMARK(mixture_rounds<GmmOptions>)->Apply(bench::wall)->Args({7000, 361})->Args({50000, 16});
BENCHMARK(mixture_rounds<TMixtureOptions>)
    ->Apply(bench::wall)
    ->Args({7000, 361})
    ->Args({50000, 16});

template <class Options>
void single_density(benchmark::State& state) {
  const auto x = bench::rows<double>(7000, 361);
  bench::repeat(state, [&] { return fit(Options{}, x); });
}
BENCHMARK(single_density<GaussianOptions>)->Apply(bench::wall);
BENCHMARK(single_density<StudentTOptions>)->Apply(bench::wall);

void factor_analyzer(benchmark::State& state) {
  const auto x = bench::rows<double>(state.range(0), state.range(1));
  bench::repeat(state, [&] { return fit_factor_analyzer(x, {.factors = 20}); });
}
BENCHMARK(factor_analyzer)->Apply(bench::wall)->Args({7000, 361})->Args({400, 10304});

void factor_mixture(benchmark::State& state) {
  const auto x = bench::rows<double>(7000, 361);
  bench::repeat(state, [&] {
    return fit_factor_mixture(x, {.components = 3, .factors = 5, .max_iterations = 20});
  });
}
BENCHMARK(factor_mixture)->Apply(bench::wall);

}  // namespace
