/// Made-up people, and an outside detector and embedder that work on them.
#pragma once

#include <string>
#include <vector>

#include <faceml/image/front_end.hpp>
#include <faceml/io/image_set.hpp>

#include "support/images.hpp"

namespace faceml::test {

/// A smooth random pattern for each person, with fresh noise in each shot. No pixel is black.
inline Image portrait(int person, int shot) {
  Image image = resize(noise_image({10, 10}, person), {48, 48}, Resampling::bilinear);
  Random random(person, shot + 1);
  for (auto& pixel : image)
    pixel = static_cast<std::uint8_t>(1 + pixel * 0.9 + double(random.below(6)));
  return image;
}

inline ImageSet portraits(int people, int shots) {
  ImageSet set;
  set.labels.resize(people * shots);
  for (int person = 0; person < people; ++person) {
    set.names.push_back("person " + std::to_string(person));
    set.labels.segment(person * shots, shots).setConstant(person);
    for (int shot = 0; shot < shots; ++shot) set.images.push_back(portrait(person, shot));
  }
  return set;
}

/// Takes each square that is not black for a face.
struct SquareDetector {
  std::string fingerprint() const { return "squares"; }

  std::vector<Face> detect(ColorView photo) const {
    const Image image = pad(to_gray(photo), 1, Border::black);
    std::vector<Face> faces;
    for (Index y = 0; y < photo.height(); ++y) {
      for (Index x = 0; x < photo.width(); ++x) {
        if (image(y + 1, x + 1) == 0 || image(y, x + 1) != 0 || image(y + 1, x) != 0) continue;
        Index side = 0;
        while (image(y + 1, x + 1 + side) != 0) ++side;
        faces.push_back({{x, y, side, side}});
      }
    }
    return faces;
  }
};

struct ThumbnailNetwork {
  std::string weights;

  std::string fingerprint() const { return weights; }
  Index dimensions() const { return 144; }
  bool is_trained() const { return true; }
  ColorImage cut(ColorView photo, const Face& face) const {
    return resize(crop(photo, face.box), {12, 12});
  }
  Matrix<float> embed(const std::vector<ColorImage>& faces) const {
    return FrontEnd({.size = {12, 12}, .filters = {Standardize{}}}).embed(faces);
  }
};

inline Image scene_of(const std::vector<Image>& faces) {
  Image scene(400, 120);
  for (Index i = 0; i < std::ssize(faces); ++i) paste(faces[i], scene, 5 + 110 * i, 9);
  return scene;
}

}  // namespace faceml::test
