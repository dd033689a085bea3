#include "shrink.hpp"

namespace cubelet::fuzz {
namespace {

class Shrinker {
 public:
  Shrinker(Node program, const std::function<bool(const Node&)>& still_fails)
      : program_(std::move(program)), still_fails_(still_fails) {}

  /// Statements go first, since each one that is cut saves the trials of all its expressions.
  Node run() {
    for (Node before; before != program_;) {
      before = program_;
      cut_statements(program_);
      simplify(program_);
    }
    return program_;
  }

 private:
  /// Replaces `node`, a part of the program, if the program then still fails.
  bool attempt(Node& node, Node replacement) {
    if (replacement == node) return false;
    std::swap(node, replacement);
    if (still_fails_(program_)) return true;
    std::swap(node, replacement);
    return false;
  }

  void cut_statements(Node& node) {
    if (node.head == "do" || node.head == "program") {
      for (std::size_t count = (node.children.size() + 1) / 2; count > 0; count /= 2) {
        for (std::size_t end = node.children.size(); end >= count; end -= count) {
          Node shorter = node;
          shorter.children.erase(shorter.children.begin() + (end - count), shorter.children.begin() + end);
          attempt(node, std::move(shorter));
        }
      }
    }
    for (Node& child : node.children) {
      for (std::size_t i = 0; node.head == "do" && i < child.children.size(); ++i) {
        if (child.head != "do" && child[i].head == "do" && attempt(child, child[i])) break;
      }
      if (node.head == "do" && child.head == "do" && child.children.size() == 1) attempt(child, child[0]);
      cut_statements(child);
    }
  }

  void simplify(Node& node) {
    if (node.head == "cubes" || node.head == "units") return shrink_grid(node);
    for (std::size_t i = 0; i < node.children.size(); ++i) {
      Node& child = node.children[i];
      const bool is_expression =
          !child.type.is_void() && node.head != "program" && node.head != "parameters" && node.head != "do";
      // An `emit` takes any type, and a rounded result must stay the last step.
      if (is_expression && node.head != "approximate") simplify_expression(child, node.head == "emit");
      simplify(child);
    }
  }

  void simplify_expression(Node& node, bool may_change_type) {
    if (node.head == "constant" || attempt(node, constant(node.type, 0)) || attempt(node, constant(node.type, 1)))
      return;
    // These two make a value small or uniform, which their children need not be.
    for (std::size_t i = 0; i < node.children.size() && node.head != "small" && node.head != "cube_reduce";) {
      i = (may_change_type || node[i].type == node.type) && attempt(node, node[i]) ? 0 : i + 1;
    }
  }

  void shrink_grid(Node& node) {
    for (int axis = 2; axis >= 0; --axis) {
      const auto with = [&](std::int64_t extent) {
        Node smaller = node;
        smaller.numbers[axis] = extent;
        return attempt(node, std::move(smaller));
      };
      for (bool shrank = !with(1); shrank;) shrank = node.numbers[axis] > 3 && with((node.numbers[axis] + 1) / 2);
    }
  }

  Node program_;
  const std::function<bool(const Node&)>& still_fails_;
};

}  // namespace

Node shrink(Node program, const std::function<bool(const Node&)>& still_fails) {
  return Shrinker(std::move(program), still_fails).run();
}

}  // namespace cubelet::fuzz
