#include <faceml/io/box_list.hpp>

#include "support/target.hpp"

void fuzz(std::string_view bytes) {
  const auto file = fuzzing::file_of(bytes);
  fuzzing::attempt([&] { faceml::read_csv_table<float>(file); });
  fuzzing::attempt([&] { faceml::read_csv_table<double>(file, {';', ',', true}); });
  fuzzing::attempt([&] { faceml::read_box_csv(file); });
  faceml::read_image_csv(file);
}
