#include <faceml/io/npy_source.hpp>

#include "support/target.hpp"

void fuzz(std::string_view bytes) {
  const auto file = fuzzing::file_of(bytes);
  fuzzing::attempt([&] { faceml::read_npy<float>(file); });
  fuzzing::attempt([&] { faceml::read_npy<int>(file); });
  faceml::npy_source<double>(file).collect();
}
