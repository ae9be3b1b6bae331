#include <faceml/gaussian.hpp>
#include <faceml/tmixture.hpp>

#include "support/conformance.hpp"
#include "support/densities.hpp"

using namespace faceml;
using namespace faceml::test;

namespace {

TMixture<double> two_students() {
  return {Eigen::Vector2d(2, 1),
          {{Eigen::Vector3d(0, 0, 0), Matrix<double>{{2, 1, 0}, {1, 1, 0}, {0, 0, 1}}, 5},
           {Eigen::Vector3d(8, 0, 8), Eigen::Vector3d(1, 2, 0.5), 10}}};
}

}  // namespace

TEST_CASE("the t and its mixture conform") {
  check_conformance(StudentTOptions{});
  check_conformance(TMixtureOptions{.components = 3, .max_iterations = 20});
}

TEST_CASE("the density agrees with SciPy, and tends to the Gaussian") {
  const auto x = density_case("x");
  const auto moments = fit_gaussian(x, {.ridge = 0});
  Index column = 0;
  for (const double dof : {0.5, 4.0, 70.0}) {
    CHECK(relative_error(StudentT<double>(moments.mean(), moments.covariance(), dof).log_density(x),
                         density_case("t").col(column++)) < 1e-12);
  }
  for (const double dof : {1e16, 1e300, HUGE_VAL}) {
    const StudentT<double> t(Eigen::Vector2d::Zero(), Matrix<double>::Identity(2, 2), dof);
    CHECK(t.log_density(Matrix<double>{{1, 1}})[0] == near(-2.837877066, 1e-9));
    CHECK(t.sample(5).allFinite());
  }
}

TEST_CASE("a few rounds reach the maximum that a general optimiser finds") {
  const auto x = density_case("heavy");
  const Vector<double> expected = density_case("heavy_fit");
  const auto t = fit_student_t(x, {.ridge = 0, .tolerance = 1e-12});
  CHECK(t.log_density(x).mean() == near(expected[0], 1e-10));
  CHECK(t.dof() == near(expected[1], 1e-4));
  CHECK(relative_error(t.mean(), expected.tail(2)) < 1e-5);
  CHECK(t.iterations() < 40);
  CHECK(fit_student_t(x, {.dof = 2.5}).dof() == 2.5);
}

TEST_CASE("parameters and the number of components are recovered from samples") {
  const TMixture<double> truth = two_students();
  const auto found = fit_tmixture(truth.sample(60'000, 1), {.components = 2});
  check_recovers(found, truth, 0.06);
  for (Index k = 0; k < 2; ++k) {
    CHECK(found.component(component_near(found, truth.component(k).mean())).dof() ==
          near(truth.component(k).dof(), 0.12));
  }
  CHECK(fit_tmixture(truth.sample(1000, 2)).size() == 2);

  const StudentT<double> cauchy(Eigen::Vector2d(1, 2), Matrix<double>{{2, 1}, {1, 1}}, 1);
  const auto fitted = fit_student_t(cauchy.sample(30'000, 3), {.min_dof = 0.5});
  CHECK(fitted.dof() == near(1, 0.05));
  CHECK(relative_error(fitted.scale(), cauchy.scale()) < 0.05);
  CHECK_ERROR("use scale()", fitted.covariance());
}

TEST_CASE("the objective never falls, with any form, ridge or dof") {
  for (Seed seed = 0; seed < 24; ++seed) {
    INFO("seed ", seed);
    const std::optional<double> ridges[] = {std::nullopt, 1e-6, 0.05};
    check_climbs_to_a_stop(
        fit_tmixture(two_students().sample(300, seed), {.components = 3,
                                                        .covariance = Covariance(seed % 4),
                                                        .ridge = ridges[seed % 3],
                                                        .dof = seed < 12 ? 0.0 : 4.0,
                                                        .max_iterations = 100,
                                                        .tolerance = 0}));
  }
}

TEST_CASE("outliers move nothing, and get weights near 0") {
  Matrix<double> x = two_students().sample(600, 4);
  x.topRows(4) = 1e5 * Random(5).normal<double>(4, 3);
  const auto mixture = fit_tmixture(x, {.components = 2});
  CHECK((mixture.means().row(component_near(mixture, Eigen::Vector3d(8, 0, 8))) -
         Eigen::RowVector3d(8, 0, 8))
            .norm() < 0.4);
  for (const Vector<double>& weights :
       {mixture.outlier_weights(x), fit_student_t(x).outlier_weights(x)}) {
    CHECK(weights.head(4).maxCoeff() < 1e-6);
    CHECK(weights.mean() == near(1, 0.02));
  }
}

TEST_CASE("duplicate rows draw no collapse") {
  Matrix<double> x = Random(6).normal<double>(1000, 20);
  x.topRows(400).setConstant(0.1);
  for (const double dof : {0.0, 1.0}) {
    for (const std::optional<double> ridge : {std::optional<double>(), std::optional(0.0)}) {
      CHECK(fit_student_t(x, {.ridge = ridge, .dof = dof}).scale().diagonal().minCoeff() > 0.2);
    }
  }
}

TEST_CASE("BIC is not fooled by copies or by a handful of rows") {
  const Matrix<double> x = Random(7).normal<double>(20, 3);
  CHECK(fit_tmixture(x.replicate(10, 1)).size() == 1);
  CHECK(fit_tmixture(x.topLeftCorner(10, 1)).size() <= 2);
}

TEST_CASE("diagonal scales stay positive on rounded float measurements") {
  const auto x = density_case<float>("flowers");
  const auto mixture =
      fit_tmixture(x, {.components = 3, .covariance = Covariance::diagonal, .tolerance = 0});
  check_climbs_to_a_stop(mixture);
  for (Index k = 0; k < 3; ++k) CHECK(mixture.component(k).scale().diagonal().minCoeff() > 0);
  CHECK(mixture.log_density(x).allFinite());
}
