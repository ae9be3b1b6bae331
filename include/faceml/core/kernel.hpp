/// How a kernel method compares two rows.
#pragma once

namespace faceml {

enum class Kernel {
  rbf,     ///< exp(-gamma |a - b|^2)
  linear,  ///< a . b, about the training data's mean
};

}  // namespace faceml
