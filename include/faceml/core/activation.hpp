/// The choices that every neural network has.
#pragma once

namespace faceml {

enum class Activation { relu, tanh, sigmoid };

enum class Optimizer {
  adam,  ///< Kingma and Ba (2015).
  sgd,   ///< With Nesterov's momentum.
};

}  // namespace faceml
