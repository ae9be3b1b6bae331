/// A trained cascade of Haar features, as plain data. `io/cascade_file.hpp` reads one.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <faceml/core/archive.hpp>
#include <faceml/image/geometry.hpp>

namespace faceml {

struct Cascade {
  /// The longest side of a window, and the most nodes in a tree.
  static constexpr Index max_window = 128;
  static constexpr Index max_nodes = 32;

  struct Rectangle {
    Box box = {};
    float weight = 0;
  };

  /// Where a test leads: to a later node of the same tree or, if `node` is 0, to a vote.
  struct Branch {
    Index node = 0;
    float vote = 0;
  };

  /// Tests a weighted sum of two or three rectangles, over the window's contrast.
  struct Node {
    std::vector<Rectangle> rectangles = {};
    bool tilted = false;  ///< Each rectangle is turned 45 degrees clockwise about its first corner.
    float threshold = 0;
    Branch below = {};
    Branch above = {};
  };

  using Tree = std::vector<Node>;

  /// A window passes if its trees' votes add up to the threshold.
  struct Stage {
    std::vector<Tree> trees = {};
    float threshold = 0;
  };

  Size window = {};
  std::vector<Stage> stages = {};

  /// Throws unless every rectangle lies in the window and every branch leads to a vote.
  void check(std::string_view function) const {
    detail::require(std::min(window.width, window.height) >= 3 &&
                        std::max(window.width, window.height) <= max_window,
                    function, "the cascade's window is ", window, ", but a side must be from 3 to ",
                    max_window);
    detail::require(!stages.empty(), function, "the cascade has no stages");
    for (std::size_t i = 0; i < stages.size(); ++i) {
      const std::vector<Tree>& trees = stages[i].trees;
      const bool is_valid =
          std::isfinite(stages[i].threshold) &&
          std::all_of(trees.begin(), trees.end(), [&](const Tree& tree) { return fits(tree); });
      detail::require(is_valid, function, "stage ", i,
                      " of the cascade has a rectangle outside the window, a broken tree or a "
                      "number that is not finite");
    }
  }

  static std::string kind() { return "cascade"; }

  void store(Archive& archive) const {
    std::vector<float> numbers;
    const auto put = [&](auto... values) { (numbers.push_back(static_cast<float>(values)), ...); };
    put(window.width, window.height, stages.size());
    for (const Stage& stage : stages) {
      put(stage.threshold, stage.trees.size());
      for (const Tree& tree : stage.trees) {
        put(tree.size());
        for (const Node& node : tree) {
          put(node.tilted, node.threshold, node.below.node, node.below.vote, node.above.node,
              node.above.vote, node.rectangles.size());
          for (const auto& [box, weight] : node.rectangles) {
            put(box.x, box.y, box.width, box.height, weight);
          }
        }
      }
    }
    archive.put("numbers", numbers);
  }

  static Cascade restore(const Archive& archive) {
    const auto numbers = archive.get<std::vector<float>>("numbers");
    std::size_t used = 0;
    const auto real = [&] {
      Archive::expect(used < numbers.size(), "the cascade is incomplete");
      return numbers[used++];
    };
    const auto count = [&] { return static_cast<Index>(std::clamp(real(), -1.0F, 1e9F)); };
    const auto read_node = [&] {
      Node node{{}, count() != 0, real(), {count(), real()}, {count(), real()}};
      for (Index i = count(); i > 0; --i) {
        node.rectangles.push_back({{count(), count(), count(), count()}, real()});
      }
      return node;
    };
    Cascade cascade{{count(), count()}, {}};
    for (Index s = count(); s > 0; --s) {
      cascade.stages.push_back({{}, real()});
      for (Index t = count(); t > 0; --t) {
        Tree& tree = cascade.stages.back().trees.emplace_back();
        for (Index n = count(); n > 0; --n) tree.push_back(read_node());
      }
    }
    cascade.check("load");
    return cascade;
  }

 private:
  bool fits(const Rectangle& rectangle, bool tilted) const {
    const Box& box = rectangle.box;
    return std::isfinite(rectangle.weight) &&
           std::min({box.x, box.y, box.width, box.height}) >= 0 &&
           std::max({box.x, box.y, box.width, box.height}) <= max_window &&
           box.right() <= window.width &&
           box.bottom() + (tilted ? box.width : 0) <= window.height &&
           (!tilted || box.x >= box.height);
  }

  bool fits(const Tree& tree) const {
    const Index size = std::ssize(tree);
    bool valid = size >= 1 && size <= max_nodes;
    for (Index i = 0; i < size; ++i) {
      const Node& node = tree[i];
      valid = valid && std::isfinite(node.threshold) && node.rectangles.size() <= 3;
      for (const Rectangle& part : node.rectangles) valid = valid && fits(part, node.tilted);
      for (const Branch& branch : {node.below, node.above}) {
        valid = valid && std::isfinite(branch.vote) &&
                (branch.node == 0 || (branch.node > i && branch.node < size));
      }
    }
    return valid;
  }
};

}  // namespace faceml
