// Gathers of a record's fields each have a check of their own, which keeps `merge_neighbours` from them. Nearly always
// the whole record lies inside, and the few lanes for which it does not can read again.
//
//   a = load x[p] if in_range(p, n)                   fits = in_range(p, n - 3)
//   b = load x[p + 1] if in_range(p + 1, n)     =>    v: vec4 = load x[p] if fits
//   c = load x[p + 2] if in_range(p + 2, n)           a = v[0]; b = v[1]; c = v[2]
//                                                     if (!fits) { the loads as they were }
//
// Neighbours in a tensor, as bilinear sampling reads them, have checks of another form. They fit if all those hold.
#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

struct Field {
  Value load;
  std::int64_t offset;
};

/// The loads in a region that could come from one vector, by the first of them.
std::map<Value, std::vector<Field>> find_records(const Kernel& kernel, const Uniformity& uniformity) {
  const std::vector<bool> jumps = find_holders(kernel, [](const ir::Inst& inst) { return ir::is_jump(inst.op); });
  std::map<Value, std::vector<Field>> records;
  for (const std::vector<Value>& region : kernel.regions) {
    std::map<std::tuple<std::uint64_t, Elem, Value, Value>, Value> open;
    for (const Value value : region) {
      const ir::Inst& inst = kernel[value];
      if (jumps[value]) open.clear();
      if (inst.op != Op::load || inst.type.width != 1 || inst.type.elem == Elem::boolean ||
          !kernel.is_invariant(inst.immediate) || !uniformity[inst.operands[0]].varying ||
          kernel.constant(inst.operands[1])) {
        continue;
      }
      const bool is_own = is_own_check(kernel, inst);
      const Value size = is_own ? kernel[inst.operands[1]].operands[1] : none;
      const auto [base, offset] = split_address(kernel, inst.operands[0]);
      Value& first = open.try_emplace({inst.immediate, inst.type.elem, base, size}, value).first->second;
      const std::int64_t distance = offset - split_address(kernel, kernel[first].operands[0]).second;
      const bool belongs = is_own ? distance >= 0 && distance < (ir::size_of(inst.type) == 8 ? 2 : 4)
                                  : distance == 1 && inst.operands[1] != kernel[first].operands[1] &&
                                        records[first].size() == 1 && is_formula(kernel, inst.operands[1], first);
      if (!belongs) first = value;
      records[first].push_back({value, belongs ? distance : 0});
    }
  }
  std::erase_if(records, [](const auto& record) { return record.second.size() < 2; });
  return records;
}

}  // namespace

Kernel widen_checked_gathers(const Kernel& kernel, int lanes) {
  if (lanes % 4 != 0 || !has_op(kernel, Op::in_range)) return kernel;
  const std::map<Value, std::vector<Field>> records = find_records(kernel, Uniformity::across_lanes(kernel, lanes));
  if (records.empty()) return kernel;
  std::map<Value, Value> variables;
  const auto read_record = [&](ir::Rewriter& out, const std::vector<Field>& fields) {
    ir::Inst load = out.translated(fields[0].load);
    const ir::Type type = load.type;
    const Value address = load.operands[0];
    const int width = std::ranges::max(fields, {}, &Field::offset).offset < 2 ? 2 : 4;
    const bool is_own = is_own_check(kernel, kernel[fields[0].load]);
    const Value size = is_own ? out.operand(kernel[fields[0].load].operands[1], 1) : none;
    const auto guard_of = [&](const Field& field) {
      return is_own ? out.apply(Op::in_range, out.apply_integer(Op::add, address, field.offset), size)
                    : emit_formula(out, kernel[field.load].operands[1], fields[0].load);
    };
    const auto last_start = [&] {
      return out.apply_integer(Op::sub, out.apply_integer(Op::max, size, width - 1), width - 1);
    };
    const Value fits = is_own ? out.apply(Op::in_range, address, last_start())
                              : out.apply(Op::bit_and, load.operands[1], guard_of(fields[1]));
    load.type = {type.elem, width};
    load.operands[1] = fits;
    const Value vector = out.append(load);
    for (const Field& field : fields)
      variables[field.load] = out.variable(out.append(Op::extract, type, {vector}, field.offset));
    out.if_then(out.apply(Op::bit_not, fits), [&] {
      load.type = type;
      for (const Field& field : fields) {
        load.operands = {out.apply_integer(Op::add, address, field.offset), guard_of(field)};
        out.set(variables[field.load], out.append(load));
      }
    });
  };
  const auto change = [&](ir::Rewriter& out, Value old) {
    if (const auto record = records.find(old); record != records.end()) read_record(out, record->second);
    const auto variable = variables.find(old);
    return variable == variables.end() ? out.copy(old) : out.get(variable->second);
  };
  return clean_up(checked(ir::rewrite_each(kernel, change), "widen_checked_gathers"));
}

}  // namespace cubelet::passes
