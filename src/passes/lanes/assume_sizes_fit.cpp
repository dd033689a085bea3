// A size that is unsigned or wide nearly always fits an `Index`. A test of the launch makes sure, and `convert_last`
// can then count and divide in that type.
//
//   for k: u32 in 0..n { f(k) }    =>    for i in 0..max(Index(n), 0) { f(u32(i)) }      if that end is n
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/premise.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

std::optional<Assumed> assume_sizes_fit(const Kernel& kernel) {
  constexpr std::size_t most_sizes = 16;
  const std::vector<bool> is_part = find_address_parts(kernel);
  const std::vector<bool> is_data =
      find_derived(kernel, [](const ir::Inst& inst) { return !ir::is_pure(inst.op) && inst.op != Op::for_; });
  const std::vector<bool> is_position = find_derived(kernel, is_own_position);
  Ranges ranges(kernel);
  const Range natural = {0, Range::of_type(kernel.index()).high};
  std::vector<Value> sizes;
  walk(kernel, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    const bool divides = (inst.op == Op::div || inst.op == Op::rem) && is_part[value] && !is_data[value];
    const bool guards = inst.op == Op::lt && !is_data[value] && is_position[inst.operands[0]];
    if (!divides && !guards && inst.op != Op::for_) return;
    const Value size = inst.operands[1];
    if (!stands_for_index(kernel, kernel.type_of(size))) return;
    if (sizes.size() < most_sizes && !kernel.constant(size) && !ranges[size].within(natural) &&
        is_known_at_launch(kernel, size) && std::ranges::count(sizes, size) == 0) {
      sizes.push_back(size);
    }
  });
  if (sizes.empty()) return std::nullopt;

  const auto fitted = [&](ir::Builder& out, Value size) {
    return out.convert(out.apply_integer(Op::max, out.convert(size, kernel.index()), 0), out.type_of(size).elem);
  };
  Premise test(kernel);
  for (const Value old : sizes) {
    const Value size = emit_at_launch(test, old);
    test.require(test.apply(Op::eq, fitted(test, size), size));
  }
  const Kernel bounded = ir::rewrite_each(kernel, [&](ir::Rewriter& out, Value old) {
    const Value value = out.copy(old);
    return std::ranges::count(sizes, old) > 0 ? fitted(out, value) : value;
  });
  return test.behind(convert_last(clean_up(checked(bounded, "assume_sizes_fit"))));
}

}  // namespace cubelet::passes
