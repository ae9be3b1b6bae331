#include <faceml/io/cascade_file.hpp>

#include "support/target.hpp"

void fuzz(std::string_view bytes) {
  const faceml::HaarDetector detector(faceml::read_cascade(fuzzing::file_of(bytes)), {1.5, 1});
  const faceml::Size window = detector.cascade().window;
  faceml::Image photo(faceml::Size{2 * window.width + 1, 2 * window.height + 1});
  unsigned value = 0;
  for (auto& pixel : photo) pixel = static_cast<std::uint8_t>((value = value * 69069 + 1) >> 24);
  detector.detect(photo);
}
