#include <faceml/mlp.hpp>

namespace faceml::detail {
FACEML_INSTANTIATE(run_layers);
FACEML_INSTANTIATE(backpropagate);
FACEML_INSTANTIATE(perceptron_outputs);
FACEML_INSTANTIATE(perceptron_of);
}  // namespace faceml::detail
