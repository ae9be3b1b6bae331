/// What the fuzz targets share. A reader may throw `faceml::Error`; any other exception, a
/// sanitizer's report, a large allocation or a long wait is a fault.
#pragma once

#include <filesystem>
#include <string_view>

#include <faceml/core/error.hpp>

/// Each target defines this.
void fuzz(std::string_view bytes);

namespace fuzzing {

/// A file in memory that holds the bytes until the next call.
std::filesystem::path file_of(std::string_view bytes);

template <class Read>
void attempt(const Read& read) {
  try {
    read();
  } catch (const faceml::Error&) {
    return;
  }
}

}  // namespace fuzzing
