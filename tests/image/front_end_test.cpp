// The front end, and each step that it can chain.
#include <numbers>

#include <faceml/image/embedder.hpp>

#include "support/images.hpp"

using namespace faceml;
using namespace faceml::test;

namespace {

const Image& input() {
  static const Image image = to_image(stored_plane("input"));
  return image;
}

double gap_to(const std::string& name, PlaneInput actual) {
  return largest_gap(actual.take("test"), stored_plane(name));
}

Image row_of(std::initializer_list<std::uint8_t> values) {
  return to_gray(ImageView(values.begin(), std::ssize(values), 1));
}

const FrontEndOptions every_step{
    .size = {24, 20},
    .region = {-0.1, 0.1, 0.9, 0.8},
    .filters = {NonLocalMeans{20, 3, 5}, GaussianBlur{0.7}, Clahe{3, {2, 3}}, SubtractMean{},
                Equalize{}, TanTriggs{0.3, 0.5, 3, 0.2, 5}, Standardize{}, MinMax{}, LbpImage{}},
    .descriptors = {Pixels{}, Lbp{2, 6, 6, LbpShape::circle, false}, Hog{4, 6, 3, true}},
    .mirror = true,
    .landmarks = {{6, 7}, {17, 7}}};

}  // namespace

TEST_CASE("views honour stride and channel order, and grey is BT.601") {
  const std::uint8_t bytes[] = {255, 0, 0, 0, 0, 255, 9, 9, 0, 255, 0, 7, 7, 7, 9, 9};
  CHECK(to_gray({bytes, 2, 1, ChannelOrder::rgb}) == row_of({76, 29}));
  CHECK(to_gray({bytes, 2, 1, ChannelOrder::bgr}) == row_of({29, 76}));
  CHECK(to_gray({bytes + 8, 2, 1, ChannelOrder::bgra})(0, 0) == 150);
  CHECK(ColorView(bytes, 2, 2, ChannelOrder::rgb, 8)(1, 1) == Rgb{7, 7, 7});
  CHECK(ImageView(bytes + 8, 3, 2, -8)(1, 0) == 255);
  CHECK(to_gray(to_color(input())) == input());
  CHECK_ERROR("stride is 5", ColorView(bytes, 2, 2, ChannelOrder::rgb, 5));
  CHECK_ERROR("limit", Image(100000, 100000));
  CHECK_ERROR("negative", Image(-1, 4));
}

TEST_CASE("flatten and unflatten are inverses") {
  CHECK(unflatten(flatten<double>({input(), input()}).row(1), input().size()) == input());
  const Eigen::Vector3f values(-4, 1.5F, 300);
  CHECK(unflatten(values, {3, 1}) == row_of({0, 2, 255}));
  CHECK(unflatten_stretched(values, {3, 1}) == row_of({0, 5, 255}));
  CHECK_ERROR("needs a row of 4", unflatten(values, {2, 2}));
  CHECK_ERROR("image 1 is 2 x 2", flatten<float>(std::vector{input(), Image(2, 2)}));
}

TEST_CASE("resizing agrees with OpenCV, in grey and colour") {
  CHECK(gap_to("area", resize(input(), {17, 12})) == 0);
  CHECK(gap_to("bilinear", resize(input(), {70, 20}, Resampling::bilinear)) <= 1.001);
  CHECK(resize(row_of({0, 90, 180}), {2, 1}) == row_of({30, 150}));
  CHECK(resize(to_color(input()), {9, 50}) == to_color(resize(input(), {9, 50})));
  CHECK_ERROR("is empty", resize(input(), {0, 3}));
}

TEST_CASE("crop, pad and mirror") {
  const Image row = row_of({1, 2, 3});
  CHECK(crop(row, {-2, 0, 7, 1}) == row_of({1, 1, 1, 2, 3, 3, 3}));
  CHECK(crop(row, {-2, 0, 8, 1}, Border::reflect) == row_of({3, 2, 1, 2, 3, 2, 1, 2}));
  CHECK(crop(row, {2, 0, 2, 1}, Border::black) == row_of({3, 0}));
  CHECK(mirror(to_color(row)) == to_color(row_of({3, 2, 1})));
  CHECK(crop(pad(input(), 5), {5, 5, 45, 37}) == input());
  CHECK_ERROR("outside", crop(row, {3, 0, 1, 1}));
  CHECK(overlap({0, 0, 2, 2}, {1, 0, 2, 2}) == near(1.0 / 3, 1e-12));
}

TEST_CASE("alignment agrees with scikit-image, and does not alias") {
  const std::vector<Point> from{{10, 12}, {33, 15}, {20, 30}};
  CHECK(gap_to("aligned", align(input(), from, {{8, 8}, {26, 7}, {18, 22}}, {36, 32})) <= 0.501);
  const Similarity truth{std::polar(2.5, 0.7), {3, -8}};
  const Similarity found = fit_similarity(from, {truth(from[0]), truth(from[1]), truth(from[2])});
  CHECK(std::abs(found.factor - truth.factor) + std::abs(found.shift - truth.shift) < 1e-12);
  const Image noise = noise_image({64, 64}, 1);
  CHECK(warp(noise, {0.25, {-0.375, -0.375}}, {16, 16}) == resize(noise, {16, 16}));
  CHECK_ERROR("coincide", fit_similarity({{1, 1}, {1, 1}}, {{0, 0}, {1, 0}}));
}

TEST_CASE("filters agree with OpenCV and SciPy") {
  CHECK(gap_to("equalize", equalize(input())) == 0);
  CHECK(gap_to("clahe", clahe(input(), {8, {4, 3}})) <= 1.001);
  CHECK(gap_to("clahe_even", clahe(crop(input(), {0, 0, 44, 36}), {2, {2, 2}})) <= 1.001);
  CHECK(gap_to("blur", gaussian_blur(input(), {1.7})) < 1e-3);
  CHECK(gap_to("tan_triggs", tan_triggs(input())) < 1e-3);
  CHECK(gap_to("non_local_means", non_local_means(input(), {15})) <= 1);
}

TEST_CASE("normalising gives the stated moments") {
  const Plane scores = standardize(input());
  CHECK(std::abs(scores.mean()) < 1e-5);
  CHECK(scores.squaredNorm() == near(45 * 37, 1e-5));
  CHECK(identical(subtract_mean(row_of({1, 2, 6})), Eigen::RowVector3f(-2, -1, 3)));
  CHECK(identical(min_max(row_of({2, 3, 6})), Eigen::RowVector3f(0, 0.25, 1)));
}

TEST_CASE("flat images and flat histograms") {
  Image ramp(16, 16);
  for (int i = 0; i < 256; ++i) ramp.begin()[i] = static_cast<std::uint8_t>(i);
  CHECK(equalize(ramp) == ramp);
  const Image flat(16, 16, 77);
  CHECK(equalize(flat) == flat);
  for (const Plane& result : {standardize(flat), min_max(flat), tan_triggs(flat), hog(flat)}) {
    CHECK(result.isZero(0));
  }
  for (int level = 0; level < 256; ++level) {
    const Plane plane = Plane::Constant(7, 7, static_cast<float>(level) / 255);
    CHECK(lbp_codes(plane, {.shape = LbpShape::circle, .uniform = false}).minCoeff() == 255);
  }
  CHECK(FrontEnd(every_step).transform(flat).allFinite());
}

TEST_CASE("HOG agrees with scikit-image") {
  CHECK(gap_to("hog", hog(input())) < 1e-5);
  CHECK(gap_to("hog_fine", hog(input(), {.cell = 6, .bins = 7, .block = 3})) < 1e-5);
  CHECK_ERROR("use a smaller cell", hog(input(), {.cell = 19}));
}

TEST_CASE("HOG bins every angle, and 180 degrees is 0") {
  const auto inner_cell = [](double degrees) -> Plane {
    const double angle = degrees * std::numbers::pi / 180;
    const Plane ramp = Plane::NullaryExpr(32, 32, [&](Index y, Index x) {
      return static_cast<float>(double(x) * std::cos(angle) + double(y) * std::sin(angle) + 50);
    });
    return hog(ramp, {.bins = 8, .block = 1}).row(5);
  };
  CHECK(inner_cell(178)(7) == near(1, 1e-4));
  CHECK(inner_cell(180)(0) == near(1, 1e-4));
  CHECK(inner_cell(-80)(4) == near(1, 1e-4));
}

TEST_CASE("circular LBP agrees with scikit-image") {
  const auto differing = [](const std::string& name, const Lbp& options) {
    return (lbp_codes(input(), options).cast<float>().array() != stored_plane(name).array())
        .count();
  };
  // scikit-image leaves exact ties to rounding: up to 1 in 200 of the 1,665 pixels.
  CHECK(differing("lbp_8_1", {1, 8, 8, LbpShape::circle, false}) <= 8);
  CHECK(differing("lbp_8_2_uniform", {2, 8, 8, LbpShape::circle, true}) <= 8);
  CHECK(differing("lbp_16_3_uniform", {3, 8, 16, LbpShape::circle, true}) <= 8);
}

TEST_CASE("square LBP follows its definition, and histograms count its codes") {
  const Image image = noise_image({21, 13}, 2);
  const Image framed = pad(image, 2);
  const Lbp options{.radius = 2, .cell = 6, .uniform = false};
  const int around[8][2] = {{0, 2}, {-2, 2}, {-2, 0}, {-2, -2}, {0, -2}, {2, -2}, {2, 0}, {2, 2}};
  Matrix<int> expected = Matrix<int>::Zero(13, 21);
  for (int i = 0; i < 13 * 21 * 8; ++i) {
    const int y = i / 8 / 21;
    const int x = i / 8 % 21;
    const auto [dy, dx] = around[i % 8];
    if (framed(y + 2 + dy, x + 2 + dx) >= image(y, x)) expected(y, x) |= 1 << i % 8;
  }
  CHECK(identical(lbp_codes(image, options), expected));

  const Matrix<float> histograms = lbp_histograms(image, options);
  REQUIRE(histograms.rows() == 6);
  for (int code = 0; code < 256; ++code) {
    const auto count = (expected.bottomRightCorner(7, 7).array() == code).count();
    CHECK(std::lround(49 * histograms(5, code)) == count);
  }
  CHECK(lbp_bins({}) == 59);
}

TEST_CASE("a front end is its steps in a row") {
  const FrontEnd front({.size = {24, 32}, .filters = {TanTriggs{}}, .descriptors = {Lbp{}, Hog{}}});
  const Plane lit = tan_triggs(resize(input(), {24, 32}));
  const Plane x = front.transform(input());
  REQUIRE(front.dimensions() == 12 * 59 + 6 * 36);
  const auto part = [](const Plane& values) -> Plane {
    return values.reshaped<Eigen::RowMajor>().transpose().normalized() / std::sqrt(2.0F);
  };
  CHECK(relative_error(x.leftCols(12 * 59), part(lbp_histograms(lit).cwiseSqrt())) < 1e-5);
  CHECK(relative_error(x.rightCols(6 * 36), part(hog(lit))) < 1e-5);
  CHECK(identical(FrontEnd({.size = {45, 37}}).transform(input()), flatten<float>(input())));

  const FrontEnd even({.descriptors = {Hog{}}, .mirror = true});
  CHECK(relative_error(even.transform(mirror(input())), even.transform(input())) < 1e-6);
}

TEST_CASE("a front end gives one result by every route, and survives an archive") {
  const FrontEnd front(every_step);
  const std::vector<Image> images{input(), noise_image({30, 50}, 3), noise_image({9, 9}, 4)};
  const Plane x = with_threads(1, [&] { return front.transform(images); });
  CHECK(identical(with_threads(3, [&] { return front.transform(images); }), x));
  CHECK(identical(front.transform(to_color(images[1])), x.row(1)));

  Archive archive;
  Embedder(front).store(archive);
  const Embedder restored = Embedder::restore(archive);
  CHECK(identical(restored.embed({restored.cut(input(), {whole(input().size())})}), x.row(0)));
  const Face marked{{0, 0, 5, 5}, 1, {{16, 17}, {27, 17}}};
  CHECK(to_gray(restored.cut(input(), marked)) == crop(input(), {10, 10, 24, 20}));
}

TEST_CASE("bad options and pixels are refused by name") {
  CHECK_ERROR("radius is 0", FrontEnd({.descriptors = {Lbp{.radius = 0}}}));
  CHECK_ERROR("must be odd", FrontEnd({.filters = {NonLocalMeans{.patch = 4}}}));
  CHECK_ERROR("size.width is 0", FrontEnd({.size = {0, 8}}));
  CHECK_ERROR("image 1 is empty", FrontEnd().transform(std::vector{input(), Image()}));
  CHECK_ERROR("is NaN", tan_triggs(Plane::Constant(3, 3, std::nanf(""))));
}

TEST_CASE("a front end checks its steps and its length without running them") {
  CHECK_ERROR("the vector's length is",
              FrontEnd({.size = {2048, 2048}, .descriptors = {Lbp{.cell = 1}}}));
  CHECK_ERROR("both must be odd", FrontEnd({.filters = {NonLocalMeans{.patch = 4}}}));
  const FrontEnd front({.size = {37, 50}, .descriptors = {Pixels{}, Lbp{.cell = 9}, Hog{7, 5, 3}}});
  CHECK(front.dimensions() == 37 * 50 + 4 * 5 * 59 + 3 * 5 * 9 * 5);
  CHECK(front.transform(noise_image({40, 40}, 1)).cols() == front.dimensions());
}
