/// Synthetic inputs for the micro-benchmarks.
#pragma once

#include <benchmark/benchmark.h>

#include <faceml/core/random.hpp>

namespace bench {

inline constexpr int classes = 40;

inline faceml::Labels labels(faceml::Index rows) {
  return faceml::Labels::NullaryExpr(rows, [](faceml::Index i) { return int(i % classes); });
}

/// Rows around a centre per label, with variance that falls from column to column as that of
/// face features does.
template <class T>
faceml::Matrix<T> rows(faceml::Index count, faceml::Index columns, faceml::Seed seed = 1) {
  const auto centers = faceml::Random(0).normal<T>(classes, columns);
  auto x = faceml::Random(seed).normal<T>(count, columns);
  for (faceml::Index i = 0; i < count; ++i) x.row(i) += centers.row(i % classes);
  x *= faceml::Vector<T>::LinSpaced(columns, 1, T(columns)).cwiseSqrt().cwiseInverse().asDiagonal();
  return x;
}

/// Wall-clock milliseconds, since the work is threaded. Use as `BENCHMARK(f)->Apply(bench::wall)`.
inline void wall(benchmark::internal::Benchmark* registered) {
  registered->UseRealTime()->Unit(benchmark::kMillisecond);
}

template <class Job>
void repeat(benchmark::State& state, const Job& job) {
  for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(job());
}

}  // namespace bench
