/// Where a face is in a photo.
#pragma once

#include <vector>

#include <faceml/image/geometry.hpp>

namespace faceml {

struct Face {
  Box box = {};
  double score = 0;                   ///< The detector's confidence, on its own scale.
  std::vector<Point> landmarks = {};  ///< Empty unless the detector finds them.

  bool operator==(const Face&) const = default;
};

}  // namespace faceml
