/// Grows a CART tree (Breiman et al. 1984).
///
/// A class counts as a one-hot target, for which the Gini impurity is the variance. So every split
/// is judged alike: with S the weighted sum of the left rows' offsets from the node's mean, it
/// gains |S|^2 W / (W_left W_right).
///
/// Columns are ranked once. A node then counts its rows by their ranks, either in full or by their
/// leading bits alone, which leaves a forest's nodes no comparison to make.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include <faceml/core/random.hpp>
#include <faceml/core/supervision.hpp>
#include <faceml/detail/allocate.hpp>
#include <faceml/detail/tree.hpp>

namespace faceml::detail {

/// For each column a row: how many distinct values of the column lie below each sample's.
template <Real T>
Matrix<int> rank_columns(const MatrixView<T>& x) {
  Matrix<int> ranks = allocate<int>(x.cols(), x.rows());
  parallel_ranges(x.cols(), 16 * x.rows(), [&](Range columns) {
    std::vector<std::pair<T, int>> sorted(x.rows());
    for (Index j = columns.begin; j < columns.end; ++j) {
      for (int i = 0; i < x.rows(); ++i) sorted[i] = {x(i, j), i};
      std::sort(sorted.begin(), sorted.end(),
                [](const auto& a, const auto& b) { return a.first < b.first; });
      for (int i = 0, rank = 0; i < x.rows(); ++i) {
        rank += int(i > 0 && sorted[i].first != sorted[i - 1].first);
        ranks(j, sorted[i].second) = rank;
      }
    }
  });
  return ranks;
}

/// Either each row's class, from 0, or its numbers.
struct TreeTargets {
  Index outputs = 0;
  Labels classes = {};
  Matrix<double> numbers = {};

  bool has_classes() const { return classes.size() > 0; }
  bool differ(Index a, Index b) const {
    return has_classes() ? classes[a] != classes[b] : numbers.row(a) != numbers.row(b);
  }
};

struct TreeLimits {
  Index max_depth = 0;
  Index min_leaf = 1;
  Index features = 0;
  bool is_exact = true;
};

inline int bits_in(int value) { return static_cast<int>(std::bit_width(unsigned(value))); }

/// Orders a node's rows by one column.
class RankOrder {
 public:
  struct Entry {
    int key;  ///< Rows of one key stay on one side.
    int position;
  };

  explicit RankOrder(Index most) : keys_(most), entries_(most) {}

  /// Gives each row a key below `key_count()`: its rank, or at most `bits` leading bits of that.
  /// False if the rows all have one value. Starts fetching the `upcoming` column too.
  bool read(const int* ranks, [[maybe_unused]] const int* upcoming, const int* rows, int count,
            int bits) {
    int* const keys = keys_.data();
    int low = ranks[rows[0]];
    int high = low;
    for (int i = 0; i < count; ++i) {
#ifdef __GNUC__
      __builtin_prefetch(upcoming + rows[i]);
#endif
      keys[i] = ranks[rows[i]];
      low = std::min(low, keys[i]);
      high = std::max(high, keys[i]);
    }
    low_ = low;
    shift_ = std::max(bits_in(high - low) - bits, 0);
    key_count_ = ((high - low) >> shift_) + 1;
    return low < high;
  }

  int key_count() const { return key_count_; }
  int key(int position) const { return (keys_[position] - low_) >> shift_; }

  void sort(int count) {
    for (int i = 0; i < count; ++i) keys_[i] = key(i);
    const int* const keys = keys_.data();
    Entry* const sorted = entries_.data();
    if (key_count_ / 16 > count) {
      for (int i = 0; i < count; ++i) sorted[i] = {keys[i], i};
      std::sort(sorted, sorted + count, [](Entry a, Entry b) {
        return std::pair{a.key, a.position} < std::pair{b.key, b.position};
      });
      return;
    }
    starts_.assign(key_count_, 0);
    int* const starts = starts_.data();
    for (int i = 0; i < count; ++i) ++starts[keys[i]];
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), 0);
    for (int i = 0; i < count; ++i) sorted[starts[keys[i]]++] = {keys[i], i};
  }

  const Entry* entries() const { return entries_.data(); }

  /// The highest rank that a key stands for.
  Index last_rank(int key) const { return low_ + ((Index{key} + 1) << shift_) - 1; }

 private:
  std::vector<int> keys_;
  std::vector<int> starts_;
  std::vector<Entry> entries_;
  int low_ = 0;
  int shift_ = 0;
  int key_count_ = 0;
};

/// One thread's workspace.
template <Real T>
class TreeGrower {
 public:
  TreeGrower(const MatrixView<T>& x, const Matrix<int>& ranks, const TreeTargets& targets,
             const TreeLimits& limits)
      : x_(x),
        ranks_(ranks),
        targets_(targets),
        limits_(limits),
        order_(x.rows()),
        samples_(x.rows()),
        mean_(targets.outputs),
        left_(targets.outputs) {}

  /// Adds each split's gain to its column's entry of `gains`.
  Tree<T> grow(const Weights& weights, Random& random, double* gains) {
    weights_ = weights / weights.maxCoeff();
    const Indices counted = weighted_rows(weights_);
    rows_.assign(counted.begin(), counted.end());
    candidates_.resize(x_.cols());
    std::iota(candidates_.begin(), candidates_.end(), 0);

    Tree<T> tree{{Tree<T>::leaf}, {0}, {0}};
    std::vector<Node> open{{0, 0, int(rows_.size()), 0}};
    while (!open.empty()) {
      const Node node = open.back();
      open.pop_back();
      measure(node);
      const Cut cut = may_split(node) ? best_cut(node, random) : Cut{};
      if (cut.gain < 0) {
        make_leaf(node, tree);
        continue;
      }
      gains[cut.column] += cut.gain * weight_;
      const int left = int(tree.columns.size());
      tree.columns[node.index] = cut.column;
      tree.thresholds[node.index] = partition(node, cut);
      tree.next[node.index] = left;
      tree.columns.resize(left + 2, Tree<T>::leaf);
      tree.thresholds.resize(left + 2);
      tree.next.resize(left + 2);
      open.push_back({left + 1, node.begin + cut.left, node.count - cut.left, node.depth + 1});
      open.push_back({left, node.begin, cut.left, node.depth + 1});
    }
    return tree;
  }

 private:
  struct Node {
    int index;
    int begin;
    int count;
    int depth;
  };

  struct Cut {
    double gain = -1;
    int left = 0;  ///< How many rows go left.
    Index last_rank = 0;
    int column = 0;
  };

  struct Sample {
    double weight;
    double pull;  ///< Its weighted offset from the mean, if one number tells that.
  };

  struct Bin {
    Sample sums = {};
    Index count = 0;

    void add(const Bin& other) {
      sums.weight += other.sums.weight;
      sums.pull += other.sums.pull;
      count += other.count;
    }
  };

  bool is_scalar() const { return targets_.outputs == (targets_.has_classes() ? 2 : 1); }

  void measure(const Node& node) {
    const int* rows = &rows_[node.begin];
    mean_.setZero();
    double total = 0;
    for (int i = 0; i < node.count; ++i) {
      const double weight = samples_[i].weight = weights_[rows[i]];
      total += weight;
      if (targets_.has_classes())
        mean_[targets_.classes[rows[i]]] += weight;
      else
        mean_ +=
            weight * (targets_.numbers.row(rows[i]) - targets_.numbers.row(rows[0])).transpose();
    }
    weight_ = total;
    mean_ /= total;
    if (!targets_.has_classes()) mean_ += targets_.numbers.row(rows[0]).transpose();
    for (int i = 0; is_scalar() && i < node.count; ++i) {
      const double offset = targets_.has_classes() ? targets_.classes[rows[i]] - mean_[1]
                                                   : targets_.numbers(rows[i], 0) - mean_[0];
      samples_[i].pull = samples_[i].weight * offset;
    }
  }

  bool may_split(const Node& node) const {
    if (node.count / 2 < limits_.min_leaf) return false;
    if (limits_.max_depth > 0 && node.depth >= limits_.max_depth) return false;
    const int* rows = &rows_[node.begin];
    return std::any_of(rows, rows + node.count,
                       [&](int row) { return targets_.differ(row, rows[0]); });
  }

  /// Draws columns until it has tried `features` that can be cut here.
  Cut best_cut(const Node& node, Random& random) {
    const auto draw = [&](Index place) {
      if (place == x_.cols()) return candidates_[0];
      std::swap(candidates_[place], candidates_[place + random.below(x_.cols() - place)]);
      return candidates_[place];
    };
    const int bits = limits_.is_exact ? 31 : std::clamp(bits_in(node.count) - 1, 4, 7);
    Cut best;
    int upcoming = draw(0);
    for (Index drawn = 0, tried = 0; drawn < x_.cols() && tried < limits_.features; ++drawn) {
      const int column = std::exchange(upcoming, draw(drawn + 1));
      if (!order_.read(&ranks_(column, 0), &ranks_(upcoming, 0), &rows_[node.begin], node.count,
                       bits))
        continue;
      Cut cut = is_scalar() && !limits_.is_exact ? scan_histogram(node) : scan_sorted(node);
      cut.column = column;
      tried += int(cut.gain >= 0);
      if (cut.gain > best.gain) best = cut;
    }
    return best;
  }

  /// The floor keeps rounding from passing for a gain, where one side has almost no weight.
  double gain(double squares, double left_weight) const {
    return squares / (left_weight * (weight_ - left_weight) + (1e-10 * weight_ * weight_ + 1e-300));
  }

  /// With one number to a row and few keys, the rows need no order.
  Cut scan_histogram(const Node& node) {
    std::fill_n(bins_.begin(), order_.key_count(), Bin{});
    for (int i = 0; i < node.count; ++i) bins_[order_.key(i)].add({samples_[i], 1});
    Cut best;
    Bin left;
    for (int key = 0; key + 1 < order_.key_count(); ++key) {
      left.add(bins_[key]);
      const double found = gain(left.sums.pull * left.sums.pull, left.sums.weight);
      if (found > best.gain && std::min(left.count, node.count - left.count) >= limits_.min_leaf) {
        best = {found, int(left.count), order_.last_rank(key)};
      }
    }
    return best;
  }

  Cut scan_sorted(const Node& node) {
    order_.sort(node.count);
    const int* rows = &rows_[node.begin];
    const Sample* samples = samples_.data();
    if (is_scalar()) {
      return scan_with(node, [samples, sum = 0.0](int position) mutable {
        sum += samples[position].pull;
        return sum * sum;
      });
    }
    left_.setZero();
    if (!targets_.has_classes()) {
      return scan_with(node, [&](int position) {
        left_ +=
            samples[position].weight * (targets_.numbers.row(rows[position]).transpose() - mean_);
        return left_.squaredNorm();
      });
    }
    // |c - w p|^2 for the left rows' class weights c, in a time that the classes do not affect.
    return scan_with(node, [&, purity = mean_.squaredNorm(), squares = 0.0, cross = 0.0,
                            total = 0.0](int position) mutable {
      const int k = targets_.classes[rows[position]];
      const double weight = samples[position].weight;
      squares += weight * (2 * left_[k] + weight);
      left_[k] += weight;
      cross += weight * mean_[k];
      total += weight;
      return std::max(squares + total * (total * purity - 2 * cross), 0.0);
    });
  }

  /// `add(position)` moves a row to the left, and returns |S|^2.
  template <class Add>
  Cut scan_with(const Node& node, Add add) const {
    const RankOrder::Entry* entries = order_.entries();
    const int least = int(limits_.min_leaf);
    Cut best;
    double left = 0;
    for (int i = 0; i < node.count - least; ++i) {
      const double squares = add(entries[i].position);
      left += samples_[entries[i].position].weight;
      const double found = gain(squares, left);
      if (found > best.gain && entries[i].key != entries[i + 1].key && i + 1 >= least) {
        best = {found, i + 1, order_.last_rank(entries[i].key)};
      }
    }
    return best;
  }

  /// Returns the threshold, halfway between the two sides.
  T partition(const Node& node, const Cut& cut) {
    const int* ranks = ranks_.row(cut.column).data();
    int* const rows = &rows_[node.begin];
    for (int i = 0, left = 0; i < node.count; ++i) {
      std::swap(rows[i], rows[left]);
      left += int(ranks[rows[left]] <= cut.last_rank);
    }
    const auto by_rank = [ranks](int a, int b) { return ranks[a] < ranks[b]; };
    const T below = x_(*std::max_element(rows, rows + cut.left, by_rank), cut.column);
    const T above = x_(*std::min_element(rows + cut.left, rows + node.count, by_rank), cut.column);
    const T middle = (below + above) / 2;
    return middle < above ? middle : below;
  }

  void make_leaf(const Node& node, Tree<T>& tree) const {
    tree.next[node.index] = int(tree.leaf_starts.size()) - 1;
    for (int k = 0; k < mean_.size(); ++k) {
      if (mean_[k] == 0) continue;
      tree.outputs.push_back(k);
      tree.values.push_back(mean_[k]);
    }
    tree.leaf_starts.push_back(int(tree.values.size()));
  }

  MatrixView<T> x_;
  const Matrix<int>& ranks_;
  const TreeTargets& targets_;
  TreeLimits limits_;
  Weights weights_;
  std::vector<int> rows_;
  std::vector<int> candidates_;
  RankOrder order_;
  std::array<Bin, 128> bins_;
  std::vector<Sample> samples_;  ///< Of the node in hand, as are the members below.
  double weight_ = 0;
  Vector<double> mean_;
  Vector<double> left_;
};

/// Puts `usual_features` in place of 0.
inline TreeLimits checked_limits(std::string_view function, Index rows, Index columns,
                                 TreeLimits limits, Index usual_features) {
  require(std::max(rows, columns) < (1 << 30), function, "the data is ", rows, " x ", columns,
          ", but the limit is 2^30 each way");
  require_at_least(function, "max_depth", limits.max_depth, 0);
  require_at_least(function, "min_leaf", limits.min_leaf, 1);
  require_at_least(function, "features", limits.features, 0);
  require(limits.features <= columns, function, limits.features,
          " features asked for, but there are ", columns, " columns");
  if (limits.features == 0) limits.features = std::max<Index>(usual_features, 1);
  return limits;
}

/// Scaled to sum to 1, unless all are 0.
inline Vector<double> as_shares(const Vector<double>& gains) {
  return gains / (gains.sum() > 0 ? gains.sum() : 1);
}

}  // namespace faceml::detail
