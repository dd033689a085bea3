// Past a depth, what a branch holds runs in every unit, and only what has an effect asks whether it should.
//
//   if (a) { x = p + q; if (b) { f(x) } }    =>    x = p + q; if (a & b) { f(x) }
//
// A driver may nest what follows a jump in the branch around it. So each of those counts as a level, and past that
// depth they wait for the end of their region:
//
//   if (a) break; f(); if (b) break          =>    if (!a) f(); if (a | b) break
#include "passes/flatten_deep_branches.hpp"

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr int kept_depth = 32;

bool is_branch(Op op) { return op == Op::if_; }

/// How many instructions of one kind are open at each place.
class Nesting {
 public:
  /// Each of the `exits` also stays open until the end of its region.
  Nesting(const ir::Kernel& kernel, bool (*counts)(Op), std::vector<bool> exits = {})
      : kernel_(kernel), counts_(counts), exits_(std::move(exits)), depths_(kernel.insts.size()) {
    exits_.resize(kernel.insts.size());
    for (const ir::Function& function : kernel.functions) of_functions_.push_back(measure(function.body, 0));
    deepest_ = measure(ir::Kernel::body, 0);
  }

  /// For each instruction, within its function and with itself.
  const std::vector<int>& depths() const { return depths_; }
  /// Through calls too.
  int deepest() const { return deepest_; }

 private:
  int measure(ir::RegionId region, int depth) {
    int deepest = 0;
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      const int own = depths_[value] = depth + (counts_(inst.op) ? 1 : 0);
      deepest = std::max(deepest, own + (inst.op == Op::call ? of_functions_[inst.immediate] : 0));
      for (int i = 0; i < ir::region_count(inst.op); ++i) deepest = std::max(deepest, measure(inst.regions[i], own));
      depth += exits_[value] ? 1 : 0;
    }
    return deepest;
  }

  const ir::Kernel& kernel_;
  bool (*counts_)(Op);
  std::vector<bool> exits_;
  std::vector<int> depths_, of_functions_;
  int deepest_ = 0;
};

/// For each instruction, the branches that a driver may have open there.
std::vector<int> depths_with_exits(const ir::Kernel& kernel) {
  std::vector<bool> exits = find_holders(kernel, [](const ir::Inst& inst) { return inst.op == Op::return_; });
  walk(kernel, [&](Value value) {
    if (is_branch(kernel[value].op) && has_leaving_jump(kernel, kernel[value])) exits[value] = true;
  });
  return Nesting(kernel, is_branch, std::move(exits)).depths();
}

class Flattener final : public ir::Rewriter {
 public:
  explicit Flattener(const ir::Kernel& from) : Rewriter(from), depths_(depths_with_exits(from)) {}

 private:
  /// Of the region that is being emitted. Each is `none` until there is such a branch or jump.
  struct Paths {
    Value runs = none;                      ///< Whether the flattened branches around this place are all taken.
    Value breaks = none, continues = none;  ///< Whether a jump waits for the end of the region.
    Value stays = none;                     ///< Whether neither does.
  };

  Value join(Op op, Value a, Value b) { return a == none ? b : b == none ? a : apply(op, a, b); }
  Value is_here() { return join(Op::bit_and, paths_.runs, paths_.stays); }

  void rewrite_body(ir::RegionId old) override {
    const Paths outer = std::exchange(paths_, {});
    const bool jumps = source.ends_in_jump(old);
    const Op last = jumps ? source[source.regions[old].back()].op : Op::constant;
    for (const Value value : std::span(source.regions[old]).first(source.regions[old].size() - (jumps ? 1 : 0)))
      visit(value);
    for (const auto& [op, condition] : {std::pair(Op::break_, paths_.breaks), {Op::continue_, paths_.continues}}) {
      if (condition != none && op != last) if_then(condition, [&, op = op] { jump(op); });
    }
    if (jumps) jump(last);
    paths_ = outer;
  }

  void flatten(Value old) {
    const Value outer = paths_.runs, condition = operand(old, 0);
    for (const int side : {0, 1}) {
      paths_.runs = join(Op::bit_and, outer, side == 0 ? condition : apply(Op::bit_not, condition));
      visit_region(source[old].regions[side]);
    }
    paths_.runs = outer;
  }

  Value copy_with_regions(Value old) {
    if (ir::region_count(source[old].op) == 0) return copy(old);
    const Value copied = open(translated(old));
    bind(old, copied);
    for (int i = 0; i < ir::region_count(source[old].op); ++i)
      inside(kernel[copied].regions[i], [&] { rewrite_body(source[old].regions[i]); });
    return copied;
  }

  Value copy_if(Value condition, Value old) {
    const ir::Inst& inst = source[old];
    const bool gives = !inst.type.is_void() && inst.op != Op::for_;
    const Value result = gives ? variable(constant(inst.type, 0)) : none;
    if_then(condition, [&] {
      const Value value = copy_with_regions(old);
      if (gives) set(result, value);
    });
    return gives ? get(result) : none;
  }

  Value rewrite(Value old) override {
    const Op op = source[old].op;
    if (is_branch(op) && depths_[old] > kept_depth) {
      flatten(old);
      return none;
    }
    if (paths_.runs == none && paths_.stays == none) return copy_with_regions(old);
    if (ir::is_jump(op)) {
      const Value leaves = is_here();
      Value& waiting = op == Op::break_ ? paths_.breaks : paths_.continues;
      waiting = join(Op::bit_or, waiting, leaves);
      paths_.stays = join(Op::bit_and, paths_.stays, apply(Op::bit_not, leaves));
      return none;
    }
    if (!ir::is_pure(op) && op != Op::var && op != Op::get) return copy_if(is_here(), old);
    ir::Inst inst = translated(old);
    inst.natural = false;
    return append(std::move(inst));
  }

  std::vector<int> depths_;
  Paths paths_;
};

}  // namespace

int deepest_nesting(const ir::Kernel& kernel) {
  return std::max(Nesting(kernel, is_branch).deepest(), Nesting(kernel, ir::is_loop).deepest());
}

ir::Kernel flatten_deep_branches(const ir::Kernel& kernel) {
  if (std::ranges::all_of(depths_with_exits(kernel), [](int depth) { return depth <= kept_depth; })) return kernel;
  const ir::Kernel without_returns = remove_returns(kernel);
  return checked(Flattener(without_returns).run(), "flatten_deep_branches");
}

}  // namespace cubelet::passes
