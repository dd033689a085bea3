// Keeps a local array in registers when every access has a constant address and one type.
//
//   store tile[1], x    =>    set tile_1, x
//   load tile[1]              get tile_1
#include <map>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// Past this, the variables would be spilled to memory anyway, and slow the compiler down.
constexpr std::int64_t max_elements = 512;

class LocalPromoter final : public ir::Rewriter {
 public:
  explicit LocalPromoter(const Kernel& from) : Rewriter(from), types_(from.memories.size()) {
    for (const ir::Memory& memory : from.memories) {
      promoted_.push_back(memory.space == ir::Space::local && memory.count <= max_elements);
    }
    for (const ir::Function& function : from.functions) {  // Only an intrinsic still has local arrays.
      for (const std::uint32_t memory : memories_used(from, function.body)) promoted_[memory] = false;
    }
    walk(from, Kernel::body, [&](Value value) {
      const ir::Inst& inst = from[value];
      if (!ir::is_access(inst.op) || !promoted_[inst.immediate]) return;
      ir::Type& type = types_[inst.immediate];
      if (type.is_void()) type = from.accessed_type(inst);
      const std::optional<ir::Bits> address = from.constant(inst.operands[0]);
      if (address) variables_[{inst.immediate, *address}] = none;
      if (!address || type != from.accessed_type(inst)) promoted_[inst.immediate] = false;
    });
  }

 private:
  void rewrite_body(ir::RegionId old) override {
    for (auto& [element, held] : variables_) {
      if (old == Kernel::body && promoted_[element.first]) held = variable(constant(types_[element.first], 0));
    }
    visit_region(old);
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (!ir::is_access(inst.op) || !promoted_[inst.immediate]) return copy(old);
    const Value held = variables_.at({inst.immediate, source[inst.operands[0]].immediate});
    const Value guard = splat(operand(old, 1), type_of(held).width), before = get(held);
    if (inst.op == Op::load) return apply(Op::select, guard, before, constant(inst.type, 0));
    set(held, apply(Op::select, guard, operand(old, 2), before));
    return none;
  }

  std::vector<bool> promoted_;
  std::vector<ir::Type> types_;
  std::map<std::pair<std::uint64_t, ir::Bits>, Value> variables_;  ///< By memory and address.
};

}  // namespace

Kernel promote_local_arrays(const Kernel& kernel) {
  return checked(LocalPromoter(kernel).run(), "promote_local_arrays");
}

}  // namespace cubelet::passes
