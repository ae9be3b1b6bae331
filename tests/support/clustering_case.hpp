/// The case that tests/cases/make_clustering.py stores.
#pragma once

#include <string>

#include <faceml/io/npy.hpp>

#include "support/check.hpp"
#include "support/clumps.hpp"

namespace faceml::test {

/// In the script's order, as is `StoredValue`.
enum class StoredLabels {
  truth,
  dbscan,
  dbscan_weighted,
  dbscan_cosine,
  dbscan_manhattan,
  kmeans,
  meanshift,
  hdbscan_untied,
  hdbscan,
  spectral,
  leaf_order,
};

enum class StoredValue {
  purity,
  rand,
  adjusted_rand,
  mutual_information,
  pair_precision,
  pair_recall,
  bcubed_precision,
  bcubed_recall,
  cosine_silhouette,
  davies_bouldin,
  calinski_harabasz,
  trustworthiness,
  bandwidth,
  inertia_from_start,
  inertia_of_twelve,
  divergence,
};

template <class T = double>
Matrix<T> stored(const std::string& name) {
  return read_npy<T>(case_path("clustering/" + name + ".npy"));
}

inline Labels stored(StoredLabels which) { return stored<int>("labels").row(Index(which)); }
inline double stored(StoredValue which) { return stored("values")(Index(which)); }

}  // namespace faceml::test
