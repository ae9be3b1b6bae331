#include <faceml/kmeans.hpp>

namespace faceml::detail {
FACEML_INSTANTIATE(distance_block);
FACEML_INSTANTIATE(visit_distances);
FACEML_INSTANTIATE(assign_rows);
FACEML_INSTANTIATE(nearest_centers);
FACEML_INSTANTIATE(kmeans_of);
}  // namespace faceml::detail
