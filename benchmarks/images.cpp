#include <faceml/face/recognizer.hpp>
#include <faceml/io/cascade_file.hpp>

#include "inputs.hpp"

namespace {

using namespace faceml;

/// Smooth enough for the detector's first stages to pass about as many windows as in a photo.
Image picture(Size size, Seed seed = 0) {
  const Plane coarse = Random(seed).normal<float>(size.height / 8, size.width / 8);
  return resize(to_image_stretched(coarse), size, Resampling::bilinear);
}

void resize_photo(benchmark::State& state) {
  const Image photo = picture({4000, 3000});
  bench::repeat(state, [&] { return resize(photo, {640, 480}); });
}
BENCHMARK(resize_photo)->Apply(bench::wall);

void front_end(benchmark::State& state, const FrontEndOptions& options) {
  const std::vector<Image> faces(100, picture({64, 64}));
  const FrontEnd front(options);
  bench::repeat(state, [&] { return front.transform(faces); });
}
BENCHMARK_CAPTURE(front_end, clahe, {.filters = {Clahe{}}})->Apply(bench::wall);
BENCHMARK_CAPTURE(front_end, tan_triggs, {.filters = {TanTriggs{}}})->Apply(bench::wall);
BENCHMARK_CAPTURE(front_end, non_local_means, {.filters = {NonLocalMeans{}}})->Apply(bench::wall);
BENCHMARK_CAPTURE(front_end, lbp, {.descriptors = {Lbp{}}})->Apply(bench::wall);
BENCHMARK_CAPTURE(front_end, hog, {.descriptors = {Hog{}}})->Apply(bench::wall);

void haar(benchmark::State& state) {
  const Image photo = picture({state.range(0), state.range(1)});
  const HaarDetector detector = frontal_face_detector();
  bench::repeat(state, [&] { return detector.detect(photo); });
}
BENCHMARK(haar)->Apply(bench::wall)->Args({640, 480})->Args({4000, 3000});

struct People {
  std::vector<Image> images;
  Labels labels = bench::labels(400);
  std::vector<std::string> names;

  People() {
    for (Index i = 0; i < labels.size(); ++i) images.push_back(picture({92, 112}, i));
    for (int i = 0; i < bench::classes; ++i) names.push_back(std::to_string(i));
  }
};

void recognizer_fit(benchmark::State& state) {
  const People people;
  bench::repeat(state, [&] { return fit_recognizer(people); });
}
BENCHMARK(recognizer_fit)->Apply(bench::wall);

void recognizer_identify(benchmark::State& state) {
  const People people;
  const Recognizer model = fit_recognizer(people);
  bench::repeat(state, [&] { return model.identify(people.images[0]); });
}
BENCHMARK(recognizer_identify)->Apply(bench::wall);

}  // namespace
