/// Turns labelled photos into the vectors that a recogniser learns from.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <faceml/face/pipeline.hpp>

namespace faceml::detail {

/// For each name, the first position that has it, so that one person is never their own stranger.
inline Labels first_positions(const std::vector<std::string>& names) {
  std::map<std::string_view, int> firsts;
  Labels positions(std::ssize(names));
  for (int i = 0; i < positions.size(); ++i) {
    require(!names[i].empty(), "fit_recognizer", "name ", i, " is empty");
    positions[i] = firsts.emplace(names[i], i).first->second;
  }
  return positions;
}

/// Whoever cut a face out framed it a little differently from how the detector will in a scene. So
/// each ready-cut face gets a second vector, as the detector frames it.
inline void add_detected_views(const FacePipeline& pipeline, const Photos& photos,
                               const Progress& progress, FaceVectors& found) {
  Indices rows;
  for (Index i = 0; i < found.vectors.rows(); ++i) {
    if (found.framings[i] == Framing::ready_cut) rows.push_back(i);
  }
  const Photos cuts(std::ssize(rows), [&](Index i) { return photos[found.photos[rows[i]]]; });
  const FaceVectors seen = pipeline.describe(cuts, {Faces::largest, Framing::scene, progress});
  found.vectors.conservativeResize(found.vectors.rows() + seen.vectors.rows(), Eigen::NoChange);
  for (Index i = 0; i < seen.vectors.rows(); ++i) {
    const Index row = rows[seen.photos[i]];
    if (overlap(seen.faces[i].box, found.faces[row].box) < 0.25) continue;
    found.vectors.row(std::ssize(found.faces)) = seen.vectors.row(i);
    found.photos.push_back(found.photos[row]);
    found.faces.push_back(seen.faces[i]);
    found.framings.push_back(Framing::scene);
  }
  found.vectors.conservativeResize(std::ssize(found.faces), Eigen::NoChange);
}

/// One or two vectors for each photo that has one clear face. Throws if none has.
inline FaceVectors describe_subjects(std::string_view function, const FacePipeline& pipeline,
                                     const Photos& photos, Framing framing,
                                     const Progress& progress) {
  require(photos.size() > 0, function, "there are no photos");
  FaceVectors found = pipeline.describe(photos, {Faces::subject, framing, progress});
  if (found.faces.empty()) {
    const auto& [photo, reason] = found.skipped[0];
    throw Error(function, "no photo can be used: ", photos.name(photo), " ", reason,
                reason == no_face ? "; if it is all face, set the framing to ready_cut" : "");
  }
  if (pipeline.finder().follows_cuts()) add_detected_views(pipeline, photos, progress, found);
  return found;
}

}  // namespace faceml::detail
