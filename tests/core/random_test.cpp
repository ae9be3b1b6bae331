#include <map>

#include <faceml/core/random.hpp>

#include "support/check.hpp"

using namespace faceml;
using namespace faceml::test;

TEST_CASE("seed 0 gives SplitMix64's published stream") {
  Random random(0);
  CHECK(random.bits() == 0xe220a8397b1dcdaf);
  CHECK(random.bits() == 0x6e789e6aa1b965f4);
  CHECK(Random(0, 1).bits() != Random(1, 0).bits());
}

TEST_CASE("normal values have the normal moments") {
  const Eigen::ArrayXd z = Random(1).normal<double>(200'000, 1);
  CHECK(std::abs(z.mean()) < 0.01);
  CHECK(z.square().mean() == near(1, 0.015));
  CHECK(z.square().square().mean() == near(3, 0.04));
}

TEST_CASE("all permutations are equally likely") {
  Random random(2);
  std::map<Indices, int> counts;
  for (int draw = 0; draw < 60'000; ++draw) ++counts[random.permutation(3)];
  CHECK(counts.size() == 6);
  for (const auto& entry : counts) CHECK(entry.second == near(10'000, 0.04));
}
