#include <faceml/face/face_source.hpp>
#include <faceml/io/checkpoint_file.hpp>
#include <faceml/io/npy_source.hpp>
#include <faceml/metrics/clustering.hpp>
#include <faceml/ridge.hpp>

#include "support/portraits.hpp"
#include "support/streamed_fits.hpp"

using namespace faceml;
using namespace faceml::test;

TEST_CASE_TEMPLATE("streamed fits equal those in memory", T, float, double) {
  const Delivery<T> deliver{[](Index rows) {
                              return detail::Range{0, rows};
                            },
                            [](Matrix<T> x) { return source_of(std::move(x), 107); }};
  check_streamed_subspaces(deliver);
  check_streamed_kmeans(deliver);
  check_streamed_densities(deliver);
}

TEST_CASE("accumulators merge, are saved and resumed, and give the fits in memory") {
  const auto data = far_clumps<float>(900, 12, 4);
  const Matrix<float>& x = data.x;
  const Labels people = 7 - 5 * data.labels.array();
  const Matrix<float> y = people.cast<float>();
  const TempFolder folder;
  const auto accumulate = [&]<class Sums>(Sums first, const auto& add) {
    Sums second;
    save(first, folder / "sums");
    first = load<Sums>(folder / "sums");
    add(first, 0, 1);
    add(first, 1, 0);
    add(second, 500, 400);
    save(first, folder / "sums");
    first = load<Sums>(folder / "sums");
    add(first, 1, 499);
    second.merge(first);
    second.merge({});
    return second;
  };

  auto moments = accumulate(
      Moments(), [&](auto& sums, Index from, Index count) { sums.add(x.middleRows(from, count)); });
  CHECK_ERROR("3 columns, but 12", moments.add(x.leftCols(3)));
  CHECK_ERROR("NaN", moments.add(Matrix<float>::Constant(2, 12, std::nanf(""))));
  CHECK(moments.rows() == 900);
  CHECK(relative_error(fit_pca<float>(moments).components(), fit_pca(x).components()) < 1e-4);
  CHECK(relative_error(fit_gaussian<float>(moments).covariance(), fit_gaussian(x).covariance()) <
        1e-6);

  const auto classes = accumulate(ClassMoments(), [&](auto& sums, Index from, Index count) {
    sums.add(x.middleRows(from, count), people.segment(from, count));
  });
  CHECK(relative_error(fit_lda<float>(classes, {.shrinkage = 0.2}).scores(x),
                       fit_lda(x, people, {.shrinkage = 0.2}).scores(x)) < 1e-5);
  CHECK(fit_lda<float>(classes).shrinkage() == near(fit_lda(x, people).shrinkage(), 0.1));

  const auto ridge = accumulate(RidgeStatistics(), [&](auto& sums, Index from, Index count) {
    sums.add(x.middleRows(from, count), y.middleRows(from, count));
  });
  CHECK(relative_error(fit_ridge<float>(ridge, {3}).predict(x), fit_ridge(x, y, {3}).predict(x)) <
        1e-5);

  CHECK_ERROR("no rows", fit_pca<float>(Moments()));
  CHECK_ERROR("no rows", fit_lda<float>(ClassMoments()));
  CHECK_ERROR("no rows", fit_gaussian<float>(Moments()));
}

TEST_CASE("streamed PCA takes faint components, extreme scales, low rank and repeated variances") {
  Matrix<float> faint = Random(1).normal<float>(400, 30);
  faint.col(1) = faint.col(0) + 1e-3F * faint.col(1);
  faint.col(2).setConstant(0.1F);
  const Matrix<float> low =
      Random(2).normal<float>(90, 2).lazyProduct(Random(3).normal<float>(2, 70));
  Matrix<float> even(120, 60);
  even << Matrix<float>::Identity(60, 60), -Matrix<float>::Identity(60, 60);
  for (const PcaSolver solver : {PcaSolver::covariance, PcaSolver::leading}) {
    const auto variances = [&](const Matrix<float>& x, Index count) {
      return fit_pca(source_of(x, 64), {.components = count, .solver = solver}).variances();
    };
    CHECK(variances(faint, 30)[28] == near(fit_pca(faint).variances()[28], 1e-5));
    CHECK(variances(faint, 30)[29] == 0);
    for (const float scale : {1e-15F, 1e14F}) {
      CHECK(relative_error(variances(scale * faint, 3) / (scale * scale), variances(faint, 3)) <
            1e-5);
    }
    CHECK(relative_error(variances(low, 5), fit_pca(low, {5}).variances()) < 1e-5);
    CHECK(relative_error(variances(even, 9), Vector<float>::Constant(9, 2.0F / 119)) < 1e-5);
    CHECK(variances(Matrix<float>::Ones(100, 40), 2).isZero(0));
  }
}

TEST_CASE("wide rows get their leading components without a square matrix") {
  Matrix<float> x = Random(1).normal<float>(60, 40'000);
  for (Index i = 0; i < x.rows(); ++i) x.row(i) /= float(i + 1);
  CHECK(relative_error(fit_pca(source_of(x, 25), {4}).components(), fit_pca(x, {4}).components()) <
        1e-3);
}

TEST_CASE("one seed gives one k-means, whatever the batches and threads") {
  const auto data = far_clumps<float>(20'000, 4, 6);
  const auto fit_with = [&](Index batch_rows, int threads) {
    return with_threads(threads, [&] {
      return fit_kmeans(source_of(data.x, batch_rows), {.clusters = 6, .restarts = 1, .seed = 3});
    });
  };
  const auto first = fit_with(3000, 1);
  CHECK(fit_with(3000, 3).inertia() == first.inertia());
  CHECK(fit_with(777, 1).labels() == first.labels());
  CHECK(first.inertia() < 1.02 * fit_kmeans(data.x, {.clusters = 6, .restarts = 1}).inertia());

  const auto quick =
      fit_minibatch_kmeans(source_of(data.x, 500), {.clusters = 6, .restarts = 1, .seed = 3});
  CHECK(quick.inertia() == near(first.inertia(), 0.005));
  CHECK(quick.labels() == quick.predict(data.x));
}

TEST_CASE("k-means finds the distinct rows that its sample lacks") {
  Matrix<float> x = Matrix<float>::Zero(200'000, 1);
  x(5, 0) = 1;
  x(150'000, 0) = 3;
  CHECK(fit_kmeans(source_of(x), {.clusters = 3}).inertia() == 0);
  CHECK_ERROR("fewer distinct rows", fit_kmeans(source_of(x), {.clusters = 4}));
}

TEST_CASE("a mixture of more rows than its sample equals the one in memory, and starts itself") {
  const auto data = clumps<double>(18'000, 3, 3, 6);
  const auto start = fit_gmm(data.x.topRows(60), {.components = 3});
  const GmmOptions options{.components = 3, .max_iterations = 3};
  const auto expected = fit_gmm(data.x, start, options);
  CHECK(relative_error(fit_gmm(source_of(data.x), start, options).log_density(data.x),
                       expected.log_density(data.x)) < 1e-9);
  CHECK(adjusted_rand_index(fit_gmm(source_of(data.x), options).predict(data.x),
                            expected.predict(data.x)) > 0.99);
}

TEST_CASE("a fit that is stopped and resumed ends with the same bits") {
  const auto data = far_clumps<double>(800, 4, 3);
  const auto source = source_of(data.x, 150);
  const TempFolder folder;
  bool is_armed = false;
  const Progress progress = stop_after_two_rounds(is_armed);
  const auto check_resumes = [&](const std::string& name, const auto& fit) {
    save(fit(Checkpoint{}), folder / "whole");
    is_armed = true;
    CHECK_THROWS_AS(fit(checkpoint_file(folder / name)), Cancelled);
    is_armed = false;
    REQUIRE(std::filesystem::exists(folder / name));
    for (int again = 0; again < 2; ++again) {
      save(fit(checkpoint_file(folder / name)), folder / "resumed");
      CHECK((contents(folder / "resumed") == contents(folder / "whole")));
    }
  };
  const Matrix<double> centers = data.x.topRows(5);
  check_resumes("kmeans", [&](const Checkpoint& saved) {
    return fit_kmeans(source, centers, {.progress = progress}, saved);
  });
  const auto start = fit_tmixture(data.x, {.components = 3, .max_iterations = 1});
  check_resumes("t", [&](const Checkpoint& saved) {
    return fit_tmixture(source, start, {.max_iterations = 6, .progress = progress}, saved);
  });

  const auto passes = [&](Index count, const Checkpoint& saved) {
    return fit_minibatch_kmeans(source, {.clusters = 9, .max_iterations = count, .tolerance = 0},
                                saved)
        .centers();
  };
  passes(1, checkpoint_file(folder / "steps"));
  CHECK(identical(passes(3, checkpoint_file(folder / "steps")), passes(3, {})));

  const std::string before = contents(folder / "kmeans");
  const Checkpoint saved = checkpoint_file(folder / "kmeans");
  CHECK_ERROR("other data or options", fit_kmeans(source, {.clusters = 5}, saved));
  CHECK_ERROR("other data or options", fit_kmeans(source_of(2 * data.x), centers, {}, saved));
  auto corrected = data.x;
  corrected(17, 1) += 1;
  CHECK_ERROR("other data or options", fit_kmeans(source_of(corrected), centers, {}, saved));
  CHECK_ERROR("other data or options", fit_gmm(source, {.components = 2}, saved));
  CHECK((contents(folder / "kmeans") == before));
}

TEST_CASE("a .npy source gives what read_npy gives") {
  for (const auto& file : std::filesystem::directory_iterator(case_path("npy/good"))) {
    CHECK(identical(npy_source<float>(file, 1).collect(), read_npy<float>(file)));
    CHECK(identical(npy_source<double>(file).collect(), read_npy<double>(file)));
  }
  const TempFolder folder;
  const Matrix<float> x = Random(0).normal<float>(50, 3);
  write_npy(folder / "x.npy", x);
  const auto source = npy_source<float>(folder / "x.npy", 7);
  folder.write("cut.npy", contents(folder / "x.npy").substr(0, 300));
  write_npy(folder / "x.npy", Matrix<float>(0, 3));
  CHECK(identical(source.part(1, 2).collect(), x.bottomRows(22)));
  CHECK_ERROR("no rows", fit_pca(npy_source<float>(folder / "x.npy")));
  CHECK_ERROR("cut off", npy_source<float>(folder / "cut.npy"));
  CHECK_ERROR("cannot read", npy_source<float>(folder / "none.npy"));
  CHECK_ERROR("column by column", npy_source<float>(case_path("npy/transposed.npy")));
}

TEST_CASE("photos are a source, which names those that give no face") {
  std::vector<Image> images = portraits(3, 3).images;
  const FrontEnd front_end({.size = {8, 8}});
  const Matrix<float> expected = FacePipeline(FaceFinder(), front_end).describe(images).vectors;
  images.insert(images.begin() + 5, Image());
  CHECK_ERROR("image 5 has no pixels",
              face_source(images, front_end, {.batch_photos = 4}).collect());
  Indices photos;
  const auto note = [&](const FaceVectors& found) {
    photos.insert(photos.end(), found.photos.begin(), found.photos.end());
  };
  const auto source = face_source(images, front_end, {.batch_photos = 4, .on_batch = note});
  CHECK(identical(source.collect(), expected));
  CHECK(photos == Indices{0, 1, 2, 3, 4, 6, 7, 8, 9});
  CHECK(same_partition(fit_kmeans(source.transformed(fit_pca(source, {2})), {3}).labels(),
                       portraits(3, 3).labels));
}

TEST_CASE("a callback may give empty batches, but not bad or changing ones") {
  Matrix<double> x = Random(0).normal<double>(20, 3);
  const Source<double> gaps(4, 3, [&](Index i) { return x.middleRows(i / 2 * 10, i % 2 * 10); });
  CHECK(relative_error(fit_pca(gaps).variances(), fit_pca(x).variances()) < 1e-12);
  CHECK(fit_kmeans(gaps, {.clusters = 20}).inertia() == 0);
  CHECK_ERROR("21 clusters asked for", fit_kmeans(gaps, {.clusters = 21}));
  CHECK_ERROR("20 rows but 3 labels", fit_lda(gaps, labels_of({1, 2, 1})));
  CHECK_ERROR("need all rows in memory", fit_pca(gaps, {.solver = PcaSolver::svd}));
  CHECK_ERROR("has 3 columns, but 4", fit_pca(Source<double>(1, 4, [&](Index) { return x; })));
  Index calls = 0;
  const Source<double> growing(1, 3, [&](Index) { return x.topRows(5 + calls++); });
  CHECK_ERROR("the same rows each time", fit_kmeans(growing, {.clusters = 2}));
  x(13, 2) = std::nan("");
  CHECK_ERROR("row 13, column 2 of the source is NaN", fit_pca(gaps));
}

TEST_CASE("small, distant groups that the sample misses get centres, however rows are cut") {
  auto data = clumps<float>(200'000, 3, 2, 20);
  for (const int group : {2, 3}) {
    for (const Index row : {70'000 + group, 150'000 + group}) {
      data.x(row, group - 1) += 1e5F;
      data.labels[row] = group;
    }
  }
  const auto fitted = fit_kmeans(source_of(data.x, 5000), {.clusters = 4});
  CHECK(same_partition(fitted.labels(), data.labels));
  CHECK(fit_kmeans(source_of(data.x, 777), {.clusters = 4}).labels() == fitted.labels());
}

TEST_CASE("a checkpoint that cannot be written is refused before the first round") {
  const TempFolder folder;
  CHECK_ERROR("checkpoint_file: cannot write",
              fit_kmeans(source_of(Random(1).normal<float>(50, 2)), {.clusters = 2},
                         checkpoint_file(folder / "absent/fit")));
}
