#include <faceml/face/recognizer.hpp>
#include <faceml/io/cascade_file.hpp>

#include "row.hpp"

namespace {

using namespace faceml;
using peers::Inputs;

// Training includes calibrating the threshold, which OpenCV does not do.
void lbph(const Inputs& inputs) {
  const Matrix<float> pixels = 255 * inputs.read("orl");
  const Labels people = inputs.read<int>("orl_people");
  std::vector<Image> images[2];
  std::vector<std::string> names[2];
  for (Index i = 0; i < pixels.rows(); ++i) {
    images[i % 2].push_back(unflatten(pixels.row(i), {92, 112}));
    names[i % 2].push_back(std::to_string(people[i]));
  }
  peers::measure([&] {
    const auto model = fit_recognizer(images[0], names[0], {.method = RecognitionMethod::lbph});
    auto truth = names[1].begin();
    int right = 0;
    for (const Identity& found : model.identify_each(images[1])) {
      right += found.candidates[0].name == *truth++ ? 1 : 0;
    }
    return right;
  });
}

// One image after another, as OpenCV gets them, so the threads share each image.
void haar(const Inputs& inputs) {
  const auto pixels = inputs.read<std::uint8_t>("lfw200");
  const HaarDetector detector(read_cascade(find_cascade()));
  peers::measure([&] {
    Index sum = 0;
    for (Index i = 0; i < pixels.rows(); ++i) {
      for (const Face& face : detector.detect(ImageView(&pixels(i, 0), 160, 176))) {
        sum += face.box.right() + face.box.bottom();
      }
    }
    return sum;
  });
}

}  // namespace

int main(int argc, char** argv) {
  return peers::run_row(argc, argv, {{"lbph", lbph}, {"haar", haar}});
}
