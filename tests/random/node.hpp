// A random program is a tree, written as `(head:type numbers... children...)`. docs/testing.md lists the heads.
//
// Whatever a tree refers to and does not declare reads as 0 and ignores writes, and a jump whose target is gone does
// nothing. So a program stays valid when parts of it are cut away, and without `plain` or `window` arrays free of
// races.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/op.hpp"

namespace cubelet::fuzz {

using ir::Op;
using ir::Type;

struct Node {
  std::string head;
  Type type = {};
  std::vector<std::int64_t> numbers = {};
  std::vector<Node> children = {};

  /// The variable, array, function or loop that the node declares or refers to.
  std::int64_t id() const { return numbers.at(0); }
  const Node& operator[](std::size_t child) const { return children.at(child); }
  bool operator==(const Node&) const = default;
};

inline constexpr Type index_type = Elem::index, bool_type = Elem::boolean;

/// A reduction or an atomic names its operation by a position in one of these lists.
inline constexpr Op combiners[] = {Op::add, Op::mul, Op::min, Op::max, Op::bit_and, Op::bit_or};
inline constexpr Op atomics[] = {Op::atomic_add, Op::atomic_min, Op::atomic_max,      Op::atomic_and,
                                 Op::atomic_or,  Op::atomic_xor, Op::atomic_exchange, Op::atomic_compare_exchange};
/// The first this many of `atomics` give the same memory in any order.
inline constexpr int commutative_atomics = 6;

/// A signed integer is written by its value, and anything else by its bits.
Node constant(Type type, std::int64_t number);

std::string print(const Node& node);
/// Reads what `print` wrote. A `;` starts a comment. Throws `std::runtime_error` on anything else.
Node parse(std::string_view text);

}  // namespace cubelet::fuzz
