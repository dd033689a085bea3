#include "passes/memory_limit.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace cubelet::passes {
namespace {

constexpr std::size_t most_lines = 12;

/// As the user wrote it, as far as that is known: "shared<float>(4096)".
std::string declaration_of(const ir::Memory& memory, std::string_view space) {
  constexpr const char* names[] = {"index_t", "e2m1",    "e2m3",    "e3m2",     "e4m3",     "e5m2",     "ue8m0",
                                   "f16",     "bf16",    "tf32",    "float",    "double",   "int8_t",   "int16_t",
                                   "int",     "int64_t", "uint8_t", "uint16_t", "uint32_t", "uint64_t", "bool"};
  static_assert(std::size(names) == detail::elem_count);
  const char* const type = names[static_cast<int>(memory.type.elem)];
  if (memory.type.width == 1) return fmt::format("{}<{}>({})", space, type, memory.count);
  return fmt::format("{}<Vec<{}>>({}, {})", space, type, memory.count, memory.type.width);
}

std::vector<std::uint32_t> arrays_used(const ir::Kernel& kernel, ir::Space space) {
  std::vector<std::uint32_t> used = ir::memories_used(kernel, ir::Kernel::body);
  std::erase_if(used, [&](std::uint32_t memory) { return kernel.memories[memory].space != space; });
  return used;
}

struct Line {
  std::string where, what;
  std::int64_t bytes;
};

std::string in_columns(std::vector<Line> lines) {
  const std::size_t left_out = lines.size() - std::min(lines.size(), most_lines);
  if (left_out > 0) std::ranges::sort(lines, std::greater(), &Line::bytes);
  lines.resize(lines.size() - left_out);

  std::size_t where_width = 0, what_width = 0;
  for (const Line& line : lines) {
    where_width = std::max(where_width, line.where.size());
    what_width = std::max(what_width, line.what.size());
  }
  std::string text;
  for (const Line& line : lines) {
    text += fmt::format("  {:{}}  {:{}}   {} bytes\n", line.where, where_width, line.what, what_width, line.bytes);
  }
  return left_out == 0 ? text : text + fmt::format("  and {} that are no larger\n", left_out);
}

}  // namespace

std::int64_t bytes_used(const ir::Kernel& kernel, ir::Space space) {
  std::int64_t bytes = 0;
  for (const std::uint32_t memory : arrays_used(kernel, space)) bytes += kernel.memories[memory].bytes();
  return bytes;
}

void refuse_memory(const ir::Kernel& kernel, const Excess& excess) {
  const std::string_view space = excess.space == ir::Space::shared ? "shared" : "local";
  const char* parts = excess.space == ir::Space::shared ? "tiles" : "arrays";
  std::vector<Line> lines;
  detail::Location last;
  for (const std::uint32_t number : arrays_used(kernel, excess.space)) {
    const ir::Memory& memory = kernel.memories[number];
    const bool is_matrix = number >= excess.first_matrix;
    if (is_matrix) parts = "matrices";
    last = kernel.where(memory.location);
    lines.push_back(
        {describe(last),
         is_matrix ? fmt::format("a matrix of {}", ir::name_of(memory.type)) : declaration_of(memory, space),
         memory.bytes()});
  }
  const std::int64_t added = excess.bytes - bytes_used(kernel, excess.space);
  if (added > 0) lines.push_back({"", "added by Cubelet", added});
  const std::string advice =
      added > 0 ? "Matrices, cube operations, loops around barriers and alignment take some too. Use smaller tiles."
                : fmt::format("Use smaller {}, or size them from device_properties().max_{}_memory.", parts, space);
  fail(ErrorKind::limit, last.line > 0 ? last : excess.launch,
       "kernel \"{}\" asks for {} bytes of {} memory, but {} has {}.\n{}{}", kernel.settings.name, excess.bytes, space,
       excess.device, excess.limit, in_columns(std::move(lines)), advice);
}

void check_shared_bytes(const ir::Kernel& traced, std::int64_t bytes, std::int64_t limit, std::string device) {
  if (bytes > limit) refuse_memory(traced, {ir::Space::shared, bytes, limit, std::move(device)});
}

}  // namespace cubelet::passes
