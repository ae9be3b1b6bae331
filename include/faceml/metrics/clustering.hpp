/// How well a clustering matches the true classes. Time O(n log n), memory O(n).
///
/// Rand (1971), adjusted as by Hubert and Arabie (1985); BCubed as by Bagga and Baldwin (1998).
/// `noise` says what becomes of rows that the clustering labels -1. A true class may be any
/// integer.
///
///     const double agreement = faceml::adjusted_rand_index(truth, found.labels);
///     const auto pairs = faceml::pairwise_scores(truth, found.labels, faceml::Noise::singletons);
///     const double share_pure = faceml::purity(truth, found.labels);
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <faceml/core/clustering.hpp>
#include <faceml/metrics/classification.hpp>

namespace faceml {

/// A ratio with nothing to count over is 1: no pair was wrongly joined, or wrongly parted.
struct PrecisionRecall {
  double precision = 0;
  double recall = 0;
  double f1 = 0;
};

namespace detail {

/// Each cluster's rows.
inline std::vector<Indices> cluster_members(const Labels& labels, Noise noise) {
  ClassIndex index(labels);
  std::vector<Indices> clusters;
  for (Index c = 0; c < index.size(); ++c) {
    if (index.classes[c] != noise_label || noise == Noise::one_cluster) {
      clusters.push_back(std::move(index.members[c]));
    } else if (noise == Noise::singletons) {
      for (const Index row : index.members[c]) clusters.push_back({row});
    }
  }
  return clusters;
}

/// The cells of the table of classes against clusters that are not empty.
struct Contingency {
  struct Cell {
    Index true_class;
    Index cluster;
    double count;
  };

  std::vector<Cell> cells;
  std::vector<double> class_sizes;
  std::vector<double> cluster_sizes;
  double total = 0;

  Contingency(std::string_view function, const Labels& truth, const Labels& found, Noise noise) {
    require_paired(function, truth.size(), found.size());
    const ClassIndex classes(truth);
    class_sizes.assign(classes.size(), 0);
    std::vector<double> counts(classes.size(), 0);
    for (const Indices& rows : cluster_members(found, noise)) {
      for (const Index row : rows) ++counts[classes.of_row[row]];
      for (const Index row : rows) {
        const Index c = classes.of_row[row];
        if (counts[c] == 0) continue;
        class_sizes[c] += counts[c];
        cells.push_back({c, std::ssize(cluster_sizes), std::exchange(counts[c], 0)});
      }
      total += cluster_sizes.emplace_back(double(rows.size()));
    }
    require(total > 0, function, "every row is noise, and noise is ignored");
  }
};

struct PairCounts {
  double both = 0;
  double same_class = 0;
  double same_cluster = 0;
  double all = 0;

  explicit PairCounts(const Contingency& table) : all(pairs(table.total)) {
    for (const auto& cell : table.cells) both += pairs(cell.count);
    for (const double size : table.class_sizes) same_class += pairs(size);
    for (const double size : table.cluster_sizes) same_cluster += pairs(size);
  }

  double disputed() const { return (same_class - both) + (same_cluster - both); }
  static double pairs(double count) { return count * (count - 1) / 2; }
};

inline PrecisionRecall with_f1(double precision, double recall) {
  const double sum = precision + recall;
  return {precision, recall, sum > 0 ? 2 * precision * recall / sum : 0};
}

}  // namespace detail

/// The share of rows that are of their cluster's commonest class.
inline double purity(const Labels& truth, const Labels& found, Noise noise = Noise::one_cluster) {
  const detail::Contingency table("purity", truth, found, noise);
  Vector<double> most = Vector<double>::Zero(std::ssize(table.cluster_sizes));
  for (const auto& cell : table.cells)
    most[cell.cluster] = std::max(most[cell.cluster], cell.count);
  return most.sum() / table.total;
}

/// The share of pairs that both sides put together, or both apart.
inline double rand_index(const Labels& truth, const Labels& found,
                         Noise noise = Noise::one_cluster) {
  const detail::PairCounts pairs({"rand_index", truth, found, noise});
  return pairs.disputed() == 0 ? 1 : 1 - pairs.disputed() / pairs.all;
}

/// The Rand index, rescaled so that chance gives 0 and the same partition 1.
inline double adjusted_rand_index(const Labels& truth, const Labels& found,
                                  Noise noise = Noise::one_cluster) {
  const detail::PairCounts pairs({"adjusted_rand_index", truth, found, noise});
  const double by_chance = pairs.same_class * (pairs.all - pairs.same_cluster) +
                           pairs.same_cluster * (pairs.all - pairs.same_class);
  return pairs.disputed() == 0 ? 1 : 1 - pairs.disputed() * pairs.all / by_chance;
}

/// Mutual information over the mean of the two entropies, from 0 to 1.
inline double normalized_mutual_information(const Labels& truth, const Labels& found,
                                            Noise noise = Noise::one_cluster) {
  const detail::Contingency table("normalized_mutual_information", truth, found, noise);
  double shared = 0;
  double entropies = 0;
  for (const auto& cell : table.cells) {
    const double sizes = table.class_sizes[cell.true_class] * table.cluster_sizes[cell.cluster];
    shared += cell.count * std::log(cell.count * table.total / sizes);
    entropies += cell.count * std::log(table.total * table.total / sizes);
  }
  if (detail::PairCounts(table).disputed() == 0) return 1;
  return std::clamp(2 * shared / entropies, 0.0, 1.0);
}

/// Precision and recall of the pairs put together. Large clusters weigh by their size squared.
inline PrecisionRecall pairwise_scores(const Labels& truth, const Labels& found,
                                       Noise noise = Noise::one_cluster) {
  const detail::PairCounts pairs({"pairwise_scores", truth, found, noise});
  return detail::with_f1(pairs.same_cluster > 0 ? pairs.both / pairs.same_cluster : 1,
                         pairs.same_class > 0 ? pairs.both / pairs.same_class : 1);
}

/// Precision and recall of each row's cluster against its class, averaged over the rows.
inline PrecisionRecall bcubed_scores(const Labels& truth, const Labels& found,
                                     Noise noise = Noise::one_cluster) {
  const detail::Contingency table("bcubed_scores", truth, found, noise);
  double precision = 0;
  double recall = 0;
  for (const auto& cell : table.cells) {
    precision += cell.count * cell.count / table.cluster_sizes[cell.cluster];
    recall += cell.count * cell.count / table.class_sizes[cell.true_class];
  }
  return detail::with_f1(precision / table.total, recall / table.total);
}

}  // namespace faceml
