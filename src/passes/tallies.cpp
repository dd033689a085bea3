#include "passes/tallies.hpp"

#include <algorithm>
#include <map>

#include "passes/structure.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

std::vector<Tally> find_tallies(const ir::Kernel& kernel) {
  const std::vector<bool> is_used = find_used(kernel);
  // By each memory that is accessed, its one kind of update, or `load`.
  std::map<std::uint64_t, Op> updates;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (!ir::is_access(inst.op)) return;
    const ir::Type type = kernel.accessed_type(inst);
    const bool combines = ir::combines(inst.op) && (ir::is_integer(type.elem) || inst.op == Op::atomic_add) &&
                          type.width == 1 && ir::size_of(type) >= 4;
    Op& update = updates.try_emplace(inst.immediate, inst.op).first->second;
    if (!combines || is_used[value] || update != inst.op || type != kernel.memories[inst.immediate].type)
      update = Op::load;
  });

  std::vector<Tally> tallies;
  const std::vector<std::uint32_t> buffers = kernel.memories_in(ir::Space::global);
  for (std::uint32_t binding = 0; binding < buffers.size() && tallies.size() < most_tallies; ++binding) {
    const std::uint32_t memory = buffers[binding];
    const auto overlaps = [&](const auto& other) {
      return other.first != memory && kernel.may_overlap(other.first, memory);
    };
    const auto found = updates.find(memory);
    if (found == updates.end() || found->second == Op::load || std::ranges::any_of(updates, overlaps)) continue;
    const ir::Memory& buffer = kernel.memories[memory];
    tallies.push_back({binding, ir::combiner_of(found->second), buffer.type.elem, buffer.rank >= 0});
  }
  return tallies;
}

}  // namespace cubelet::passes
