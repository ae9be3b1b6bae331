/// Contrast-limited adaptive histogram equalisation.
///
/// Zuiderveld (1994), with OpenCV's tiling and rounding. Linear in the pixels and the tiles.
///
///     const faceml::Image even = faceml::clahe(face, {.clip_limit = 2, .tiles = {4, 4}});
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>
#include <vector>

#include <faceml/image/plane.hpp>

namespace faceml {

struct Clahe {
  double clip_limit = 2;  ///< The tallest that a histogram's bin may be, over the mean bin.
  Size tiles = {8, 8};

  auto fields() { return std::tie(clip_limit, tiles.width, tiles.height); }
};

namespace detail {

inline void check_step(const Clahe& options, Size image) {
  constexpr Index max_tiles = 256;
  require_between("clahe", "clip_limit", options.clip_limit, 1, 256);
  require_count("clahe", "tiles.width", options.tiles.width, 1, std::min(image.width, max_tiles));
  require_count("clahe", "tiles.height", options.tiles.height, 1,
                std::min(image.height, max_tiles));
}

using LevelTable = std::array<std::uint8_t, 256>;

inline LevelTable clipped_equalization(const Image& tile, double clip_limit) {
  const auto pixels = static_cast<double>(tile.size().area());
  std::array<Index, 256> counts{};
  for (const std::uint8_t value : tile) ++counts[value];
  const Index limit = std::max<Index>(static_cast<Index>(clip_limit * pixels / 256), 1);
  Index excess = 0;
  for (Index& count : counts) {
    excess += std::max<Index>(count - limit, 0);
    count = std::min(count, limit);
  }
  const Index rest = excess % 256;
  for (Index i = 0; i < rest; ++i) ++counts[i * (256 / rest)];

  LevelTable table{};
  Index seen = 0;
  for (int value = 0; value < 256; ++value) {
    seen += counts[value] + excess / 256;
    table[value] = static_cast<std::uint8_t>(std::lrint(static_cast<double>(255 * seen) / pixels));
  }
  return table;
}

/// The two tiles whose centres a pixel lies between, and how far it is towards the second.
struct BetweenTiles {
  Index first;
  Index second;
  double share;

  BetweenTiles(Index position, Index tile_size, Index tiles) {
    const double at = static_cast<double>(position) / static_cast<double>(tile_size) - 0.5;
    const auto before = static_cast<Index>(std::floor(at));
    first = std::max<Index>(before, 0);
    second = std::min(before + 1, tiles - 1);
    share = at - std::floor(at);
  }
};

}  // namespace detail

inline Image clahe(ImageView image, const Clahe& options = {}) {
  const Size tiles = options.tiles;
  detail::require_pixels("clahe", image.size());
  detail::check_step(options, image.size());
  const bool divides = image.width() % tiles.width == 0 && image.height() % tiles.height == 0;
  const Size tile{image.width() / tiles.width + (divides ? 0 : 1),
                  image.height() / tiles.height + (divides ? 0 : 1)};
  const Image covered =
      crop(image, whole({tile.width * tiles.width, tile.height * tiles.height}), Border::reflect);
  std::vector<detail::LevelTable> tables;
  for (Index y = 0; y < covered.height(); y += tile.height) {
    for (Index x = 0; x < covered.width(); x += tile.width) {
      tables.push_back(detail::clipped_equalization(crop(covered, {x, y, tile.width, tile.height}),
                                                    options.clip_limit));
    }
  }

  Image result(image.size());
  for (Index y = 0; y < image.height(); ++y) {
    const detail::BetweenTiles rows(y, tile.height, tiles.height);
    for (Index x = 0; x < image.width(); ++x) {
      const detail::BetweenTiles columns(x, tile.width, tiles.width);
      const auto along = [&](Index tile_row) {
        const detail::LevelTable* row = &tables[tile_row * tiles.width];
        const double left = row[columns.first][image(y, x)];
        return left + columns.share * (row[columns.second][image(y, x)] - left);
      };
      const double top = along(rows.first);
      result(y, x) =
          static_cast<std::uint8_t>(std::lrint(top + rows.share * (along(rows.second) - top)));
    }
  }
  return result;
}

}  // namespace faceml
