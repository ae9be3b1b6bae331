/// The forms that a density's covariance can take.
#pragma once

namespace faceml {

enum class Covariance {
  full,
  diagonal,   ///< A variance per column.
  spherical,  ///< One variance for all columns.
  tied,       ///< One full covariance for all of a mixture's components.
};

/// What a factor analyser leaves unexplained.
enum class FactorNoise {
  diagonal,   ///< A variance per column.
  isotropic,  ///< One variance for all columns: probabilistic PCA.
};

}  // namespace faceml
