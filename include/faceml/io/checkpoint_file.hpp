/// A checkpoint in a file, which each save replaces wholly or not at all.
///
///     const auto saved = faceml::checkpoint_file("fit.checkpoint");
///     const auto kmeans = faceml::fit_kmeans(source, {.clusters = 1000}, saved);
#pragma once

#include <chrono>
#include <filesystem>

#include <faceml/io/model_file.hpp>
#include <faceml/stream/checkpoint.hpp>

namespace faceml {

/// Rounds that end within `interval` of the last save are not saved. The file stays when the fit
/// ends, and is readable by its owner only.
inline Checkpoint checkpoint_file(const std::filesystem::path& path,
                                  std::chrono::milliseconds interval = {}) {
  using Clock = std::chrono::steady_clock;
  const auto read = [path]() -> std::optional<Archive> {
    // A place that cannot be written should fail now, not after the first long round.
    const detail::StagedFile trial("checkpoint_file", path, detail::Access::owner_only);
    if (!std::filesystem::exists(path)) return std::nullopt;
    return detail::ModelReader(path).read("checkpoint");
  };
  auto write = [path, interval, due = Clock::time_point::min()](const Archive& state) mutable {
    if (Clock::now() < due) return;
    detail::write_archive(state, "checkpoint", path);
    due = Clock::now() + interval;
  };
  return {read, std::move(write)};
}

}  // namespace faceml
