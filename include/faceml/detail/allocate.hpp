/// Large results, without a page fault for every 4 KB of them.
#pragma once

#include <cstdint>

#include <faceml/core/matrix.hpp>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace faceml::detail {

/// An uninitialised matrix, on huge pages where Linux gives them on request. Touching fresh small
/// pages can take longer than the product that fills them.
template <class T>
Matrix<T> allocate(Index rows, Index columns) {
  Matrix<T> matrix(rows, columns);
#ifdef MADV_HUGEPAGE
  constexpr std::uintptr_t huge_page = 1 << 21;
  auto* start = reinterpret_cast<char*>(matrix.data());
  const std::uintptr_t bytes = matrix.size() * sizeof(T);
  const std::uintptr_t skip = (0 - reinterpret_cast<std::uintptr_t>(start)) % huge_page;
  if (bytes >= 2 * huge_page) {
    ::madvise(start + skip, (bytes - skip) / huge_page * huge_page, MADV_HUGEPAGE);
  }
#endif
  return matrix;
}

}  // namespace faceml::detail
