/// The solvers behind PCA, and the choice between them.
///
/// Squaring the data, as a Gram or covariance matrix does, loses the components that are far
/// smaller than the first. When one of those is wanted, `float` work is redone in `double`, and
/// `double` work by SVD.
#pragma once

#include <algorithm>

#include <faceml/core/pca_solver.hpp>
#include <faceml/core/progress.hpp>
#include <faceml/detail/leading_eigen.hpp>
#include <faceml/detail/moments.hpp>

namespace faceml::detail {

struct AxesRequest {
  std::string_view function;
  Index count = 0;   ///< The most axes wanted: 1 .. min(rows - 1, columns).
  double share = 0;  ///< If not 0, stop at the fewest that hold this share of the variance.
  PcaSolver solver = PcaSolver::automatic;
  Progress progress = {};
};

template <Real T>
struct Axes {
  Matrix<T> directions;    ///< Orthonormal rows.
  Vector<double> scatter;  ///< The sum of squares along each; exactly 0 past the data's rank.
  double total_scatter = 0;
};

/// The fewest of the descending `values` that reach `share` of `total`, or 0 if all fall short.
inline Index count_for_share(const Vector<double>& values, double total, double share) {
  double held = 0;
  for (Index i = 0; i < values.size(); ++i) {
    held += values[i];
    if (held >= share * total * (1 - 1e-12)) return i + 1;
  }
  return 0;
}

/// One attempt, in one precision and by one solver.
template <Real T>
class AxesSolver {
 public:
  AxesSolver(const MatrixView<T>& x, const Vector<double>& mean, const AxesRequest& request)
      : x_(x), mean_(mean), center_(mean.cast<T>()), request_(request) {
    const Vector<double> columns = column_scatter(operand(x), mean);
    total_ = columns.sum();
    varying_columns_ = (columns.array() > 0).count();
    solver_ = request.solver == PcaSolver::automatic ? fastest() : request.solver;
    const Index side = std::min(x.rows(), x.cols());
    // One product builds the square matrix at the engine's full speed; without it each of some
    // 3 k + 100 Lanczos steps streams the data twice, at about a thirtieth of that speed.
    is_implicit_ = solver_ == PcaSolver::leading && side > 100 * request.count + 4000;
    is_gram_ = solver_ == PcaSolver::gram ||
               (solver_ == PcaSolver::leading && !is_implicit_ && x.rows() < x.cols());
  }

  /// Whether sums of squares neither overflow nor fade into subnormal numbers in `float`.
  bool suits_float() const { return solver_ != PcaSolver::svd && total_ > 1e-20 && total_ < 1e36; }

  void decompose() {
    report(request_.progress, request_.function, {"principal axes", 0, 2});
    if (solver_ == PcaSolver::svd) {
      Matrix<T> centered = x_.rowwise() - center_.transpose();
      centered.rowwise() -= column_means(operand(centered)).template cast<T>().transpose();
      pairs_ = squared_singular_pairs(request_.function, std::move(centered));
    } else if (solver_ == PcaSolver::leading) {
      decompose_leading();
    } else {
      require_dense_size(request_.function, is_gram_ ? x_.rows() : x_.cols());
      pairs_ = symmetric_eigen(request_.function, square());
    }
    count_ = std::min(request_.count, pairs_.values.size());
    if (request_.share > 0) {
      const Index enough = count_for_share(pairs_.values, total_, request_.share);
      if (enough > 0) count_ = std::min(count_, enough);
    }
  }

  /// Whether the smallest component kept stands well clear of the rounding of the largest.
  bool is_resolved() const {
    const Index last = std::min(count_, varying_columns_) - 1;
    const double least = std::same_as<T, float> ? 1e-4 : 1e-9;
    return solver_ == PcaSolver::svd || last < 0 || pairs_.values[last] >= least * pairs_.values[0];
  }

  Axes<T> axes() const {
    const double noise = solver_ == PcaSolver::svd ? 1e-28 : 1e-13;
    Axes<T> axes{{}, pairs_.values.head(count_), total_};
    const Index rank =
        std::min(varying_columns_, (axes.scatter.array() > noise * axes.scatter[0]).count());
    axes.scatter.tail(count_ - rank).setZero();
    axes.directions = pairs_.vectors.topRows(count_).template cast<T>();
    if (is_gram_) axes.directions = from_gram_vectors(axes.directions, axes.scatter, rank);
    fix_signs(axes.directions);
    report(request_.progress, request_.function, {"principal axes", 2, 2});
    return axes;
  }

 private:
  PcaSolver fastest() const {
    const Index side = std::min(x_.rows(), x_.cols());
    if (request_.share == 0 && side >= 8 * request_.count + 200) return PcaSolver::leading;
    return x_.rows() < x_.cols() ? PcaSolver::gram : PcaSolver::covariance;
  }

  Operand<T> centered() const { return operand(x_).centered(center_); }

  /// The Gram or scatter matrix, corrected for the rounding of the mean to T.
  Matrix<T> square() const {
    Matrix<T> result = gram(is_gram_ ? centered() : centered().transposed());
    const Vector<T> shift =
        is_gram_ ? column_means(operand(result)).template cast<T>().eval()
                 : (mean_ - center_.template cast<double>()).template cast<T>().eval();
    const T overall = shift.mean();
    const auto rows = static_cast<T>(x_.rows());
    parallel_ranges(result.rows(), result.cols(), [&](Range range) {
      for (Index i = range.begin; i < range.end; ++i) {
        if (is_gram_)
          result.row(i).array() -= shift.transpose().array() + shift[i] - overall;
        else
          result.row(i) -= shift.transpose() * shift[i] * rows;
      }
    });
    report(request_.progress, request_.function, {"principal axes", 1, 2});
    return result;
  }

  void decompose_leading() {
    const Matrix<T> matrix = is_implicit_ ? Matrix<T>() : square();
    const auto apply = [&](const Matrix<T>& rows) {
      report(request_.progress, request_.function, {"principal axes", 1, 2});
      if (!is_implicit_) return times_symmetric(rows, matrix);
      Matrix<T> scores = product(operand(rows), centered().transposed());
      scores.colwise() -= scores.rowwise().mean().eval();
      return product(operand(scores), centered());
    };
    const Index size = is_implicit_ ? x_.cols() : matrix.rows();
    Index count = request_.share > 0 ? std::min<Index>(16, request_.count) : request_.count;
    for (;; count = std::min(2 * count, request_.count)) {
      pairs_ = leading_eigen<T>(request_.function, apply, size, count,
                                count >= 16 ? Blocks::cheap : Blocks::costly);
      if (count == request_.count || count_for_share(pairs_.values, total_, request_.share) > 0) {
        return;
      }
    }
  }

  /// An axis is X^T u / sigma. Past the rank, any direction orthogonal to the others serves.
  Matrix<T> from_gram_vectors(const Matrix<T>& vectors, const Vector<double>& scatter,
                              Index rank) const {
    Vector<T> scale = Vector<T>::Zero(count_);
    scale.head(rank) = scatter.head(rank).cwiseSqrt().cwiseInverse().cast<T>();
    Matrix<T> directions = product(operand(vectors).scaled(scale), centered());
    Random random(0);
    for (Index i = rank; i < count_; ++i) {
      Matrix<T> row = random.normal<T>(1, x_.cols());
      orthonormalize(row, operand(directions.topRows(i)));
      directions.row(i) = row;
    }
    return directions;
  }

  const MatrixView<T>& x_;
  const Vector<double>& mean_;
  Vector<T> center_;
  const AxesRequest& request_;
  double total_ = 0;
  Index varying_columns_ = 0;
  PcaSolver solver_ = PcaSolver::automatic;
  bool is_implicit_ = false;
  bool is_gram_ = false;
  EigenPairs pairs_;
  Index count_ = 0;
};

template <Real T>
Axes<T> principal_axes(const MatrixView<T>& x, const Vector<double>& mean,
                       const AxesRequest& request) {
  AxesSolver<T> solver(x, mean, request);
  if constexpr (std::same_as<T, float>) {
    if (solver.suits_float()) {
      solver.decompose();
      if (solver.is_resolved()) return solver.axes();
    }
    const Matrix<double> wide = x.template cast<double>();
    const Axes<double> axes = principal_axes(view(wide), mean, request);
    return {axes.directions.cast<float>(), axes.scatter, axes.total_scatter};
  } else {
    solver.decompose();
    if (solver.is_resolved() || request.solver != PcaSolver::automatic) return solver.axes();
    AxesRequest precise = request;
    precise.solver = PcaSolver::svd;
    return principal_axes(x, mean, precise);
  }
}
FACEML_COMPILED(principal_axes);

}  // namespace faceml::detail
