/// k-means (Lloyd 1982), started by greedy k-means++; under the cosine metric, spherical k-means.
///
/// For n rows of d columns and k clusters: time O(n k d) a round, less as the centres settle, and
/// memory O(n + k d). No cluster is empty, so fewer distinct rows than clusters is an error.
///
///     const auto kmeans = faceml::fit_kmeans(x, {.clusters = 15});
///     const faceml::Labels& groups = kmeans.labels();
///     const faceml::Labels more = kmeans.predict(new_rows);
#pragma once

#include <optional>
#include <string>
#include <utility>

#include <faceml/core/archive.hpp>
#include <faceml/detail/kmeans_seeding.hpp>
#include <faceml/detail/lloyd.hpp>

namespace faceml {

struct KMeansOptions {
  Index clusters = 0;
  Metric metric = Metric::euclidean;  ///< Or `cosine`.
  /// The run of least inertia is kept. 0 means 10 on small data, falling to 1 on large.
  Index restarts = 0;
  Index max_iterations = 300;
  /// Stop once the centres' squared steps sum to this share of a column's variance within clusters.
  double tolerance = 1e-4;
  Seed seed = 0;
  Progress progress = {};
};

template <Real T>
class KMeans {
 public:
  using Scalar = T;

  KMeans(Matrix<T> centers, Labels labels, Metric metric, double inertia, Index iterations,
         bool converged)
      : centers_(std::move(centers)),
        labels_(std::move(labels)),
        metric_(metric),
        inertia_(inertia),
        iterations_(iterations),
        converged_(converged) {}

  /// One per row.
  const Matrix<T>& centers() const { return centers_; }

  /// The nearest centre of each training row.
  const Labels& labels() const { return labels_; }

  /// The training rows' sum of squared Euclidean distances, or of cosine distances, from their
  /// centres.
  double inertia() const { return inertia_; }

  Index clusters() const { return centers_.rows(); }
  Metric metric() const { return metric_; }
  Index iterations() const { return iterations_; }
  bool converged() const { return converged_; }

  /// The nearest centre of each row; the first of them in a tie.
  template <Dense X>
  Labels predict(const X& x) const {
    return detail::nearest_centers(*detail::Input<T>("KMeans::predict", x, centers_.cols()),
                                   centers_, metric_);
  }

  static std::string kind() { return detail::kind_name<T>("kmeans"); }

  void store(Archive& archive) const {
    archive.put("centers", centers_);
    archive.put("labels", labels_);
    archive.put("metric", metric_);
    archive.put("inertia", inertia_);
    archive.put("iterations", iterations_);
    archive.put("converged", converged_);
  }

  static KMeans restore(const Archive& archive) {
    const auto centers = archive.get<Matrix<T>>("centers");
    const auto labels = archive.get<Labels>("labels");
    Archive::expect((labels.array() >= 0 && labels.array() < int(centers.rows())).all(),
                    "a label has no centre");
    return {*detail::Input<T>("load", centers),         labels,
            archive.get_enum("metric", Metric::cosine), archive.get<double>("inertia"),
            archive.get<Index>("iterations"),           archive.get<bool>("converged")};
  }

 private:
  Matrix<T> centers_;
  Labels labels_;
  Metric metric_;
  double inertia_;
  Index iterations_;
  bool converged_;
};

namespace detail {

inline void require_clusters(std::string_view function, Index clusters, Index rows) {
  require_at_least(function, "clusters", clusters, 0);
  require(clusters <= rows, function, clusters, " clusters asked for, but there are ", rows,
          " rows");
}

template <Real T>
KMeans<T> kmeans_from(std::string_view function, const Points<T>& x, Matrix<T> start,
                      const KMeansOptions& options) {
  const Index clusters = start.rows();
  const bool cosine = options.metric == Metric::cosine;
  Lloyd<T> lloyd(x, std::move(start), cosine);
  const auto assign = [&] {
    const Index changes = lloyd.assign();
    require(lloyd.fill_empty(), function, clusters,
            " clusters asked for, but there are fewer distinct rows");
    return changes;
  };
  assign();
  Index round = 0;
  bool converged = false;
  for (; round < options.max_iterations && !converged; ++round) {
    report(options.progress, function, {"k-means rounds", round, options.max_iterations});
    const double step = lloyd.move_to_means();
    converged = assign() == 0 || step <= options.tolerance;
  }
  return {lloyd.centers(), lloyd.labels(), options.metric, lloyd.costs().sum() / (cosine ? 2 : 1),
          round,           converged};
}

/// Starts from `start`, if that has rows.
template <Real T>
KMeans<T> kmeans_of(std::string_view function, const MatrixView<T>& data, const Matrix<T>& start,
                    const KMeansOptions& options) {
  const Index clusters = start.rows() > 0 ? start.rows() : options.clusters;
  require(options.clusters == 0 || options.clusters == clusters, function, options.clusters,
          " clusters asked for, but ", clusters, " start centres given");
  require_clusters(function, clusters, data.rows());
  require_at_least(function, "clusters", clusters, 1);
  require_at_least(function, "restarts", options.restarts, 0);
  require_at_least(function, "max_iterations", options.max_iterations, 1);
  require_not_negative(function, "tolerance", options.tolerance);
  const EuclideanRows<T> rows(function, data, options.metric);
  const Points<T> x = points_of(function, *rows);
  if (start.rows() > 0) {
    return kmeans_from<T>(function, x, *EuclideanRows<T>(function, view(start), options.metric),
                          options);
  }

  const Index round_cost = x.size() * std::max(clusters, widest_vector) * (x.width() + 32);
  const Index restarts = options.restarts > 0
                             ? options.restarts
                             : std::clamp<Index>((Index{1} << 26) / round_cost, 1, 10);
  const auto report_seeds = [&](Index done) {
    report(options.progress, function, {"k-means seeding", done, clusters});
  };
  std::optional<KMeans<T>> best;
  for (Index restart = 0; restart < restarts; ++restart) {
    const Indices seeds =
        Seeding<T>(x, clusters, Random(options.seed, restart), report_seeds).run();
    require(std::ssize(seeds) == clusters, function, clusters,
            " clusters asked for, but there are only ", seeds.size(), " distinct rows");
    KMeans<T> run = kmeans_from(function, x, rows_at(x.rows, seeds), options);
    if (!best || run.inertia() < best->inertia()) best = std::move(run);
  }
  return std::move(*best);
}
FACEML_COMPILED(kmeans_of);

}  // namespace detail

template <Dense X>
KMeans<ScalarOf<X>> fit_kmeans(const X& x, const KMeansOptions& options = {}) {
  using T = ScalarOf<X>;
  return detail::kmeans_of<T>("fit_kmeans", *detail::Input<T>("fit_kmeans", x), {}, options);
}

/// One run from the given centres, a row each.
template <Dense X, Dense Centers>
KMeans<ScalarOf<X>> fit_kmeans(const X& x, const Centers& start,
                               const KMeansOptions& options = {}) {
  using T = ScalarOf<X>;
  constexpr std::string_view function = "fit_kmeans";
  const detail::Input<T> rows(function, x);
  const detail::Input<T> centers(function, start, x.cols(), "the matrix of start centres");
  detail::require(start.rows() > 0, function, "there are no start centres");
  return detail::kmeans_of<T>(function, *rows, *centers, options);
}

template <Dense X>
KMeans<ScalarOf<X>> fit(const KMeansOptions& options, const X& x) {
  return fit_kmeans(x, options);
}

}  // namespace faceml
