// Refusing a kernel whose arrays do not fit, with the line of each.
#include <algorithm>

#include "passes/layout_shared_memory.hpp"
#include "runtime/device_state.hpp"
#include "support/fail.hpp"

namespace cubelet::detail {
namespace {

constexpr std::size_t most_lines = 12;

/// As the user wrote it, as far as that is known: "shared<float>(4096)".
std::string declaration_of(const ir::Memory& memory, std::string_view space) {
  constexpr const char* names[] = {"index_t", "e2m1",    "e2m3",    "e3m2",     "e4m3",     "e5m2",     "ue8m0",
                                   "f16",     "bf16",    "tf32",    "float",    "double",   "int8_t",   "int16_t",
                                   "int",     "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t", "bool"};
  static_assert(std::size(names) == elem_count);
  const char* const type = names[static_cast<int>(memory.type.elem)];
  if (memory.type.width == 1) return fmt::format("{}<{}>({})", space, type, memory.count);
  return fmt::format("{}<Vec<{}>>({}, {})", space, type, memory.count, memory.type.width);
}

void check_space(const ir::Kernel& kernel, std::span<const std::uint32_t> used, ir::Space space, std::int64_t limit,
                 const DeviceState& device, Location launch) {
  std::vector<const ir::Memory*> arrays;
  std::int64_t total = 0;
  for (const std::uint32_t memory : used) {
    if (kernel.memories[memory].space != space) continue;
    arrays.push_back(&kernel.memories[memory]);
    total += arrays.back()->bytes();
  }
  if (total <= limit) return;
  // Arrays that are never alive together share their bytes.
  if (space == ir::Space::shared) total = std::min(total, passes::layout_shared_memory(kernel).bytes);
  if (total <= limit) return;

  const std::string_view name = space == ir::Space::shared ? "shared" : "local";
  const Location last = kernel.where(arrays.back()->location);
  const std::size_t left_out = arrays.size() - std::min(arrays.size(), most_lines);
  if (left_out > 0) std::ranges::sort(arrays, std::greater(), &ir::Memory::bytes);
  arrays.resize(arrays.size() - left_out);

  std::size_t line_width = 0, declaration_width = 0;
  for (const ir::Memory* array : arrays) {
    line_width = std::max(line_width, describe(kernel.where(array->location)).size());
    declaration_width = std::max(declaration_width, declaration_of(*array, name).size());
  }
  std::string lines;
  for (const ir::Memory* array : arrays) {
    lines += fmt::format("  {:{}}  {:{}}   {} bytes\n", describe(kernel.where(array->location)), line_width,
                         declaration_of(*array, name), declaration_width, array->bytes());
  }
  if (left_out > 0) lines += fmt::format("  and {} that are no larger\n", left_out);
  fail(ErrorKind::limit, last.line > 0 ? last : launch,
       "kernel \"{}\" asks for {} bytes of {} memory, but {} has {}.\n"
       "{}Use smaller {}, or size them from device_properties().max_{}_memory.",
       kernel.settings.name, total, name, device.title(), limit, lines, space == ir::Space::shared ? "tiles" : "arrays",
       name);
}

}  // namespace

void check_memory_limits(const ir::Kernel& kernel, const DeviceState& device, Location where) {
  const std::vector<std::uint32_t> used = ir::memories_used(kernel, ir::Kernel::body);
  const DeviceProperties& properties = device.capabilities.properties;
  check_space(kernel, used, ir::Space::shared, properties.max_shared_memory, device, where);
  check_space(kernel, used, ir::Space::local, properties.max_local_memory, device, where);
}

}  // namespace cubelet::detail
