/// Who is this? Learns people from labelled photos, and names a new face or calls it unknown.
///
/// For n images of d dimensions, training takes six fits of O(n d min(n, d)), and naming a face
/// O(n d). The model holds n d numbers.
///
///     const auto faces = faceml::load_image_set("people");
///     const auto model = faceml::fit_recognizer(faces, {.detector =
///     faceml::frontal_face_detector()}); std::cout <<
///     model.identify(faceml::read_image("door.jpg")).name;
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <faceml/face/calibration.hpp>
#include <faceml/face/subjects.hpp>

namespace faceml {

struct RecognizerOptions {
  RecognitionMethod method = RecognitionMethod::automatic;
  /// The share of strangers' images that may be given a name. At most 0.25.
  double false_accept_rate = 0.01;
  /// The least score that gets a name, in place of a calibrated one. -1 names every face.
  std::optional<double> threshold = {};
  Detector detector = {};                ///< Without one, every image is a ready-cut face.
  Embedder embedder = {};                ///< In place of `default_front_end(method)`.
  Framing framing = Framing::automatic;  ///< What the training images are.
  Progress progress = {};
};

struct IdentifyOptions {
  Index candidates = 3;  ///< How many people to list.
  Framing framing = Framing::automatic;
  Progress progress = {};
};

struct Candidate {
  std::string name;
  double score = 0;  ///< The highest cosine with one of the person's templates.

  bool operator==(const Candidate&) const = default;
};

struct Identity {
  std::string name = "unknown";
  bool known = false;
  double score = -1;                       ///< The best candidate's.
  std::vector<Candidate> candidates = {};  ///< The best and the runners-up, known or not.
  std::optional<Face> face = {};           ///< Empty if the photo shows none.
  Framing framing = Framing::scene;        ///< What the photo was taken for.

  bool operator==(const Identity&) const = default;
};

class Recognizer {
 public:
  const std::vector<std::string>& names() const { return gallery_.names(); }
  Index templates() const { return gallery_.size(); }
  RecognitionMethod method() const { return learned_->method; }
  const FacePipeline& pipeline() const { return learned_->pipeline; }

  /// The rate that the threshold is calibrated for. Empty if a threshold was given instead.
  std::optional<double> false_accept_rate() const {
    if (rate_ == 0) return std::nullopt;
    return rate_;
  }

  /// The least score that gets a name. A calibrated one rises as people are enrolled.
  double threshold() const {
    return rate_ > 0 ? learned_->tail.threshold(rate_, templates()) : given_threshold_;
  }

  /// The photos that the call which made this model could not use. Not saved.
  const std::vector<SkippedPhoto>& skipped() const { return skipped_; }

  /// The photo's largest face.
  Identity identify(ColorView photo, const IdentifyOptions& options = {}) const {
    return identify_each(photo, options)[0];
  }

  /// Every face in the photo, the largest first.
  std::vector<Identity> identify_all(ColorView photo, const IdentifyOptions& options = {}) const {
    detail::require_pixels("identify_all", photo.size());
    return name_faces(pipeline().describe(photo, {Faces::all, options.framing, options.progress}),
                      options);
  }

  /// `identify` for each photo, in parallel. Throws if one cannot be read.
  std::vector<Identity> identify_each(const Photos& photos,
                                      const IdentifyOptions& options = {}) const {
    const FaceVectors found =
        pipeline().describe(photos, {Faces::largest, options.framing, options.progress});
    for (const auto& [photo, reason] : found.skipped) {
      detail::require(reason == detail::no_face, "identify", photos.name(photo), " ", reason);
    }
    std::vector<Identity> named = name_faces(found, options);
    std::vector<Identity> identities(photos.size());
    for (std::size_t i = 0; i < named.size(); ++i)
      identities[found.photos[i]] = std::move(named[i]);
    return identities;
  }

  /// A model that also knows this person, or knows them by more photos. Nothing is retrained.
  [[nodiscard]] Recognizer enroll(const std::string& name, const Photos& photos,
                                  Framing framing = Framing::automatic) const {
    detail::require(!name.empty(), "enroll", "the name is empty");
    FaceVectors found = detail::describe_subjects("enroll", pipeline(), photos, framing, {});
    Recognizer result = *this;
    result.gallery_.add(learned_->space.project(std::move(found.vectors)),
                        Labels::Zero(std::ssize(found.faces)), {name});
    result.skipped_ = std::move(found.skipped);
    return result;
  }

  /// A model without the person's name and templates. What was learned in training stays.
  [[nodiscard]] Recognizer forget(const std::string& name) const {
    const int person = gallery_.position(name);
    detail::require(person < std::ssize(names()), "forget", "no one is called \"", name, "\"");
    Recognizer result = *this;
    result.gallery_.remove(person);
    result.skipped_.clear();
    return result;
  }

  static std::string kind() { return "recognizer"; }

  void store(Archive& archive) const {
    const auto& [method, faces, space, tail] = *learned_;
    archive.put("method", method);
    archive.put("pipeline", faces);
    archive.put("mean", space.mean);
    archive.put("axes", space.axes);
    archive.put("tail", std::vector{tail.start, tail.decay, tail.templates});
    archive.put("false_accept_rate", rate_);
    archive.put("given_threshold", given_threshold_);
    gallery_.store(archive, space.dimensions(faces.embedder().dimensions()));
  }

  static Recognizer restore(const Archive& archive, const Networks& networks = {}) {
    FacePipeline faces = FacePipeline::restore(archive.part("pipeline."), networks);
    const Index width = faces.embedder().dimensions();
    detail::FaceSpace space{archive.get<Vector<float>>("mean"), archive.get<Matrix<float>>("axes")};
    Archive::expect(
        space.axes.rows() == 0
            ? space.mean.size() == 0
            : space.axes.cols() == width && (space.mean.size() == 0 || space.mean.size() == width),
        "the projection does not fit the embedder");
    const auto tail = archive.get<std::vector<double>>("tail", 3);
    Recognizer model;
    model.rate_ = archive.get<double>("false_accept_rate");
    model.given_threshold_ = archive.get<double>("given_threshold");
    Archive::expect(model.rate_ >= 0 && model.rate_ <= detail::StrangerTail::share &&
                        tail[1] >= 0 && tail[2] > 0,
                    "the calibration is out of range");
    model.gallery_ = detail::Gallery::restore(archive, space.dimensions(width));
    model.learned_ =
        std::make_shared<const Learned>(Learned{archive.get_enum("method", RecognitionMethod::lbph),
                                                std::move(faces),
                                                std::move(space),
                                                {tail[0], tail[1], tail[2]}});
    return model;
  }

  friend Recognizer fit_recognizer(const Photos& photos, const Labels& labels,
                                   const std::vector<std::string>& names,
                                   const RecognizerOptions& options);

 private:
  struct Learned {
    RecognitionMethod method;
    FacePipeline pipeline;
    detail::FaceSpace space;
    detail::StrangerTail tail;
  };

  Recognizer() = default;

  std::vector<Identity> name_faces(const FaceVectors& found, const IdentifyOptions& options) const {
    detail::require_at_least("identify", "candidates", options.candidates, 1);
    constexpr Index batch = 512;
    std::vector<Identity> identities;
    for (Index first = 0; first < found.vectors.rows(); first += batch) {
      const Matrix<float> queries = learned_->space.project(
          found.vectors.middleRows(first, std::min(batch, found.vectors.rows() - first)));
      const Matrix<float> scores = gallery_.scores(detail::view(queries));
      for (Index i = 0; i < scores.rows(); ++i) {
        identities.push_back(rank(scores.data() + i * scores.cols(), options.candidates));
        identities.back().face = found.faces[first + i];
        identities.back().framing = found.framings[first + i];
      }
    }
    return identities;
  }

  Identity rank(const float* scores, Index candidates) const {
    Indices order(names().size());
    std::iota(order.begin(), order.end(), Index{0});
    const auto listed = order.begin() + std::min(candidates, std::ssize(order));
    std::partial_sort(order.begin(), listed, order.end(), [&](Index a, Index b) {
      return std::pair(-scores[a], a) < std::pair(-scores[b], b);
    });
    Identity identity;
    for (auto it = order.begin(); it != listed; ++it) {
      identity.candidates.push_back({names()[*it], scores[*it]});
    }
    if (order.empty()) return identity;
    identity.score = identity.candidates[0].score;
    identity.known = identity.score >= threshold();
    if (identity.known) identity.name = identity.candidates[0].name;
    return identity;
  }

  std::shared_ptr<const Learned> learned_;
  detail::Gallery gallery_;
  double rate_ = 0;  ///< 0 if the threshold was given.
  double given_threshold_ = 0;
  std::vector<SkippedPhoto> skipped_;
};

/// `labels` gives each photo's position in `names`. A photo without one clear face is listed in
/// `skipped()`.
inline Recognizer fit_recognizer(const Photos& photos, const Labels& labels,
                                 const std::vector<std::string>& names,
                                 const RecognizerOptions& options) {
  constexpr std::string_view function = "fit_recognizer";
  detail::require(photos.size() == labels.size(), function, photos.size(), " photos but ",
                  labels.size(), " labels");
  for (const int label : labels) {
    detail::require(label >= 0 && label < std::ssize(names), function, "the label ", label,
                    " is no position in the ", names.size(), " names");
  }
  detail::require_between(function, "false_accept_rate", options.false_accept_rate, 1e-9,
                          detail::StrangerTail::share);
  detail::require_between(function, "threshold", options.threshold.value_or(0), -1, 1);
  const Labels person_of_label = detail::first_positions(names);

  FacePipeline pipeline = fit_face_pipeline(
      photos, options.detector,
      options.embedder ? options.embedder : default_front_end(options.method), options.framing);
  FaceVectors found =
      detail::describe_subjects(function, pipeline, photos, options.framing, options.progress);
  Labels people = take(labels, found.photos);
  for (int& person : people) person = person_of_label[person];

  const bool is_ready =
      options.method == RecognitionMethod::automatic && pipeline.embedder().is_trained();
  const RecognitionMethod learner = is_ready ? RecognitionMethod::lbph : options.method;
  detail::StrangerTail tail;
  if (!options.threshold) {
    // The cosine needs a projection of some dimensions, even with a person held out.
    const bool projects =
        learner != RecognitionMethod::automatic && learner != RecognitionMethod::lbph;
    const Index needed = projects ? 5 : 2;
    const Index count = detail::ClassIndex(people).size();
    detail::require(count >= needed, function, "calibrating the threshold takes ", needed,
                    " people, but the usable photos show ", count,
                    "; add others and forget them afterwards, or give a threshold");
    tail = detail::calibrate(learner, found.vectors, people, options.progress);
  }

  Recognizer model;
  detail::FaceSpace space = detail::learn_face_space(learner, found.vectors, people);
  model.gallery_.add(space.project(std::move(found.vectors)), people, names);
  model.learned_ = std::make_shared<const Recognizer::Learned>(
      Recognizer::Learned{options.method, std::move(pipeline), std::move(space), tail});
  model.rate_ = options.threshold ? 0 : options.false_accept_rate;
  model.given_threshold_ = options.threshold.value_or(0);
  model.skipped_ = std::move(found.skipped);
  return model;
}

inline Recognizer fit_recognizer(const Photos& photos, const Labels& labels,
                                 const std::vector<std::string>& names) {
  return fit_recognizer(photos, labels, names, {});
}

/// With a name for each photo.
inline Recognizer fit_recognizer(const Photos& photos, const std::vector<std::string>& names,
                                 const RecognizerOptions& options = {}) {
  return fit_recognizer(photos, detail::first_positions(names), names, options);
}

/// From an `ImageSet`, or anything else with `images`, `labels` and `names`.
template <class Set>
requires requires(const Set& set) { set.images; }
Recognizer fit_recognizer(const Set& set, const RecognizerOptions& options = {}) {
  return fit_recognizer(set.images, set.labels, set.names, options);
}

}  // namespace faceml
