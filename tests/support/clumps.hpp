/// Clustered data with known labels, and a comparison of partitions.
#pragma once

#include <map>

#include <faceml/core/random.hpp>

namespace faceml::test {

template <Real T>
struct Clumps {
  Matrix<T> x;
  Labels labels;
};

/// Row i is centre i % groups plus unit noise. The centres' coordinates have deviation `spread`.
template <Real T>
Clumps<T> clumps(Index rows, Index columns, Index groups, double spread, Seed seed = 0) {
  Random random(seed);
  const Matrix<T> centers = random.normal<T>(groups, columns) * static_cast<T>(spread);
  Clumps<T> data{random.normal<T>(rows, columns), Labels(rows)};
  for (Index i = 0; i < rows; ++i) {
    data.labels[i] = static_cast<int>(i % groups);
    data.x.row(i) += centers.row(i % groups);
  }
  return data;
}

/// Whether the labels differ only in the clusters' names. Noise must be noise on both sides.
inline bool same_partition(const Labels& a, const Labels& b) {
  std::map<int, int> forward{{-1, -1}};
  std::map<int, int> backward{{-1, -1}};
  if (a.size() != b.size()) return false;
  for (Index i = 0; i < a.size(); ++i) {
    if (forward.emplace(a[i], b[i]).first->second != b[i]) return false;
    if (backward.emplace(b[i], a[i]).first->second != a[i]) return false;
  }
  return true;
}

/// All Euclidean distances, by the definition.
template <Real T>
Matrix<double> plain_distances(const Matrix<T>& a, const Matrix<T>& b) {
  Matrix<double> distances = Matrix<double>::Zero(a.rows(), b.rows());
  for (Index i = 0; i < a.rows(); ++i) {
    for (Index j = 0; j < b.rows(); ++j) {
      distances(i, j) =
          (a.row(i).template cast<double>() - b.row(j).template cast<double>()).norm();
    }
  }
  return distances;
}

}  // namespace faceml::test
