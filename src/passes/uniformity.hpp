// How values differ between units that run together, and where those units take different paths.
#pragma once

#include <map>

#include "ir/kernel.hpp"
#include "passes/ranges.hpp"

namespace cubelet::passes {

/// How one value differs between the units that are active where it is computed.
struct Spread {
  /// If false, each lane has lane 0's value plus its offset, and lane 0's value follows from the operands' lane 0.
  bool varying = false;
  std::vector<std::int64_t> offsets = {};  ///< One per lane, starting with 0. Empty if all are 0.
  int zero_bits = 0;                       ///< So many low bits of lane 0's value are 0.

  bool is_uniform() const { return !varying && offsets.empty(); }
  /// By how much each lane exceeds the one before, if that is the same for all.
  std::optional<std::int64_t> stride() const;
  bool operator==(const Spread&) const = default;
};

class Uniformity {
 public:
  /// Across a cube, where `unit_pos` and the plane operations vary and there are no offsets.
  static Uniformity across_cube(const ir::Kernel& kernel) { return {kernel, 0}; }
  /// Across the SIMD lanes of a kernel that was cut into gangs.
  static Uniformity across_lanes(const ir::Kernel& kernel, int lanes) { return {kernel, lanes}; }

  const Spread& operator[](ir::Value value) const { return spreads_[value]; }
  bool is_uniform(ir::Value value) const { return spreads_[value].is_uniform(); }

  /// Whether units may leave this loop at different times.
  bool leaves_apart(ir::Value loop) const { return leaves_apart_[loop]; }
  /// Whether some units may take a jump of this loop while others do not.
  bool jumps_apart(ir::Value loop) const { return jumps_apart_[loop]; }
  /// Whether some units may be off inside this branch or loop, of those that came to it.
  bool parts_units(ir::Value construct) const;
  /// Whether a unit that does not run this `set` may still need the variable's old value.
  bool is_partial(ir::Value set) const { return is_partial_[set]; }

 private:
  Uniformity(const ir::Kernel& kernel, int lanes);

  void scan(ir::RegionId region);
  void scan_variable_use(ir::Value value);
  void scan_jump(ir::Value jump);
  Spread spread_of(ir::Value value);
  Spread spread_of_integer(const ir::Inst& inst);
  Spread spread_of_division(const ir::Inst& inst, std::int64_t divisor, bool wants_quotient);
  std::optional<Spread> spread_of_shifted_division(const ir::Inst& inst, std::int64_t divisor, bool wants_quotient);
  void merge(ir::Value into, const Spread& spread);
  void raise(std::vector<bool>& flags, ir::Value value);

  const ir::Kernel& kernel_;
  int lanes_;
  Ranges ranges_;
  std::vector<Spread> spreads_;
  std::vector<bool> leaves_apart_, jumps_apart_, skips_apart_, is_partial_, is_merged_, is_read_at_home_;
  std::vector<std::size_t> depths_;       ///< Of variables.
  std::map<ir::Value, ir::Value> loops_;  ///< By variable, the first loop of its own region that uses it.
  std::vector<ir::Value> around_;         ///< The constructs around the instruction that is being scanned.
  bool changed_ = false;
};

/// Whether the lanes may leave some loop in different rounds.
bool has_diverging_loop(const ir::Kernel& kernel, const Uniformity& uniformity);

}  // namespace cubelet::passes
