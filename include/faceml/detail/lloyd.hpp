/// Lloyd's rounds with Hamerly's (2010) bounds: a row is searched again only when the centres have
/// moved far enough that another could be its nearest.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

#include <faceml/detail/assign.hpp>

namespace faceml::detail {

template <Real T>
class Lloyd {
 public:
  /// With `on_sphere`, centres are kept at unit length.
  Lloyd(const Points<T>& x, Matrix<T> start, bool on_sphere)
      : x_(x),
        on_sphere_(on_sphere),
        centers_(std::move(start)),
        origins_(centers_),
        sums_(Matrix<double>::Zero(centers_.rows(), x.width())),
        counts_(centers_.rows(), 0),
        assigned_(x.size()) {}

  const Matrix<T>& centers() const { return centers_; }

  /// Gives each row to its nearest centre. Returns how many changed hands.
  Index assign() {
    Indices doubtful;
    for (Index i = 0; i < x_.size(); ++i) {
      if (assigned_[i].upper >= assigned_[i].lower) doubtful.push_back(i);
    }
    const std::vector<Assignment> found = assign_rows(x_, doubtful, view(centers_));
    Index changes = 0;
    for (Index at = 0; at < std::ssize(doubtful); ++at) {
      const Index i = doubtful[at];
      const Index before = std::exchange(assigned_[i], found[at]).center;
      if (before == found[at].center) continue;
      if (before >= 0) add(i, before, -1);
      add(i, found[at].center, 1);
      ++changes;
    }
    return changes;
  }

  /// Moves the centre of an empty cluster onto the row that is served worst, until none is empty.
  /// Returns false if every row already lies on a centre.
  bool fill_empty() {
    for (Index empty = first_empty(); empty < centers_.rows(); empty = first_empty()) {
      Index worst = 0;
      if (costs().maxCoeff(&worst) == 0) return false;
      Matrix<T> moved = centers_;
      moved.row(empty) = x_.rows.row(worst);
      move_to(std::move(moved));
      assign();
    }
    return true;
  }

  /// Moves each centre to the mean of its rows. Returns the sum of the squared steps, relative to
  /// the variance of a column within the clusters.
  double move_to_means() {
    Matrix<T> means(centers_.rows(), x_.width());
    for (Index c = 0; c < means.rows(); ++c) {
      means.row(c) = (origins_.row(c).template cast<double>() + sums_.row(c) / double(counts_[c]))
                         .template cast<T>();
    }
    double spread = std::numeric_limits<double>::min();
    for (const Assignment& row : assigned_) spread += row.upper * row.upper;
    return move_to(on_sphere_ ? unit_rows(view(means)) : means) / spread * double(x_.rows.size());
  }

  /// Each row's squared distance from its centre.
  Vector<double> costs() const {
    Vector<double> result(x_.size());
    parallel_ranges(x_.size(), x_.width(), [&](Range rows) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        result[i] =
            squared_distance<double>(x_.row(i), &centers_(assigned_[i].center, 0), x_.width());
      }
    });
    return result;
  }

  Labels labels() const {
    Labels result(x_.size());
    for (Index i = 0; i < x_.size(); ++i) result[i] = static_cast<int>(assigned_[i].center);
    return result;
  }

 private:
  Index first_empty() const {
    return std::find(counts_.begin(), counts_.end(), 0) - counts_.begin();
  }

  void add(Index row, Index center, int sign) {
    if (counts_[center] == 0) {
      origins_.row(center) = x_.rows.row(row);
      sums_.row(center).setZero();
    }
    counts_[center] += sign;
    vectorized([sign, width = x_.width(), values = x_.row(row), origin = &origins_(center, 0),
                sum = &sums_(center, 0)] {
      for (Index j = 0; j < width; ++j) sum[j] += sign * (double{values[j]} - origin[j]);
    });
  }

  /// Widens the bounds by the steps taken. Returns the sum of their squares.
  double move_to(Matrix<T> moved) {
    Vector<double> steps(moved.rows());
    for (Index c = 0; c < moved.rows(); ++c) {
      steps[c] = std::sqrt(squared_distance<double>(&moved(c, 0), &centers_(c, 0), x_.width()));
    }
    centers_ = std::move(moved);
    Index fastest = 0;
    const double longest = steps.maxCoeff(&fastest);
    Vector<double> others = steps;
    others[fastest] = 0;
    const double second_longest = others.maxCoeff();
    for (Assignment& row : assigned_) {
      row.upper += steps[row.center];
      row.lower -= row.center == fastest ? second_longest : longest;
    }
    return steps.squaredNorm();
  }

  const Points<T>& x_;
  bool on_sphere_;
  Matrix<T> centers_;
  Matrix<T> origins_;    ///< Each cluster's first row. Sums around it do not cancel.
  Matrix<double> sums_;  ///< Of each cluster's rows minus its origin.
  Indices counts_;
  std::vector<Assignment> assigned_;
};

}  // namespace faceml::detail
