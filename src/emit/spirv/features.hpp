// What a Vulkan device may have beyond version 1.2 with no optional feature.
#pragma once

#include <bitset>
#include <span>
#include <string>
#include <vector>

#include "ir/type.hpp"

namespace cubelet::spirv {

/// docs/vulkan.md says what each needs of a device.
enum class Feature : std::uint8_t {
  int64,
  narrow_integers,
  float64,
  ieee,
  subnormals,
  rounding,
  float16,
  fma,
  int64_atomics,
  float_atomics,
  double_atomics,
  addresses,
  memory_model,
  subgroups,
  reconvergence,
  matrices,
  tensor_addressing,
  // The runtime's own, which change no code.
  unified_memory,
  timestamps,
};
inline constexpr std::size_t feature_count = static_cast<std::size_t>(Feature::timestamps) + 1;

/// A product that a subgroup does in one instruction: rows x depth by depth x columns.
struct MatrixInstruction {
  int rows, columns, depth;
  Elem left, right, sum;
};

class Features {
 public:
  std::vector<MatrixInstruction> products;  ///< They count only with `Feature::matrices`.
  /// lavapipe loads from an address that is the same for all units even where none of them is active.
  bool loads_for_nobody = false;
  /// lavapipe has the whole workgroup wait at a subgroup's barrier. Its subgroups run in step, and so need none.
  bool widens_barriers = false;
  /// lavapipe gets a quotient wrong if it finds that an operand is always +0.
  bool misdivides_zeros = false;

  bool has(Feature feature) const { return bits_[static_cast<std::size_t>(feature)]; }
  void set(Feature feature, bool present = true) { bits_[static_cast<std::size_t>(feature)] = present; }
  /// Removes each that builds on one which is missing.
  void drop_unfounded();
  /// Adds those that the present ones build on.
  void add_foundations();
  std::vector<std::string> names() const;

 private:
  std::bitset<feature_count> bits_;
};

/// Throws an error of kind `argument`, which names `origin`, if there is no such feature.
Feature parse_feature(std::string_view name, std::string_view origin);

}  // namespace cubelet::spirv
