// Which products go to a target's matrix instructions, and where their matrices live.
#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "ir/row_reduction.hpp"
#include "ir/tile_product.hpp"

namespace cubelet::passes {

inline bool is_byte(Elem elem) { return elem == Elem::i8 || elem == Elem::u8; }
inline bool is_fp8(Elem elem) { return elem == Elem::e4m3 || elem == Elem::e5m2; }

enum class Home : std::uint8_t {
  portable,   ///< Left to `lower_matrices`. A native product copies it in and out.
  registers,  ///< A sum, a held factor or a plane's column, of which each unit touches only its own elements.
  left,       ///< A left factor that only native products use.
  right,
};

class MatrixPlan {
 public:
  /// Whether the target has instructions for a `matrix_mma` or a tile product of the kernel.
  using IsNative = std::function<bool(const ir::Inst& product)>;

  /// With `keeps_rows`, a column can lie in the registers of the units that have its rows of a sum.
  MatrixPlan(const ir::Kernel& kernel, IsNative has_product, bool keeps_rows);

  bool is_empty() const { return homes_.empty(); }
  bool is_native(const ir::Inst& product) const { return is_native_(product); }
  Home home_of(ir::Value matrix) const;
  /// Whether it is the left factor of a native `mma_async`.
  bool is_held_factor(ir::Value matrix) const { return held_.contains(matrix); }
  /// Whether an `each` touches a matrix in registers, and so must run each element on the unit that has it.
  bool follows_fragments(ir::Value each) const;

 private:
  void choose_homes(const ir::Inst& product);
  /// Takes the matrices that `region` needs elsewhere out of registers. It gives whether there were any.
  bool evict(ir::RegionId region, ir::Value exempt);
  /// Whether a `matrix_get` or `matrix_set` is at the element of an `each` over a matrix of the same shape, or at a
  /// column's element for that row.
  bool is_at_own_element(const ir::Inst& access) const;

  const ir::Kernel& kernel_;
  IsNative is_native_;
  std::unordered_map<ir::Value, Home> homes_;
  std::set<ir::Value> held_;
};

}  // namespace cubelet::passes
