// From a traced kernel to Metal Shading Language, and what a runtime must know to launch it.
#pragma once

#include "passes/explain/features.hpp"

namespace cubelet::text {

/// As MTLLanguageVersion has them.
inline constexpr std::uint32_t msl_3_1 = 3 << 16 | 1, msl_3_2 = 3 << 16 | 2;

/// Metal has 31 slots for buffers. The last two hold the addresses of the buffers that have no slot, and the
/// parameters.
inline constexpr std::uint32_t metal_address_slot = 29, metal_parameter_slot = 30;

/// How a buffer reaches the kernel. It goes by its address if its position is past the slots, and if it overlaps
/// another, which Metal forbids for those in slots.
enum class MetalBinding : std::uint8_t { slot, read_by_address, written_by_address };

struct MetalSource {
  std::string text, entry_point;
  std::uint32_t language = msl_3_1;  ///< 3.2 if the kernel has a fence.
  passes::portable::Interface interface;
  std::vector<MetalBinding> bindings;  ///< For each buffer argument, and then for the report buffer if there is one.
};

/// What every Apple GPU from the M1 on has.
DeviceProperties metal_properties();
passes::Abilities metal_abilities(const KernelSettings& settings);

/// From what `to_ir` gives to the optimised kernel that every variant starts from.
ir::Kernel optimise_for_metal(const ir::Kernel& traced);
MetalSource generate_metal(const ir::Kernel& optimised, bool in_pieces);

/// Throws an error of kind `limit` unless the kernel fits `device`.
void check_metal_limits(const ir::Kernel& traced, const passes::portable::Interface& interface,
                        std::int64_t max_shared_memory, const std::string& device);

}  // namespace cubelet::text
