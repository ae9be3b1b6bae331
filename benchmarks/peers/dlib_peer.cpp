// dlib's side of the rows that it has an algorithm for. It is built for this very processor.
#include <dlib/clustering.h>
#include <dlib/random_forest.h>
#include <dlib/statistics.h>
#include <dlib/svm.h>
#include <unistd.h>

#include "row.hpp"

namespace {

using faceml::Index;
using peers::Inputs;

template <class T>
using Sample = dlib::matrix<T, 0, 1>;

template <class T, class X>
std::vector<Sample<T>> samples(const X& x) {
  std::vector<Sample<T>> all;
  for (Index i = 0; i < x.rows(); ++i)
    all.emplace_back(dlib::matrix_cast<T>(dlib::mat(x.row(i).data(), x.cols())));
  return all;
}

/// With the time limit of compare.py.
template <class Job>
void measure(const Job& job) {
  peers::measure([&] {
    ::alarm(20);
    return job();
  });
}

void pca(const Inputs& inputs) {
  const auto x = inputs.read("utk");
  measure([&] {
    const faceml::Matrix<float> centered = x.rowwise() - x.colwise().mean();
    const dlib::matrix<float> a = dlib::mat(centered.data(), x.rows(), x.cols());
    dlib::matrix<float> left;
    dlib::matrix<float> right;
    Sample<float> values;
    dlib::svd_fast(a, left, values, right, 150);
    return std::pow(dlib::min(values), 2) / double(x.rows() - 1);
  });
}

/// The fit alone, so it has no accuracy.
void lda(const Inputs& inputs) {
  const faceml::Matrix<double> x = peers::Halves(inputs.read<double>("yaleb")).even;
  const faceml::Labels people = peers::Halves(inputs.read<int>("yaleb_people")).even;
  std::map<int, unsigned long> numbers;
  std::vector<unsigned long> labels;
  for (const int person : people)
    labels.push_back(numbers.emplace(person, numbers.size()).first->second);
  measure([&] {
    dlib::matrix<double> transform = dlib::mat(x.data(), x.rows(), x.cols());
    Sample<double> mean;
    dlib::compute_lda_transform(transform, mean, labels, numbers.size() - 1);
    return NAN;
  });
}

void kmeans(const Inputs& inputs) {
  const auto x = samples<float>(inputs.read("blobs"));
  measure([&] {
    std::vector<Sample<float>> centers;
    dlib::pick_initial_centers(256, centers, x);
    dlib::find_clusters_using_kmeans(x, centers);
    double inertia = 0;
    for (const auto& row : x)
      inertia += dlib::length_squared(row - centers[dlib::nearest_center(centers, row)]);
    return inertia;
  });
}

/// It takes only a dense kernel, so its cut is not comparable.
void spectral(const Inputs& inputs) {
  const auto x = samples<double>(inputs.read("utk128"));
  measure([&] {
    dlib::spectral_cluster(dlib::radial_basis_kernel<Sample<double>>(0.01), x, 40);
    return NAN;
  });
}

/// `train(rows, signs, gamma)` gives a function that is positive for one class.
template <class T, class Train>
void classify(const Inputs& inputs, const Train& train) {
  const auto x = inputs.read("utk128");
  const faceml::Matrix<T> signs = 2 * inputs.read<T>("utk_female").array() - 1;
  const auto even = samples<T>(peers::Halves(x).even);
  const auto odd = samples<T>(peers::Halves(x).odd);
  const faceml::Vector<T> truth = peers::Halves(signs).even;
  const auto gamma = static_cast<T>(double(x.rows()) / x.squaredNorm());
  measure([&] {
    const auto model = train(even, std::vector<T>(truth.begin(), truth.end()), gamma);
    double right = 0;
    for (Index i = 0; i < truth.size(); ++i)
      right += model(odd[i]) * signs(2 * i + 1, 0) > 0 ? 1 : 0;
    return right / double(truth.size());
  });
}

void svm(const Inputs& inputs) {
  classify<float>(inputs, [](const auto& x, const auto& y, float gamma) {
    using Rbf = dlib::radial_basis_kernel<Sample<float>>;
    return dlib::svm_c_trainer<Rbf>(Rbf(gamma), 1).train(x, y);
  });
}

/// Its only forest is for regression, which on two classes splits by the same rule.
void forest(const Inputs& inputs) {
  classify<double>(inputs, [](const auto& x, const auto& y, double) {
    dlib::random_forest_regression_trainer<> trainer;
    trainer.set_num_trees(100);
    trainer.set_min_samples_per_leaf(1);
    trainer.set_feature_subsampling_fraction(11.0 / 128);
    return trainer.train(x, y);
  });
}

}  // namespace

int main(int argc, char** argv) {
  return peers::run_row(argc, argv,
                        {{"pca", pca},
                         {"lda", lda},
                         {"kmeans", kmeans},
                         {"spectral", spectral},
                         {"svm", svm},
                         {"forest", forest}});
}
