// How a kernel that was compiled for a CPU is called.
#pragma once

#include <cstdint>
#include <string>

namespace cubelet::cpu {

struct LaunchData {
  void* const* buffers;  ///< In binding order, and then the `TallyUse` of each tally.
  const void* info;      ///< The info block.
  std::int64_t cube_count[3];
  /// Called once per unit that reaches a `report`, from any thread, with one word per argument of the message.
  void (*report)(void* sink, std::uint32_t message, const std::uint64_t* arguments);
  void* sink;
};

/// Runs the items, which are cubes if it is exported, from `x_begin` up to `x_end`, which is greater, of one row of the
/// grid. `scratch` is this thread's own, and holds the shared and local memory.
using Entry = void (*)(const LaunchData* launch, std::int64_t x_begin, std::int64_t x_end, std::int64_t y,
                       std::int64_t z, void* scratch);

/// The function in a kernel's second object file, if it has one.
inline std::string edge_of(const std::string& entry) { return entry + ".edge"; }

inline constexpr int scratch_alignment = 64;

}  // namespace cubelet::cpu
