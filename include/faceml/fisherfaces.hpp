/// Fisherfaces (Belhumeur, Hespanha and Kriegman 1997): PCA, then LDA, folded into one projection.
///
/// Costs what `fit_pca` does.
///
///     const auto fisherfaces = faceml::fit_fisherfaces(train, train_labels);
///     const faceml::Labels people = fisherfaces.predict(test);
///     const auto first_face = fisherfaces.components().row(0);
#pragma once

#include <optional>
#include <string>
#include <utility>

#include <faceml/lda.hpp>
#include <faceml/pca.hpp>

namespace faceml {

struct FisherfacesOptions {
  /// How many Fisherfaces to keep; 0 keeps all, at most classes - 1.
  Index components = 0;
  /// As in `LdaOptions`, among the principal components. 0 gives the paper's method.
  std::optional<double> shrinkage = {};
  /// How many principal components to work in; 0 takes rows - classes, as the paper does.
  Index pca_components = 0;
  Progress progress = {};
};

/// An `Lda` whose `components()` are images.
template <Real T>
class Fisherfaces : public Lda<T> {
 public:
  explicit Fisherfaces(Lda<T> folded) : Lda<T>(std::move(folded)) {}

  static std::string kind() { return detail::kind_name<T>("fisherfaces"); }
  static Fisherfaces restore(const Archive& archive) {
    return Fisherfaces(Lda<T>::restore(archive));
  }
};

namespace detail {

template <Real T>
Fisherfaces<T> fisherfaces_of(const MatrixView<T>& x, const Labels& labels,
                              const FisherfacesOptions& options) {
  constexpr std::string_view function = "fit_fisherfaces";
  const ClassIndex index(labels);
  const LdaOptions lda_options{options.components, options.shrinkage, options.progress};
  const Index count = discriminant_count(function, index, x.rows(), x.cols(), lda_options);
  require_at_least(function, "pca_components", options.pca_components, 0);
  const Index kept = options.pca_components > 0
                         ? options.pca_components
                         : std::clamp(x.rows() - index.size(), count, x.cols());
  const Pca<T> pca = pca_of(function, x, {.components = kept, .progress = options.progress});

  // Components without variance hold only rounding noise, which LDA would amplify.
  const Vector<T> is_real = (pca.variance_shares().array() > 0).template cast<T>();
  const Operand<T> basis = operand(pca.components()).scaled(is_real);
  const Matrix<T> scores = product(operand(x).centered(pca.mean()), basis.transposed());
  auto state = lda_of(function, view(scores), index, lda_options, false).state();

  // The scores' mean is 0 but for rounding, which moves into the centroids.
  const Vector<double> shift = state.components.lazyProduct(state.mean).template cast<double>();
  state.centroids.rowwise() += shift.transpose();
  state.mean = pca.mean();
  const Matrix<T> unsigned_faces = product(operand(state.components), basis);
  state.components = unsigned_faces;
  fix_signs(state.components);
  for (Index k = 0; k < unsigned_faces.rows(); ++k) {
    if (state.components.row(k) != unsigned_faces.row(k)) state.centroids.col(k) *= -1;
  }
  return Fisherfaces<T>(Lda<T>(std::move(state)));
}
FACEML_COMPILED(fisherfaces_of);

}  // namespace detail

template <Dense X>
Fisherfaces<ScalarOf<X>> fit_fisherfaces(const X& x, const Labels& labels,
                                         const FisherfacesOptions& options = {}) {
  return detail::fisherfaces_of(*detail::Input<ScalarOf<X>>("fit_fisherfaces", x), labels, options);
}

template <Dense X>
Fisherfaces<ScalarOf<X>> fit(const FisherfacesOptions& options, const X& x, const Labels& labels) {
  return fit_fisherfaces(x, labels, options);
}

}  // namespace faceml
