/// Seeded pairs of images, to train and test "same person?" on. Time O(n log n + pairs log n).
///
///     const auto pairs = faceml::make_pairs(people, {.count = 2000, .mismatch_share = 0.5});
///     const auto split = faceml::split_pairs(people, {.test_share = 0.5});
///     const faceml::Labels truth = faceml::pair_labels(split.test);
#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include <faceml/core/splits.hpp>

namespace faceml {

/// Two positions in a list of images.
struct ImagePair {
  Index first = 0;
  Index second = 0;
  bool same = false;

  bool operator==(const ImagePair&) const = default;
};

struct PairOptions {
  Index count = 0;  ///< 0 takes as many as the share allows, up to 100,000.
  double mismatch_share = 0.5;
  Seed seed = 0;
};

/// No person is on both sides.
struct PairSplit {
  std::vector<ImagePair> train;
  std::vector<ImagePair> test;
};

namespace detail {

inline constexpr Index max_pairs = 50'000'000;

/// Numbers all the matched pairs, or all the mismatched ones, without listing them.
class PairNumbering {
 public:
  PairNumbering(const Labels& people, bool same) : same_(same) {
    for (const Indices& rows : ClassIndex(people).members) {
      const Index end = std::ssize(order_) + std::ssize(rows);
      for (const Index row : rows) {
        order_.push_back(row);
        first_partner_.push_back(same ? std::ssize(order_) : end);
        starts_.push_back(size() + (same ? end : people.size()) - first_partner_.back());
      }
    }
  }

  Index size() const { return starts_.back(); }

  ImagePair operator[](Index number) const {
    const Index at = std::upper_bound(starts_.begin(), starts_.end(), number) - starts_.begin() - 1;
    const Index partner = order_[first_partner_[at] + number - starts_[at]];
    return {std::min(order_[at], partner), std::max(order_[at], partner), same_};
  }

  /// Appends `count` distinct pairs, by Floyd's algorithm.
  void draw(Index count, Random& random, std::vector<ImagePair>& pairs) const {
    std::set<Index> drawn;
    for (Index last = size() - count; last < size(); ++last) {
      if (!drawn.insert(random.below(last + 1)).second) drawn.insert(last);
    }
    for (const Index number : drawn) pairs.push_back((*this)[number]);
  }

 private:
  bool same_;
  Indices order_;  ///< The rows, person by person. Each is paired with a run of later ones.
  Indices first_partner_;
  Indices starts_ = {0};
};

inline void require_pairs_exist(std::string_view function, const std::vector<ImagePair>& pairs,
                                Index count) {
  for (const ImagePair& pair : pairs) {
    require(std::min(pair.first, pair.second) >= 0 && std::max(pair.first, pair.second) < count,
            function, "a pair names ", pair.first, " and ", pair.second, ", but there are ", count);
  }
}

}  // namespace detail

/// Distinct pairs in random order. Each matched pair is equally likely, as is each mismatched one.
inline std::vector<ImagePair> make_pairs(const Labels& people, const PairOptions& options = {}) {
  constexpr std::string_view function = "make_pairs";
  const double share = options.mismatch_share;
  detail::require_between(function, "count", double(options.count), 0, detail::max_pairs);
  detail::require_between(function, "mismatch_share", share, 0, 1);
  const detail::PairNumbering matches(people, true);
  const detail::PairNumbering mismatches(people, false);
  const auto allowed = [](Index available, double part) {
    return part > 0 ? double(available) / part + 1e-6 : HUGE_VAL;
  };
  const double most =
      std::min({allowed(matches.size(), 1 - share), allowed(mismatches.size(), share), 1e5});
  const Index count = options.count > 0 ? options.count : std::max<Index>(Index(most), 2);
  const Index different = std::llround(share * double(count));
  detail::require(count - different <= matches.size() && different <= mismatches.size(), function,
                  count - different, " matched and ", different,
                  " mismatched pairs are needed, but there are ", matches.size(), " and ",
                  mismatches.size());
  Random random(options.seed);
  std::vector<ImagePair> pairs;
  matches.draw(count - different, random, pairs);
  mismatches.draw(different, random, pairs);
  random.shuffle(pairs);
  return pairs;
}

inline std::vector<ImagePair> all_pairs(const Labels& people) {
  const Index count = people.size() * (people.size() - 1) / 2;
  detail::require(count <= detail::max_pairs, "all_pairs", people.size(), " images make ", count,
                  " pairs, but the limit is ", detail::max_pairs, "; use make_pairs");
  std::vector<ImagePair> pairs;
  pairs.reserve(count);
  for (Index a = 0; a < people.size(); ++a) {
    for (Index b = a + 1; b < people.size(); ++b) pairs.push_back({a, b, people[a] == people[b]});
  }
  return pairs;
}

/// Pairs among `take(items, rows)` as pairs among the items.
inline std::vector<ImagePair> renumber_pairs(std::vector<ImagePair> pairs, const Indices& rows) {
  detail::require_pairs_exist("renumber_pairs", pairs, std::ssize(rows));
  for (ImagePair& pair : pairs) pair = {rows[pair.first], rows[pair.second], pair.same};
  return pairs;
}

/// `make_pairs` on each side of a `disjoint_split`.
inline PairSplit split_pairs(const Labels& people, const SplitOptions& split = {},
                             const PairOptions& each_side = {}) {
  const Split sides = disjoint_split(people, split);
  return {renumber_pairs(make_pairs(take(people, sides.train), each_side), sides.train),
          renumber_pairs(make_pairs(take(people, sides.test), each_side), sides.test)};
}

/// 1 for a matched pair, and 0 for a mismatched one.
inline Labels pair_labels(const std::vector<ImagePair>& pairs) {
  return Labels::NullaryExpr(std::ssize(pairs), [&](Index i) { return int(pairs[i].same); });
}

}  // namespace faceml
