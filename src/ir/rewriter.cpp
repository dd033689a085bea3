#include "ir/rewriter.hpp"

namespace cubelet::ir {

Rewriter::Rewriter(const Kernel& from) : source(from), map_(from.insts.size(), none) {
  kernel.settings = from.settings;
  kernel.memories = from.memories;
  kernel.scalars = from.scalars;
  kernel.messages = from.messages;
  kernel.locations = from.locations;
  kernel.names = from.names;
  kernel.insts.reserve(from.insts.size());
}

Kernel Rewriter::run() {
  for (const Function& function : source.functions) {
    const RegionId body = add_region();
    inside(body, [&] { rewrite_body(function.body); });
    Value result = function.result == none ? none : mapped(function.result);
    if (function.result != none && kernel.ends_in_jump(body)) {
      // The function ends every unit that calls it, so its result was never made. It still needs one of that type.
      inside(body, [&] { result = constant(source.type_of(function.result), 0); });
      std::vector<Value>& insts = kernel.regions[body];
      std::swap(insts[insts.size() - 2], insts.back());
    }
    kernel.functions.push_back({function.name, body, result});
  }
  rewrite_body(Kernel::body);
  return std::move(kernel);
}

Inst Rewriter::translated(Value old) const {
  Inst inst = source[old];
  for (Value& value : inst.operands) value = mapped(value);
  return inst;
}

Value Rewriter::copy_as(Value old, Inst inst) {
  const int count = region_count(inst.op);
  const Value value = open(std::move(inst));
  bind(old, value);  // A loop's body uses its counter.
  for (int i = 0; i < count; ++i) {
    inside(kernel[value].regions[i], [&] { visit_region(source[old].regions[i]); });
  }
  return value;
}

void Rewriter::visit(Value old) {
  if (source[old].location != 0) location = source[old].location;
  const Value value = rewrite(old);
  bind(old, value);
  if (value != none && kernel[value].name == 0 && kernel[value].op != Op::constant)
    kernel[value].name = source[old].name;
}

void Rewriter::visit_region(RegionId old) {
  for (const Value value : source.regions[old]) {
    if (jumped()) return;
    visit(value);
  }
}

}  // namespace cubelet::ir
