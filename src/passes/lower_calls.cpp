// Leaves only calls that every target can make. A function with a barrier, a transfer, a `return` or a local array is
// inlined. Any other gets the positions, sizes and scalars that it reads from its callers.
//
//   function f(a) { a + unit_pos }    =>    function f(a, u) { a + u }
//   call f(x)                               call f(x, unit_pos)
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/inline_calls.hpp"
#include "passes/intrinsic.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

bool is_source(const ir::Inst& inst) {
  return ir::is_pure(inst.op) && inst.operands.empty() && inst.op != Op::constant;
}

class CallLowering final : public ir::Rewriter {
 public:
  CallLowering(const Kernel& from, const std::function<bool(std::size_t)>& is_chosen) : Rewriter(from) {
    for (const ir::Function& function : from.functions) {
      Callee& callee = callees_.emplace_back(study(function));
      if (callee.inlined || is_intrinsic(function)) continue;
      callee.inlined = callee.only_by_choice = is_chosen(callees_.size() - 1);
    }
  }

 private:
  struct Callee {
    bool inlined = false;
    bool only_by_choice = false;  ///< So its callers need not be.
    std::vector<Value> sources;   ///< One instruction of the source for each that it reads.
  };

  std::size_t position_in(const std::vector<Value>& sources, Value wanted) const {
    const auto same = [&](Value value) {
      return source[value].op == source[wanted].op && source[value].immediate == source[wanted].immediate;
    };
    return std::ranges::find_if(sources, same) - sources.begin();
  }

  Callee study(const ir::Function& function) const {
    Callee callee;
    if (is_intrinsic(function)) return callee;
    const auto need = [&](Value value) {
      if (position_in(callee.sources, value) == callee.sources.size()) callee.sources.push_back(value);
    };
    walk(source, function.body, [&](Value value) {
      const ir::Inst& inst = source[value];
      const bool is_local = ir::is_access(inst.op) && source.memories[inst.immediate].space == ir::Space::local;
      if (is_local || is_barrier(inst) || inst.op == Op::return_ || ir::info(inst.op).rule == ir::Rule::transfer)
        callee.inlined = true;
      if (is_source(inst)) need(value);
      if (inst.op != Op::call) return;
      const Callee& inner = callees_[inst.immediate];
      callee.inlined = callee.inlined || (inner.inlined && !inner.only_by_choice);
      std::ranges::for_each(callees_[inst.immediate].sources, need);
    });
    return callee;
  }

  void rewrite_body(ir::RegionId old) override {
    caller_ = old == Kernel::body ? nullptr : &callees_[kernel.functions.size()];
    given_.clear();
    if (caller_ != nullptr) {
      std::uint64_t position = 0;
      for (const Value value : source.regions[old]) {
        if (source[value].op == Op::param) bind(value, append(Op::param, source.type_of(value), {}, position++));
      }
      for (const Value value : caller_->sources)
        given_.push_back(append(Op::param, source.type_of(value), {}, position++));
    }
    visit_region(old);
  }

  Value read_source(Value old) { return caller_ == nullptr ? copy(old) : given_[position_in(caller_->sources, old)]; }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (inst.op == Op::param) return mapped(old);
    if (is_source(inst)) return read_source(old);
    if (inst.op != Op::call) return copy(old);

    ir::Inst call = translated(old);
    if (!callees_[inst.immediate].inlined) {
      for (const Value value : callees_[inst.immediate].sources) call.operands.push_back(read_source(value));
      return append(std::move(call));
    }
    const ir::Function& function = source.functions[inst.immediate];
    for (const Value value : source.regions[function.body]) {
      if (source[value].op == Op::param) bind(value, call.operands[source[value].immediate]);
    }
    visit_region(function.body);
    return function.result == none || jumped() ? none : mapped(function.result);
  }

  std::vector<Callee> callees_;
  const Callee* caller_ = nullptr;
  std::vector<Value> given_;
};

}  // namespace

Kernel inline_calls(const Kernel& kernel, const std::function<bool(std::size_t)>& is_chosen) {
  if (kernel.functions.empty()) return kernel;
  return remove_dead_code(checked(CallLowering(kernel, is_chosen).run(), "lower_calls"));
}

Kernel lower_calls(const Kernel& kernel) {
  return inline_calls(kernel, [](std::size_t) { return false; });
}

}  // namespace cubelet::passes
