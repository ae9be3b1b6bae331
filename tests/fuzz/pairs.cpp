#include <faceml/io/image_index.hpp>

#include "support/target.hpp"

void fuzz(std::string_view bytes) {
  faceml::read_lfw_pairs(fuzzing::file_of(bytes), FACEML_TEST_CASES "/../fuzz/seeds/people");
}
