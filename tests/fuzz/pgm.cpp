// The image decoders that are our own: PGM, PPM and BMP.
#include <faceml/io/image_file.hpp>

#include "support/target.hpp"

void fuzz(std::string_view bytes) {
  if (!faceml::detail::is_pnm(bytes) && !faceml::detail::is_bmp(bytes)) return;
  faceml::decode_image(bytes);
  faceml::decode_color_image(bytes);
}
