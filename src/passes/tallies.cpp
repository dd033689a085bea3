#include "passes/tallies.hpp"

#include <algorithm>
#include <map>

#include "passes/uniformity.hpp"
#include "passes/uses.hpp"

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

// Other updates often change nothing, and then take no lock at all.
void choose_locks(std::span<Tally> tallies, const ir::Kernel& gangs, int lanes) {
  if (tallies.empty()) return;
  const Uniformity uniformity = Uniformity::across_lanes(gangs, lanes);
  const std::vector<std::uint32_t> buffers = gangs.memories_in(ir::Space::global);
  for (Tally& tally : tallies) {
    int runs = 0, others = 0;
    walk(gangs, [&](Value value) {
      const ir::Inst& inst = gangs[value];
      if (!ir::is_access(inst.op) || inst.immediate != buffers[tally.binding]) return;
      ++(is_stride_of_run(uniformity[inst.operands[0]].stride().value_or(0)) ? runs : others);
    });
    tally.locks_pages = tally.combine == Op::add && runs > 0 && others == 0 ? 1 : 0;
  }
}

}  // namespace cubelet::passes
