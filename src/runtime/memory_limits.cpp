#include <algorithm>

#include "passes/layout_shared_memory.hpp"
#include "passes/memory_limit.hpp"
#include "runtime/device_state.hpp"

namespace cubelet::detail {

void check_memory_limits(const ir::Kernel& kernel, const DeviceState& device, Location where) {
  const DeviceProperties& properties = device.capabilities.properties;
  for (const ir::Space space : {ir::Space::shared, ir::Space::local}) {
    const std::int64_t limit = space == ir::Space::shared ? properties.max_shared_memory : properties.max_local_memory;
    std::int64_t bytes = passes::bytes_used(kernel, space);
    // Arrays that are never alive together share their bytes.
    if (bytes > limit && space == ir::Space::shared)
      bytes = std::min(bytes, passes::layout_shared_memory(kernel).bytes);
    if (bytes > limit) passes::refuse_memory(kernel, {space, bytes, limit, device.title(), where});
  }
}

}  // namespace cubelet::detail
