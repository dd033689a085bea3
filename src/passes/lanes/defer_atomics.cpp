// An atomic on global memory takes a lock, and threads that count into the same bins take turns for each cache line. If
// no unit looks at what it updates, a thread can gather its updates in a table of its own, and apply them at the end.
//
//                                    table = identities
//   atomic_add bins[k], 1     =>     if (k < size) table[k] += 1 else atomic_add bins[k], 1
//                                    for k in 0..size { if (table[k] != 0) atomic_add bins[k], table[k] }
#include <algorithm>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/gang_loop.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/ranges.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// Clearing and reading a table that is no longer than `short_table` costs less than asking how much of it is needed.
constexpr std::int64_t longest_table = 4096, short_table = 256;
constexpr std::size_t most_tables = 4;

struct Table {
  Op op;
  std::int64_t count = 1;
  std::uint32_t memory = none;
  Value size = none;  ///< How much of it is in use.
};

/// The tables, by the buffers that get nothing but one kind of update, whose results nobody uses.
std::map<std::uint64_t, Table> find_tables(const Kernel& kernel) {
  Ranges ranges(kernel);
  std::vector<bool> is_used(kernel.insts.size());
  walk(kernel, [&](Value value) {
    for (const Value operand : kernel[value].operands) is_used[operand] = true;
  });
  std::map<std::uint64_t, Table> tables;
  std::set<std::uint64_t> accessed, seen;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (!ir::is_access(inst.op) || kernel.memories[inst.immediate].space != ir::Space::global) return;
    accessed.insert(inst.immediate);
    const ir::Type type = kernel.accessed_type(inst);
    const bool combines = ir::combines(inst.op) && (ir::is_integer(type.elem) || inst.op == Op::atomic_add);
    Table& table = tables.try_emplace(inst.immediate, Table{inst.op}).first->second;
    if (!combines || is_used[value] || table.op != inst.op || type != kernel.memories[inst.immediate].type)
      seen.insert(inst.immediate);
    table.count =
        static_cast<std::int64_t>(std::clamp<Wide>(ranges[inst.operands[0]].high + 1, table.count, longest_table));
  });
  std::erase_if(tables, [&](const auto& each) {
    const auto overlaps = [&](std::uint64_t other) {
      return other != each.first && kernel.may_overlap(other, each.first);
    };
    return seen.contains(each.first) || std::ranges::any_of(accessed, overlaps);
  });
  while (tables.size() > most_tables) tables.erase(tables.begin());
  return tables;
}

class Deferrer final : public ir::Rewriter {
 public:
  Deferrer(const Kernel& from, int lanes, bool is_fused, bool has_many, std::map<std::uint64_t, Table> tables)
      : Rewriter(from), lanes_(lanes), is_fused_(is_fused), has_many_(has_many), tables_(std::move(tables)) {}

 private:
  Value identity(std::uint64_t buffer) {
    const Elem elem = source.memories[buffer].type.elem;
    return ir::is_float(elem) ? real(elem, -0.0)
                              : constant(elem, ir::identity(ir::combiner_of(tables_.at(buffer).op), elem));
  }

  template <class Visit>
  void for_each_entry(const Table& table, Visit visit) {
    const Elem index = source.index();
    for_range(integer(index, 0), table.size, integer(index, lanes_),
              [&](Value first) { visit(natural(Op::add, first, append(Op::lane, index, {}, lanes_))); });
  }

  void add_table(std::uint64_t buffer, Table& table, Value cubes) {
    // The rest has room for the last gang, and for an entry that takes what is not wanted.
    table.memory = add_memory({.space = ir::Space::shared,
                               .type = source.memories[buffer].type,
                               .count = table.count + lanes_ + 1,
                               .name = "deferred"});
    table.size = integer(source.index(), table.count);
    if (table.count > short_table)
      table.size = apply(Op::min, append(Op::length, source.index(), {}, buffer), table.size);
    if (has_many_) return;
    const Value units =
        apply_integer(Op::mul, apply_integer(Op::min, cubes, longest_table), source.settings.cube_dim.product());
    table.size = apply(Op::min, table.size, units);
  }

  void clear_table(std::uint64_t buffer, const Table& table) {
    for_each_entry(table, [&](Value entry) { store(table.memory, entry, identity(buffer)); });
  }

  void apply_table(std::uint64_t buffer, const Table& table) {
    const ir::Type type = source.memories[buffer].type;
    const Elem word = ir::signed_of_size(ir::size_of(type));
    for_each_entry(table, [&](Value entry) {
      const Value total = load(table.memory, type, entry);
      append(table.op, type, {entry, apply(Op::ne, bitcast(total, word), bitcast(identity(buffer), word)), total},
             buffer);
    });
  }

  /// A table lasts for a span of fused cubes, or else for the run of cubes that a thread takes one after another. A
  /// kernel with atomics never has a cube in each lane.
  void rewrite_body(ir::RegionId old) override {
    const Span run = Span::parameters(*this, Op::cube_pos);
    const Value cube = append(Op::cube_pos, source.index(), {}, 0);
    for (auto& [buffer, table] : tables_) add_table(buffer, table, apply(Op::sub, run.end, run.first));
    if_then(is_fused_ ? boolean(true) : apply(Op::eq, cube, run.first), [&] {
      for (const auto& each : tables_) clear_table(each.first, each.second);
    });
    visit_region(old);
    if_then(is_fused_ ? boolean(true) : apply(Op::eq, apply_integer(Op::add, cube, 1), run.end), [&] {
      for (const auto& each : tables_) apply_table(each.first, each.second);
    });
  }

  Value rewrite(Value old) override {
    if (!ir::is_access(source[old].op) || !tables_.contains(source[old].immediate)) return copy(old);
    const Table& table = tables_.at(source[old].immediate);
    ir::Inst direct = translated(old), deferred = direct;
    const Value address = direct.operands[0], guard = direct.operands[1],
                fits = apply(Op::in_range, address, table.size);
    deferred.immediate = table.memory;
    deferred.operands[0] =
        apply(Op::select, apply(Op::bit_and, guard, fits), address, integer(source.index(), table.count + lanes_));
    deferred.operands[1] = boolean(true);
    append(std::move(deferred));
    direct.operands[1] = boolean(true);
    if_then(apply(Op::bit_and, guard, apply(Op::bit_not, fits)), [&] { append(direct); });
    return none;
  }

  int lanes_;
  bool is_fused_, has_many_;
  std::map<std::uint64_t, Table> tables_;
};

}  // namespace

Kernel defer_atomics(const Kernel& kernel, int lanes, bool is_fused) {
  // A long table must serve many updates: those of fused cubes, or of a loop through the data.
  const std::vector<bool> updates = find_holders(kernel, [&](const ir::Inst& inst) {
    return ir::is_atomic(inst.op) && kernel.memories[inst.immediate].space == ir::Space::global;
  });
  bool has_many = false;
  walk(kernel, [&](Value value) {
    has_many =
        has_many || (updates[value] && (is_fused || (kernel[value].op == Op::for_ && !known_rounds(kernel, value))));
  });
  if (std::ranges::count(updates, true) == 0 || !kernel.functions.empty() || has_op(kernel, Op::fence)) return kernel;
  std::map<std::uint64_t, Table> tables = find_tables(kernel);
  return tables.empty()
             ? kernel
             : clean_up(checked(Deferrer(kernel, lanes, is_fused, has_many, std::move(tables)).run(), "defer_atomics"));
}

}  // namespace cubelet::passes
