/// From photos to face vectors: find, cut, embed. What every job in face/ starts with.
///
/// Each thread holds one photo at a time, so memory is that of the vectors.
///
///     const faceml::FacePipeline pipeline(faceml::FaceFinder(detector), front_end);
///     const auto found = pipeline.describe(faceml::photo_files(paths));
///     const faceml::Matrix<float>& x = found.vectors;  // row i is from paths[found.photos[i]]
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <faceml/core/progress.hpp>
#include <faceml/face/finder.hpp>
#include <faceml/image/embedder.hpp>

namespace faceml {

/// The outside parts that a saved model recorded: `load<Model>(path, Networks{...})`.
struct Networks {
  Detector detector = {};
  Embedder embedder = {};
};

/// Which of a photo's faces to take.
enum class Faces {
  all,
  largest,
  /// The largest, unless another is nearly as large: then a label could mean either, and the photo
  /// is skipped.
  subject,
};

struct DescribeOptions {
  Faces faces = Faces::all;
  Framing framing = Framing::automatic;
  Progress progress = {};
};

struct SkippedPhoto {
  Index photo = 0;
  std::string reason;  ///< Follows the photo's name in a sentence: "shows no face".

  static constexpr std::string_view no_face = "shows no face";
};

/// A row or an entry per face, in the order of the photos.
struct FaceVectors {
  Matrix<float> vectors;
  Indices photos;  ///< The photo that each face is from.
  std::vector<Face> faces;
  std::vector<Framing> framings;  ///< What that photo was taken for.
  std::vector<SkippedPhoto> skipped;
};

namespace detail {

/// For calls that answer for a photo without a face, but not for one that they could not look at.
inline void require_readable(std::string_view function, const Photos& photos,
                             const FaceVectors& found) {
  for (const auto& [photo, reason] : found.skipped) {
    require(reason == SkippedPhoto::no_face, function, photos.name(photo), " ", reason);
  }
}

inline void require_some_face(std::string_view function, const Photos& photos,
                              const FaceVectors& found) {
  if (!found.faces.empty()) return;
  const auto& [photo, reason] = found.skipped[0];
  throw Error(
      function, "no photo can be used: ", photos.name(photo), " ", reason,
      reason == SkippedPhoto::no_face ? "; if it is all face, set the framing to ready_cut" : "");
}

}  // namespace detail

class FacePipeline {
 public:
  FacePipeline(FaceFinder finder, Embedder embedder)
      : finder_(std::move(finder)), embedder_(std::move(embedder)) {
    detail::require(static_cast<bool>(embedder_), "FacePipeline", "there is no embedder");
  }

  const FaceFinder& finder() const { return finder_; }
  const Embedder& embedder() const { return embedder_; }

  FaceVectors describe(const Photos& photos, const DescribeOptions& options = {}) const {
    const Index batch = std::max<Index>(64, 4 * detail::thread_count());
    FaceVectors result;
    result.vectors.resize(photos.size(), embedder_.dimensions());
    for (Index first = 0; first < photos.size(); first += batch) {
      detail::report(options.progress, "describe", {"describing faces", first, photos.size()});
      std::vector<Cuts> cuts(std::min(batch, photos.size() - first));
      detail::parallel_for(std::ssize(cuts),
                           [&](Index i) { cuts[i] = cut(photos[first + i], options); });
      append(first, cuts, result);
    }
    detail::report(options.progress, "describe",
                   {"describing faces", photos.size(), photos.size()});
    result.vectors.conservativeResize(std::ssize(result.faces), Eigen::NoChange);
    return result;
  }

  static std::string kind() { return "face_pipeline"; }

  void store(Archive& archive) const {
    archive.put("finder", finder_);
    archive.put("embedder", embedder_);
  }

  /// A model that holds a pipeline passes its networks on: `restore(archive.part("x."), networks)`.
  static FacePipeline restore(const Archive& archive, const Networks& networks = {}) {
    auto finder = archive.get<FaceFinder>("finder");
    auto embedder = archive.get<Embedder>("embedder");
    finder.supply(networks.detector);
    embedder.supply(networks.embedder);
    return {std::move(finder), std::move(embedder)};
  }

 private:
  struct Cuts {
    FoundFaces found = {};
    std::vector<ColorImage> images = {};
    std::string failure = {};
  };

  Cuts cut(const Photo& photo, const DescribeOptions& options) const {
    if (!photo.failure.empty()) return {.failure = photo.failure};
    // A face network gives much the same vector for all that is no face, so it gets no guesses.
    const bool must_detect =
        options.framing == Framing::automatic && finder_.detector() && embedder_.is_trained();
    Cuts cuts{finder_.find(photo.view, must_detect ? Framing::scene : options.framing)};
    std::vector<Face>& faces = cuts.found.faces;
    if (faces.empty()) return {.failure = std::string(SkippedPhoto::no_face)};
    if (options.faces == Faces::subject && faces.size() > 1 &&
        2 * faces[1].box.area() > faces[0].box.area()) {
      return {.failure = "shows several faces of about the same size"};
    }
    if (options.faces != Faces::all) faces.resize(1);
    for (const Face& face : faces) {
      const bool is_scene = cuts.found.framing == Framing::scene;
      cuts.images.push_back(embedder_.cut(photo.view, is_scene ? finder_.framed(face) : face));
    }
    const ColorImage& first = cuts.images[0];
    const bool is_blank =
        std::adjacent_find(first.begin(), first.end(), std::not_equal_to()) == first.end();
    if (is_blank && cuts.found.framing == Framing::ready_cut)
      return {.failure = std::string(SkippedPhoto::no_face)};
    return cuts;
  }

  void append(Index first, std::vector<Cuts>& cuts, FaceVectors& result) const {
    const Index rows = std::ssize(result.faces);
    std::vector<ColorImage> images;
    for (Index i = 0; i < std::ssize(cuts); ++i) {
      if (!cuts[i].failure.empty()) result.skipped.push_back({first + i, cuts[i].failure});
      for (std::size_t k = 0; k < cuts[i].images.size(); ++k) {
        images.push_back(std::move(cuts[i].images[k]));
        result.photos.push_back(first + i);
        result.faces.push_back(cuts[i].found.faces[k]);
        result.framings.push_back(cuts[i].found.framing);
      }
    }
    const Index needed = std::ssize(result.faces);
    if (needed > result.vectors.rows()) {
      result.vectors.conservativeResize(needed + needed / 2, Eigen::NoChange);
    }
    result.vectors.middleRows(rows, needed - rows) = embedder_.embed(images);
  }

  FaceFinder finder_;
  Embedder embedder_;
};

/// A pipeline for a model that is to learn from these photos. It frames later faces as these are
/// framed, unless the embedder is trained already and so expects the detector's own boxes.
inline FacePipeline fit_face_pipeline(const Photos& photos, Detector detector, Embedder embedder,
                                      Framing framing = Framing::automatic) {
  const bool is_trained = embedder && embedder.is_trained();
  return {FaceFinder(std::move(detector), photos, is_trained ? Framing::scene : framing),
          std::move(embedder)};
}

}  // namespace faceml
