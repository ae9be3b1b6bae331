/// Finds the files of an image set and their labels, without opening them.
///
///     const auto orl  = faceml::list_images("orl");  // a folder per person
///     const auto yale = faceml::list_images("yale", faceml::label_by_name);
///     const auto ages = faceml::list_images("utkface", faceml::label_by_field(0));
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <faceml/core/error.hpp>
#include <faceml/core/matrix.hpp>

namespace faceml {

/// A file or folder that is not part of a set.
struct Skipped {
  std::filesystem::path path;
  std::string reason;  ///< Follows the path in a sentence: "is empty".
};

struct ImageList {
  Labels labels;                   ///< Each file's position in `names`. Empty if there are none.
  std::vector<std::string> names;  ///< The distinct labels, in natural order.
  std::vector<std::filesystem::path> paths;
  std::vector<Skipped> skipped;
};

/// Gives a file's label from its path within the set, or nothing, in which case it is skipped.
using Labeler = std::function<std::optional<std::string>(const std::filesystem::path&)>;

/// The top folder: `alice/2019/beach.jpg` is "alice".
inline std::optional<std::string> label_by_folder(const std::filesystem::path& file) {
  if (!file.has_parent_path()) return std::nullopt;
  return file.begin()->string();
}

/// The file name up to its first dot, less a number that is set apart at its end:
/// `subject01.happy` is "subject01", `Al_Gore_0002.jpg` "Al_Gore" and `ann (2).png` "ann". The dot
/// of an initial or a title does not count: `J. Smith 1.png` is "J. Smith".
inline std::optional<std::string> label_by_name(const std::filesystem::path& file) {
  std::string name = file.filename().string();
  const auto abbreviates = [&](std::size_t dot) {
    const auto is_gap = [](char c) { return std::string_view(" _.").find(c) != std::string::npos; };
    const bool is_initial = dot > 0 && name[dot - 1] >= 'A' && name[dot - 1] <= 'Z' &&
                            (dot == 1 || is_gap(name[dot - 2]));
    return dot != name.rfind('.') && (is_initial || is_gap(name[dot + 1]));
  };
  std::size_t dot = name.find('.');
  while (dot != std::string::npos && abbreviates(dot)) dot = name.find('.', dot + 1);
  name = name.substr(0, dot);
  const std::size_t last = name.find_last_not_of("0123456789)");
  if (last != std::string::npos && std::string_view("_- (").find(name[last]) != std::string::npos) {
    name.erase(name.find_last_not_of("_- (", last) + 1);
  }
  if (name.empty()) return std::nullopt;
  return name;
}

/// One of the fields, counted from 0, that underscores separate in the file name before its first
/// dot. With `fields`, a name that has another number of them is skipped: UTKFace's have 4.
inline Labeler label_by_field(Index field, Index fields = 0) {
  return [=](const std::filesystem::path& file) -> std::optional<std::string> {
    std::vector<std::string> parts(1);
    for (const char letter : file.filename().string()) {
      if (letter == '.') break;
      if (letter == '_') {
        parts.emplace_back();
      } else {
        parts.back() += letter;
      }
    }
    const Index found = std::ssize(parts);
    if (field < 0 || field >= found || (fields > 0 && found != fields) || parts[field].empty()) {
      return std::nullopt;
    }
    return parts[field];
  };
}

/// Takes every image, and leaves `labels` and `names` empty.
inline std::optional<std::string> no_labels(const std::filesystem::path& /*file*/) { return ""; }

namespace detail {

/// Compares runs of digits by their value, so that "s2" comes before "s10".
struct NaturalOrder {
  bool operator()(std::string_view a, std::string_view b) const {
    return std::pair(key(a), a) < std::pair(key(b), b);
  }

  /// Sorts bytewise as the text does naturally: each number follows its count of digits.
  static std::string key(std::string_view text) {
    std::string result;
    while (!text.empty()) {
      const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
      if (digits == 0) {
        result += text[0] == '/' ? '\0' : text[0];
      } else {
        const std::size_t zeros = std::min(text.find_first_not_of('0'), digits);
        result += {'0', static_cast<char>(std::min<std::size_t>(digits - zeros, 255))};
        result += text.substr(zeros, digits - zeros);
      }
      text.remove_prefix(std::max<std::size_t>(digits, 1));
    }
    return result;
  }
};

/// Sets `names` and `labels` from a text for each file. If all are empty, there are no labels.
inline void assign_labels(ImageList& list, const std::vector<std::string>& texts) {
  const std::set<std::string> distinct(texts.begin(), texts.end());
  list.names.assign(distinct.begin(), distinct.end());
  std::sort(list.names.begin(), list.names.end(), NaturalOrder{});
  if (list.names == std::vector<std::string>{""}) list.names.clear();
  std::map<std::string_view, int> positions;
  for (const std::string& name : list.names) {
    positions.emplace(name, static_cast<int>(positions.size()));
  }
  list.labels.resize(list.names.empty() ? 0 : std::ssize(texts));
  for (Index i = 0; i < list.labels.size(); ++i) list.labels[i] = positions[texts[i]];
}

/// Adds the files under `folder` to `list.paths`, in natural order. Follows links, but no loop.
inline void walk(const std::filesystem::path& folder, std::set<std::filesystem::path> ancestors,
                 ImageList& list) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!ancestors.insert(fs::canonical(folder, error)).second) {
    list.skipped.push_back({folder, "links to a folder that it lies in"});
    return;
  }
  std::map<std::pair<std::string, std::string>, fs::directory_entry> entries;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    const std::string name = it->path().filename().string();
    entries[{NaturalOrder::key(name), name}] = *it;
  }
  if (error) list.skipped.push_back({folder, "cannot be listed: " + error.message()});
  for (const auto& [key, entry] : entries) {
    // Such folders hold thumbnails and deleted photos, which would pass for people.
    if (key.second.starts_with('.') || key.second == "__MACOSX" || key.second == "@eaDir") {
      list.skipped.push_back({entry.path(), "is hidden or belongs to the system"});
    } else if (entry.is_directory(error)) {
      walk(entry.path(), ancestors, list);
    } else if (entry.is_regular_file(error)) {
      list.paths.push_back(entry.path());
    } else {
      list.skipped.push_back({entry.path(), "is a broken link or no regular file"});
    }
  }
}

inline ImageList list_folder(std::string_view function, const std::filesystem::path& folder,
                             Labeler label) {
  std::error_code error;
  require(std::filesystem::is_directory(folder, error), function, folder, " is not a folder");
  ImageList list;
  walk(folder, {}, list);
  const std::vector<std::filesystem::path> files = std::exchange(list.paths, {});
  const auto within = [&](const std::filesystem::path& file) {
    return file.lexically_relative(folder);
  };
  const bool by_folder = !label && std::any_of(files.begin(), files.end(), [&](const auto& file) {
    return within(file).has_parent_path();
  });
  if (!label) label = by_folder ? label_by_folder : no_labels;

  std::vector<std::string> texts;
  for (const std::filesystem::path& file : files) {
    if (auto text = label(within(file))) {
      list.paths.push_back(file);
      texts.push_back(std::move(*text));
    } else {
      list.skipped.push_back({file, by_folder ? "is not in a person's folder" : "has no label"});
    }
  }
  assign_labels(list, texts);
  return list;
}

}  // namespace detail

/// Every file under the folder, in natural order. Without a labeler, each subfolder is a person,
/// and a folder that has none is a set without labels.
inline ImageList list_images(const std::filesystem::path& folder, const Labeler& label = {}) {
  return detail::list_folder("list_images", folder, label);
}

}  // namespace faceml
