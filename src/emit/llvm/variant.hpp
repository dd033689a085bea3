// The analyses of one version of a kernel, and the layout of its scratch memory.
#pragma once

#include <span>
#include <unordered_map>

#include "emit/llvm/access.hpp"
#include "emit/llvm/parts.hpp"
#include "emit/llvm/prefetches.hpp"
#include "emit/llvm/streaming.hpp"
#include "ir/info_layout.hpp"
#include "passes/float_ranges.hpp"
#include "passes/tallies.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::cpu {

/// A kernel that was cut into gangs, and what all its functions share.
struct Variant {
  /// `result` is a value that will be asked for after the kernel's body, if any is.
  Variant(const ir::Kernel& cut, int gang_lanes, ir::Value result = ir::none);

  const ir::Kernel& kernel;
  int lanes;
  passes::Uniformity uniformity;
  std::vector<Likely> patterns;
  std::vector<bool> is_picked_by_data, is_picked_by_parity;
  passes::Ranges ranges;
  std::vector<passes::FloatOperands> float_operands;
  std::vector<ir::Value> old_values;
  int mask_bits;
  ir::InfoLayout info;
  Parts parts;
  std::vector<bool> is_used, is_used_whole;  ///< The second leaves out the uses of one component.
  std::vector<bool> is_used_under_mask;      ///< By a select or a set, or by what one of those takes.
  /// Checks that only guard loads. Each load makes its own, on the paths that need it.
  std::vector<bool> is_put_off;
  std::vector<std::int64_t> scratch_offsets;  ///< By memory.
  std::unordered_map<ir::Value, std::int64_t> export_offsets;
  std::int64_t scratch_bytes = 0;
  std::vector<Ref> functions, tables;
  std::unordered_map<ir::Value, Stream> streams;
  std::unordered_map<ir::Value, Prefetch> prefetches;
  std::span<const passes::Tally> tallies;
  SlowPathObserver observer;
  bool is_interior = false;
};

}  // namespace cubelet::cpu
