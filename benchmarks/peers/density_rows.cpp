#include <faceml/factor_analyzer.hpp>
#include <faceml/gmm.hpp>

#include "row.hpp"

namespace {

using namespace faceml;
using peers::Inputs;

void gmm(const Inputs& inputs) {
  const auto x = inputs.read<double>("cbcl");
  const GmmOptions options{.components = 3, .ridge = 1e-6, .max_iterations = 20, .tolerance = 0};
  peers::measure([&] { return fit_gmm(x, options); },
                 [&](const Gmm<double>& model) {
                   detail::require(model.iterations() == 20, "gmm",
                                   "it ran fewer rounds than the peer");
                   return model.log_density(x).mean();
                 });
}

void factor(const Inputs& inputs) {
  const auto x = inputs.read<double>("cbcl");
  peers::measure([&] { return fit_factor_analyzer(x, {.factors = 20}); },
                 [&](const auto& model) { return model.log_density(x).mean(); });
}

}  // namespace

int main(int argc, char** argv) {
  return peers::run_row(argc, argv, {{"gmm", gmm}, {"factor", factor}});
}
