/// A partition of rows.
#pragma once

#include <vector>

#include <faceml/core/matrix.hpp>

namespace faceml {

/// The label of a row that is in no cluster.
inline constexpr int noise_label = -1;

struct Clustering {
  Labels labels = {};  ///< From 0 to `clusters` - 1, or `noise_label`.
  Index clusters = 0;
};

/// What a metric makes of the rows labelled -1.
enum class Noise {
  one_cluster,  ///< They form a cluster like any other, as in scikit-learn.
  singletons,   ///< Each is a cluster of its own.
  ignored,      ///< They are left out.
};

namespace detail {

/// Numbers groups in order of their first rows. A group is an index, or negative for noise.
template <class Groups>
Clustering number_groups(const Groups& groups) {
  Clustering result{Labels::Constant(std::ssize(groups), noise_label)};
  std::vector<int> numbers;
  for (Index i = 0; i < result.labels.size(); ++i) {
    const Index group = groups[i];
    if (group < 0) continue;
    if (group >= std::ssize(numbers)) numbers.resize(group + 1, noise_label);
    if (numbers[group] < 0) numbers[group] = static_cast<int>(result.clusters++);
    result.labels[i] = numbers[group];
  }
  return result;
}

}  // namespace detail
}  // namespace faceml
