// A product of two matrices that lie in shared arrays is an `each` over its sum, whose region works out one element.
// Its further operands describe the factors, so that a target with matrix instructions can leave the region aside.
//
//   each sum, left's start, left's form, right's start, right's form #depth
//
// A left factor without a swizzle is held: it is the plane's own matrix that the region reads.
#pragma once

#include "ir/matrix.hpp"

namespace cubelet::ir {

/// Its lines, which are rows or columns, are cut into panels of `span` bytes. Each panel is a swizzled tile.
struct TileFactor {
  std::uint32_t memory = 0;
  Swizzle swizzle = Swizzle::bytes128;
  bool along_depth = true;  ///< Whether its lines run along the depth.
  int planes = 1;           ///< How many blocks of the sum it spans. If it is held, how many planes multiply together.

  static constexpr int max_planes = 32;

  static TileFactor from(Bits form) {
    return {static_cast<std::uint32_t>(form >> 8), static_cast<Swizzle>(form >> 6 & 3), (form >> 5 & 1) != 0,
            static_cast<int>(form & 31) + 1};
  }
  std::int64_t form() const {
    return std::int64_t{memory} << 8 | static_cast<int>(swizzle) << 6 | int{along_depth} << 5 | (planes - 1);
  }
  bool is_held() const { return swizzle == Swizzle::none; }
  int span() const { return 16 << static_cast<int>(swizzle); }
  int alignment() const { return 8 * span(); }
};

struct TileProduct {
  TileFactor left, right;
  int depth;

  /// Positions among the operands. A start counts elements.
  static constexpr int left_start = 1, right_start = 3;

  static bool is(const Inst& inst) { return inst.op == Op::each && inst.operands.size() > 1; }
  static TileProduct of(const Kernel& kernel, const Inst& each) {
    return {TileFactor::from(kernel[each.operands[left_start + 1]].immediate),
            TileFactor::from(kernel[each.operands[right_start + 1]].immediate), static_cast<int>(each.immediate)};
  }
};

/// Why such an `each` is wrong, apart from its region, if it is.
std::optional<std::string> find_tile_product_fault(const Kernel& kernel, const Inst& each);

/// Why factors of this type cannot add to a sum of that, if they cannot.
std::optional<std::string> find_factor_fault(Elem factor, Elem sum);

}  // namespace cubelet::ir
