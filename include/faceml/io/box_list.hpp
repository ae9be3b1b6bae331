/// A CSV of face boxes: a header that names the columns file, x, y, width and height, in any order
/// and among others, and then a row per face.
///
///     for (const auto& photo : faceml::read_box_csv("scenes/boxes.csv")) {
///       const auto first_face = faceml::crop(faceml::read_image(photo.path), photo.boxes[0]);
///     }
#pragma once

#include <array>
#include <cmath>
#include <filesystem>
#include <map>
#include <vector>

#include <faceml/image/geometry.hpp>
#include <faceml/io/csv.hpp>
#include <faceml/io/image_index.hpp>

namespace faceml {

struct BoxedPhoto {
  std::filesystem::path path;
  std::vector<Box> boxes = {};
};

/// Photos in order of first mention. Paths count from the file's folder, and fractions of a pixel
/// are rounded.
inline std::vector<BoxedPhoto> read_box_csv(const std::filesystem::path& path, char separator = 0) {
  detail::CsvRows file("read_box_csv", path, separator);
  const std::array<std::vector<std::string_view>, 5> names{
      {detail::path_names, {"x", "left"}, {"y", "top"}, {"width", "w"}, {"height", "h"}}};
  std::vector<std::size_t> columns;
  detail::CsvRow row;
  while (columns.size() < names.size() && file.next(row)) {
    columns.clear();
    for (const auto& choices : names) {
      if (const auto column = detail::column_named(row, choices)) columns.push_back(*column);
    }
  }
  file.expect(columns.size() == names.size(),
              "has no header with the columns file, x, y, width and height");

  for (std::size_t field = 1; field < names.size(); ++field) {
    const std::vector<std::string_view>& both = names[field];
    file.expect(!detail::column_named(row, {both[0]}) || !detail::column_named(row, {both[1]}),
                "has the columns ", both[0], " and ", both[1],
                "; rename the one that is not the box's");
  }

  const std::size_t width = row.fields.size();
  detail::CsvNumbers<double> numbers(file, 0);
  const auto pixels = [&](std::size_t field) -> Index {
    const double value = numbers.read(row, columns[field]);
    file.expect(std::abs(value) <= double(max_image_pixels), "has ", value, " on line ", row.line,
                ", which lies beyond any image");
    return std::lround(value);
  };
  std::vector<BoxedPhoto> photos;
  std::map<std::filesystem::path, std::size_t> positions;
  while (file.next(row)) {
    file.expect(row.fields.size() <= width, "has ", row.fields.size(), " fields on line ", row.line,
                ", but ", width, " in its header");
    file.expect(!row.field(columns[0]).empty(), "has no file on line ", row.line);
    const Box box{pixels(1), pixels(2), pixels(3), pixels(4)};
    file.expect(box.width > 1 && box.height > 1, "has a box of ", box, " on line ", row.line,
                "; boxes are in pixels, and at least 2 x 2");
    const auto photo =
        detail::listed_path(path.parent_path(), row.fields[columns[0]]).lexically_normal();
    const auto entry = positions.emplace(photo, photos.size());
    if (entry.second) photos.push_back({photo});
    photos[entry.first->second].boxes.push_back(box);
  }
  numbers.finish();
  file.expect(!photos.empty(), "has no boxes");
  return photos;
}

}  // namespace faceml
