/// LDA of rows that are not in memory.
///
/// For n rows of d columns in c classes: time O(n d^2 + c d^2 + d^3), memory O(d^2 + c d).
///
///     faceml::ClassMoments moments;
///     for (const auto& [batch, labels] : batches) moments.add(batch, labels);
///     const auto lda = faceml::fit_lda<float>(moments, {.shrinkage = 0.1});
#pragma once

#include <map>
#include <string>

#include <faceml/lda.hpp>
#include <faceml/stream/moments.hpp>
#include <faceml/stream/passes.hpp>

namespace faceml {

/// Each class's count and mean, and the scatter within the classes.
class ClassMoments {
 public:
  /// The first rows set the number of columns. A batch that is refused changes nothing.
  template <Dense X>
  void add(const X& x, const Labels& labels) {
    constexpr std::string_view function = "ClassMoments::add";
    detail::require_one_per_row(function, x.rows(), labels.size());
    if (x.rows() == 0) return;
    detail::require(x.cols() > 0, function, "the data has no columns");
    const detail::Input<ScalarOf<X>> input(function, x, rows() > 0 ? columns() : x.cols());
    const Index step = detail::wide_batch_rows(x.cols());
    for (Index first = 0; first < x.rows(); first += step) {
      const Index count = std::min(step, x.rows() - first);
      add_rows(function, input->middleRows(first, count).template cast<double>(),
               detail::ClassIndex(labels.segment(first, count)));
    }
  }

  /// As if the other's rows had been added here.
  void merge(const ClassMoments& other) {
    if (other.rows() == 0) return;
    detail::require(rows() == 0 || other.columns() == columns(), "ClassMoments::merge",
                    other.columns(), " columns do not go with ", columns());
    absorb(other.scatters_, other.labels());
  }

  Index rows() const { return std::llround(scatters_.weights.sum()); }
  Index columns() const { return scatters_.columns(); }

  /// In the order of the labels.
  detail::ClassSummary summary() const {
    const Index count = std::ssize(places_);
    detail::ClassSummary result{Labels(count), Vector<double>(count),
                                Matrix<double>(count, columns()), scatters_.mean(),
                                scatters_.within()};
    Index k = 0;
    for (const auto& [label, place] : places_) {
      result.classes[k] = label;
      result.counts[k] = scatters_.weights[place];
      result.means.row(k++) = scatters_.means.row(place);
    }
    return result;
  }

  const detail::Scatters& state() const { return scatters_; }

  static std::string kind() { return "class_moments"; }

  void store(Archive& archive) const {
    scatters_.store(archive);
    archive.put("labels", labels());
    archive.mark_private();  // A class's mean may be a single face.
  }

  static ClassMoments restore(const Archive& archive) {
    ClassMoments moments;
    const detail::Scatters& state = moments.scatters_ = detail::Scatters::restore(archive);
    for (const int label : archive.get<Labels>("labels", state.groups())) {
      moments.places_.emplace(label, std::ssize(moments.places_));
    }
    Archive::expect(std::ssize(moments.places_) == state.groups(), "a class comes twice");
    Archive::expect(state.groups() == 0 ||
                        (state.form.is_pooled && !state.form.is_diagonal && state.columns() > 0 &&
                         state.weights.minCoeff() >= 1 && state.weights.sum() < 1e18),
                    "it is not one pooled scatter");
    return moments;
  }

 private:
  static constexpr detail::Scatters::Form pooled{false, true};

  Labels labels() const {
    Labels result(std::ssize(places_));
    for (const auto& [label, place] : places_) result[place] = label;
    return result;
  }

  void add_rows(std::string_view function, Matrix<double> z, const detail::ClassIndex& index) {
    auto batch = detail::Scatters::zero(function, index.size(), z.cols(), pooled);
    for (Index k = 0; k < index.size(); ++k) {
      batch.weights[k] = double(index.count(k));
      batch.means.row(k) = detail::column_means(detail::operand(z).picked(index.members[k]));
      for (const Index i : index.members[k]) z.row(i) -= batch.means.row(k);
    }
    batch.sums[0] = detail::gram(detail::operand(z).transposed());
    absorb(batch, index.classes);
  }

  void absorb(const detail::Scatters& other, const Labels& labels) {
    if (places_.empty()) scatters_ = detail::Scatters::zero(kind(), 0, other.columns(), pooled);
    Indices places;
    for (const int label : labels) {
      places.push_back(places_.emplace(label, std::ssize(places_)).first->second);
    }
    scatters_.weights.conservativeResizeLike(Vector<double>::Zero(std::ssize(places_)));
    scatters_.means.conservativeResizeLike(Matrix<double>::Zero(std::ssize(places_), columns()));
    scatters_.merge(other, places);
  }

  std::map<int, Index> places_;  ///< Each label's group.
  detail::Scatters scatters_;
};

namespace detail {

/// What the default shrinkage needs of the rows themselves, once they can be centred and scaled.
struct ResidualSurvey {
  double fourth_powers = 0;
  Matrix<double> sample = {};
  Labels sample_classes = {};
};

/// `survey(summary, scale, square)` is called only if the shrinkage is to be estimated.
template <Real T, class Survey>
Lda<T> lda_from_moments(const ClassMoments& moments, const LdaOptions& options,
                        const Survey& survey) {
  constexpr std::string_view function = "fit_lda";
  require(moments.rows() > 0, function, "there are no rows");
  const ClassSummary summary = moments.summary();
  const Index count = discriminant_count(function, summary.classes.size(), moments.rows(),
                                         moments.columns(), options);
  const Vector<double> scale = summary.column_scale(options.shrinkage.value_or(0) == 0);
  const Matrix<double> square = scale.asDiagonal() * moments.state().sums[0] * scale.asDiagonal();
  ResidualSurvey rows = options.shrinkage ? ResidualSurvey{} : survey(summary, scale, square);
  const WithinScatter within(function, square, rows.fourth_powers, moments.rows(),
                             std::move(rows.sample), options.shrinkage);
  return lda_from<T>(function, summary, scale, within, rows.sample_classes, count);
}

template <Real T>
Lda<T> lda_of_moments(const ClassMoments& moments, const LdaOptions& options) {
  const auto as_if_normal = [&](const ClassSummary&, const Vector<double>&,
                                const Matrix<double>& square) {
    return ResidualSurvey{(square.trace() * square.trace() + 2 * square.squaredNorm()) /
                          double(moments.rows())};
  };
  return lda_from_moments<T>(moments, options, as_if_normal);
}
FACEML_COMPILED(lda_of_moments);

template <Real T>
Lda<T> lda_of_source(const Source<T>& source, const Labels& given, const LdaOptions& options) {
  Passes<T> passes("fit_lda", source,
                   settings_text(options.components, options.shrinkage.value_or(-1)),
                   options.progress);
  passes.count_rows();
  const Labels labels = given.size() == passes.rows()
                            ? given.segment(passes.first_row(), passes.own_rows()).eval()
                            : given;
  require_one_per_row("fit_lda", passes.own_rows(), labels.size());
  ClassMoments moments;
  passes.each([&](const MatrixView<T>& x, Index first) {
    moments.add(x, labels.segment(first, x.rows()));
  });
  reduce(passes.team(), moments);

  const auto survey = [&](const ClassSummary& summary, const Vector<double>& scale,
                          const Matrix<double>&) {
    const Indices wanted = passes.own(WithinScatter::rows_to_sample(passes.rows(), scale.size()));
    Matrix<double> sample(std::ssize(wanted), scale.size());
    Labels classes(sample.rows());
    Total fourth_powers{Matrix<double>::Zero(1, 1)};
    Index at = 0;
    Matrix<double> z;
    passes.each([&](const MatrixView<T>& x, Index first) {
      for (Index i = 0; i < x.rows(); ++i) {
        const Index k =
            std::lower_bound(summary.classes.begin(), summary.classes.end(), labels[first + i]) -
            summary.classes.begin();
        z = (x.row(i).template cast<double>() - summary.means.row(k))
                .cwiseProduct(scale.transpose());
        fourth_powers.values(0, 0) += std::pow(z.squaredNorm(), 2);
        if (at == sample.rows() || wanted[at] != first + i) continue;
        classes[at] = static_cast<int>(k);
        sample.row(at++) = z;
      }
    });
    reduce(passes.team(), fourth_powers);
    return ResidualSurvey{fourth_powers.values(0, 0), stack(passes.team(), std::move(sample)),
                          stack(passes.team(), std::move(classes))};
  };
  return lda_from_moments<T>(moments, options, survey);
}
FACEML_COMPILED(lda_of_source);

}  // namespace detail

/// One pass, and one more to estimate the shrinkage. Under MPI, `labels` are this rank's or
/// all ranks'.
template <Real T>
Lda<T> fit_lda(const Source<T>& source, const Labels& labels, const LdaOptions& options = {}) {
  return detail::together(source.team(),
                          [&] { return detail::lda_of_source(source, labels, options); });
}

/// `fit_lda<float>(moments)`. With the rows gone, a shrinkage that is not given is estimated as if
/// the classes were Gaussian.
template <Real T>
Lda<T> fit_lda(const ClassMoments& moments, const LdaOptions& options = {}) {
  return detail::lda_of_moments<T>(moments, options);
}

}  // namespace faceml
