#include <faceml/adaboost.hpp>
#include <faceml/bagging.hpp>
#include <faceml/mlp.hpp>
#include <faceml/random_forest.hpp>
#include <faceml/svm.hpp>

#include "row.hpp"

namespace {

using namespace faceml;

template <class Options>
void classify(const peers::Inputs& inputs) {
  const auto x = inputs.read("utk128");
  const Labels female = inputs.read<int>("utk_female");
  const auto even = Eigen::seqN(0, x.rows() / 2, 2);
  const auto odd = Eigen::seqN(1, x.rows() / 2, 2);
  const Eigen::OuterStride<> two_rows(2 * x.cols());
  const MatrixView<float> train(x.data(), x.rows() / 2, x.cols(), two_rows);
  const MatrixView<float> test(x.row(1).data(), x.rows() / 2, x.cols(), two_rows);
  peers::measure([&] {
    return accuracy(female(odd), fit(Options{}, train, Labels(female(even))).predict(test));
  });
}

}  // namespace

int main(int argc, char** argv) {
  return peers::run_row(argc, argv,
                        {{"forest", classify<RandomForestOptions>},
                         {"svm", classify<SvmOptions>},
                         {"tree", classify<DecisionTreeOptions>},
                         {"bagging", classify<BaggingOptions<>>},
                         {"adaboost", classify<AdaBoostOptions<>>},
                         {"mlp", classify<MlpOptions>}});
}
