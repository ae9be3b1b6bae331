/// A .npy file as a source of batches, mapped into memory and never loaded whole.
///
/// Rows that are stored as T are read in place, and others are converted a batch at a time. The
/// file may be replaced while it is mapped, but not cut short.
///
///     const auto rows = faceml::npy_source<float>("faces.npy");
///     const auto pca = faceml::fit_pca(rows, {.components = 64});
#pragma once

#include <cstring>
#include <filesystem>
#include <memory>

#include <sys/mman.h>

#include <faceml/io/npy.hpp>
#include <faceml/stream/source.hpp>

namespace faceml {

namespace detail {

class MappedFile {
 public:
  MappedFile(std::string_view function, const std::filesystem::path& path)
      : size_(std::filesystem::file_size(path)) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) start_ = ::mmap(nullptr, size_, PROT_READ, MAP_SHARED, descriptor, 0);
    const std::string cause = last_system_error();
    ::close(descriptor);
    require(start_ != MAP_FAILED, function, "cannot map ", path, ": ", cause);
  }

  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { ::munmap(start_, size_); }

  const char* end() const { return static_cast<const char*>(start_) + size_; }

 private:
  std::size_t size_;
  void* start_ = MAP_FAILED;
};

/// Reads mapped bytes as `InputFile` reads a file's.
struct MappedReader {
  const std::filesystem::path& path;
  const char* next;

  void read_into(void* target, std::size_t size) {
    std::memcpy(target, std::exchange(next, next + size), size);
  }

  template <class... Parts>
  void expect(bool condition, const Parts&... parts) const {
    require(condition, "npy_source", path, " ", parts...);
  }
};

}  // namespace detail

/// Takes what `read_npy` takes, but for Fortran order. See `Source::of_ranges` for `batch_rows`.
template <Real T>
Source<T> npy_source(const std::filesystem::path& path, Index batch_rows = 0) {
  detail::InputFile file("npy_source", path);
  const detail::NpyHeader header = detail::read_npy_header(file);
  file.expect(!header.fortran_order || header.columns == 1,
              "is stored column by column; save numpy.ascontiguousarray of it");
  file.expect(header.columns > 0, "has no columns");
  const auto mapped = std::make_shared<const detail::MappedFile>("npy_source", path);
  const char* values = mapped->end() - file.remaining();
  const Index row_bytes = header.columns * (header.type[1] - '0');
  const bool is_in_place = header.type == detail::concat('f', sizeof(T)) && !header.swap_bytes &&
                           reinterpret_cast<std::uintptr_t>(values) % sizeof(T) == 0;
  const auto read = [=, kept = mapped](Index first, Index count) {
    detail::MappedReader reader{path, values + first * row_bytes};
    if (is_in_place) {
      return Batch<T>::borrowing({reinterpret_cast<const T*>(reader.next), count, header.columns,
                                  Eigen::OuterStride<>(header.columns)});
    }
    Matrix<T> rows(count, header.columns);
    detail::read_values(reader, header, rows);
    return Batch<T>(std::move(rows));
  };
  return Source<T>::of_ranges(header.rows, header.columns, read, batch_rows);
}

}  // namespace faceml
