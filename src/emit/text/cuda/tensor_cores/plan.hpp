// Which products run on tensor cores, and where their matrices live.
#pragma once

#include <unordered_map>

#include "ir/matrix.hpp"

namespace cubelet::text {

struct TensorCores {
  int architecture = 75;
  bool has_wgmma = false;  ///< Only sm_90a has it.
};

/// Every instruction multiplies 16 rows by 8 columns or more, to a depth of this many bytes.
inline constexpr int step_bytes = 32;
inline constexpr int warp_units = 32, group_warps = 4;

/// How a sum is spread over the warps of its scope, in fragments of 16 x 8 of which each unit holds 4 elements.
/// The warps form a grid, in which consecutive ones lie below each other, and any others are idle. A warp has every
/// `warps_down`-th band of 16 rows, and in each of those a run of fragments side by side.
struct FragmentLayout {
  int warps_down = 1, warps_across = 1;
  int bands = 0, run = 0;
  bool in_groups = false;  ///< Four warps hold what one `wgmma` does.

  int warps() const { return warps_down * warps_across; }
  int registers() const { return bands * run * 4; }
};

/// Depends on nothing but the shape, so that two sums of one shape have each element in the same unit.
std::optional<FragmentLayout> choose_layout(const ir::Kernel& kernel, ir::MatrixShape shape, TensorCores cores);

enum class Home : std::uint8_t {
  portable,   ///< Left to `lower_matrices`.
  registers,  ///< In its `FragmentLayout`.
  left,       ///< In shared memory, in blocks of 8 rows by 16 bytes, which is what `ldmatrix` and `wgmma` read.
  right,      ///< The same for its transpose.
};

class TensorCorePlan {
 public:
  TensorCorePlan(const ir::Kernel& kernel, TensorCores cores);

  bool is_empty() const { return homes_.empty(); }
  bool is_native(const ir::Inst& product) const;
  Home home_of(ir::Value matrix) const;
  /// Whether an `each` touches a matrix in registers, and so must run each element on the unit that has it.
  bool follows_fragments(ir::Value each) const;

 private:
  /// Whether a `matrix_get` or `matrix_set` is at the element of an `each` over a matrix of the same shape.
  bool is_at_own_element(const ir::Inst& access) const;

  const ir::Kernel& kernel_;
  TensorCores cores_;
  std::unordered_map<ir::Value, Home> homes_;
};

}  // namespace cubelet::text
