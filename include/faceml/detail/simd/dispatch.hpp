/// Chooses the vector instructions at run time, so that users need no -march flag.
///
/// Two ways to use them: `vectorized(lambda)` for loops that the compiler vectorises itself, and
/// kernels written on `Vec` (see for_each_isa.inc), called as `FACEML_DISPATCH(kernel<T>)(...)`.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include <faceml/core/matrix.hpp>

#if defined(__GNUC__) && !defined(FACEML_NO_VECTOR_EXTENSIONS)
#define FACEML_VECTOR_EXTENSIONS
#define FACEML_UNROLL _Pragma("GCC unroll 16")
#define FACEML_KEEP_ROLLED _Pragma("GCC unroll 1")
#define FACEML_INLINE FACEML_TARGET __attribute__((always_inline)) inline
#else
#define FACEML_UNROLL
#define FACEML_KEEP_ROLLED
#define FACEML_INLINE inline
#endif

#if defined(FACEML_VECTOR_EXTENSIONS) && defined(__x86_64__)
#define FACEML_X86_DISPATCH
#define FACEML_AVX2 __attribute__((target("avx2,fma")))
#define FACEML_AVX512 __attribute__((target("avx512f,avx512dq,avx512bw,avx512vl,avx2,fma")))
#define FACEML_DISPATCH(...)                                                \
  ::faceml::detail::for_active_isa(::faceml::detail::baseline::__VA_ARGS__, \
                                   ::faceml::detail::avx2::__VA_ARGS__,     \
                                   ::faceml::detail::avx512::__VA_ARGS__)
#else
#define FACEML_DISPATCH(...) ::faceml::detail::baseline::__VA_ARGS__
#endif

namespace faceml::detail {

enum class Isa { baseline, avx2, avx512 };

inline Isa widest_isa() {
#ifdef FACEML_X86_DISPATCH
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return Isa::baseline;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

/// The widest that the processor has, unless FACEML_SIMD=avx2 or =baseline caps it.
inline Isa active_isa() {
  static const Isa chosen = [] {
    const char* setting = std::getenv("FACEML_SIMD");
    const std::string_view cap = setting != nullptr ? setting : "";
    if (cap == "baseline") return Isa::baseline;
    return std::min(widest_isa(), cap == "avx2" ? Isa::avx2 : Isa::avx512);
  }();
  return chosen;
}

template <class Value>
Value for_active_isa(Value for_baseline, Value for_avx2, Value for_avx512) {
  const Isa isa = active_isa();
  if (isa == Isa::avx512) return for_avx512;
  return isa == Isa::avx2 ? for_avx2 : for_baseline;
}

}  // namespace faceml::detail

#define FACEML_KERNELS <faceml/detail/simd/vec.inc>
#include <faceml/detail/simd/for_each_isa.inc>

namespace faceml::detail {

/// Runs `loops`, compiled for the active instruction set. Keep them to plain arithmetic on local
/// pointers: all that they call is inlined.
template <class Loops>
void vectorized(const Loops& loops) {
  FACEML_DISPATCH(run_inlined<Loops>)(loops);
}

}  // namespace faceml::detail
