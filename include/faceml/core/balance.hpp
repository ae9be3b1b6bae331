/// Evens out classes by seeded resampling. Resample the training rows only, after splitting.
///
///     const faceml::Indices rows = faceml::balanced_rows(labels);
///     const auto even = faceml::take(x, rows);
///     const auto even_labels = faceml::take(labels, rows);
#pragma once

#include <algorithm>

#include <faceml/core/splits.hpp>

namespace faceml {

struct BalanceOptions {
  /// Rows of each class. 0 means as many as the smallest class has, or with `oversample` the
  /// largest.
  Index per_class = 0;
  bool oversample = false;
  Seed seed = 0;
};

/// Ascending row numbers, equally many of each class. No row repeats until all of its class are in.
inline Indices balanced_rows(const Labels& labels, const BalanceOptions& options = {}) {
  detail::require(labels.size() > 0, "balanced_rows", "there are no labels");
  detail::require_at_least("balanced_rows", "per_class", options.per_class, 0);
  const std::vector<Indices> groups = detail::shuffled_groups(labels, options.seed);
  const auto [smallest, largest] =
      std::minmax_element(groups.begin(), groups.end(),
                          [](const Indices& a, const Indices& b) { return a.size() < b.size(); });
  const Index count = options.per_class > 0 ? options.per_class
                                            : std::ssize(options.oversample ? *largest : *smallest);
  Indices rows;
  for (const Indices& group : groups) {
    for (Index i = 0; i < count; ++i) rows.push_back(group[i % std::ssize(group)]);
  }
  std::sort(rows.begin(), rows.end());
  return rows;
}

}  // namespace faceml
