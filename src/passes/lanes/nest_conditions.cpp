// `&&` with a load on its right leaves two branches in a row. Nested, they show that only a few units have work.
//
//   v = var t < s                            if (t < s) {
//   if (t < s) set v, load x[t + s] > 0  =>    if (load x[t + s] > 0) f()
//   if (get v) f()                           }
#include <algorithm>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/formulas.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;
using Values = std::span<const Value>;

constexpr std::size_t longest = 64;

class Nester final : public ir::Rewriter {
 public:
  explicit Nester(const Kernel& from)
      : Rewriter(from),
        uniformity_(Uniformity::across_cube(from)),
        barriers_(find_holders(from, is_barrier)),
        last_uses_(find_last_uses(from)) {
    for (const Values insts : from.regions) {
      for (std::size_t i = 0; i < insts.size(); ++i) i += plan(insts.subspan(i));
    }
  }

  bool has_work() const { return !runs_.empty(); }

 private:
  /// The rest of `inside` goes under `condition`, after `before`.
  struct Run {
    Value condition;
    std::vector<Value> before = {}, inside = {};
  };

  bool tests_position(Value condition) const {
    const auto is_position = [&](Value value) { return uniformity_.is_uniform(value) || is_formula(source, value); };
    return !uniformity_.is_uniform(condition) && ir::is_pure(source[condition].op) &&
           std::ranges::all_of(source[condition].operands, is_position);
  }

  /// How many instructions do nothing unless `condition` holds, up to the last branch among them if there are several.
  std::size_t measure(Values insts, Value condition) const {
    std::set<Value> needs = {condition};
    std::size_t length = 0, branches = 0;
    for (std::size_t i = 0; i < std::min(insts.size(), longest); ++i) {
      const ir::Inst& inst = source[insts[i]];
      const bool follows = std::ranges::any_of(inst.operands, [&](Value value) { return needs.contains(value); });
      if (inst.op == Op::if_ && follows && source.regions[inst.regions[1]].empty() && !barriers_[insts[i]]) {
        length = ++branches > 1 ? i + 1 : 0;
      } else if (inst.op == Op::var || inst.op == Op::get || inst.op == Op::bit_and) {
        if (follows) needs.insert(insts[i]);
      } else if (!ir::is_pure(inst.op)) {
        break;
      }
    }
    return length;
  }

  /// Gives how many instructions it takes after the first.
  std::size_t plan(Values insts) {
    const ir::Inst& first = source[insts[0]];
    if (first.op != Op::var || first.type != Elem::boolean || !tests_position(first.operands[0])) return 0;
    Run run{first.operands[0]};
    const std::size_t length = measure(insts, run.condition);
    if (length == 0) return 0;
    const Value after = length < insts.size() ? insts[length] : ir::none;
    for (const Value value : insts.first(length)) {
      const ir::Inst& inst = source[value];
      const auto is_inside = [&](Value used) { return std::ranges::count(run.inside, used) > 0; };
      const bool is_needed_after = last_uses_[value] >= after;
      const bool can_move = (ir::is_pure(inst.op) || (inst.op == Op::var && is_needed_after)) &&
                            std::ranges::none_of(inst.operands, is_inside);
      if (is_needed_after && !can_move) return 0;
      (can_move ? run.before : run.inside).push_back(value);
    }
    skipped_.insert(insts.begin(), insts.begin() + static_cast<std::ptrdiff_t>(length));
    runs_.emplace(insts[0], std::move(run));
    return length - 1;
  }

  Value rewrite(Value old) override {
    if (const auto found = runs_.find(old); found != runs_.end()) {
      const Run& run = found->second;
      for (const Value value : run.before) bind(value, copy(value));
      if_then(mapped(run.condition), [&] {
        for (const Value value : run.inside) bind(value, copy(value));
      });
    }
    return skipped_.contains(old) ? mapped(old) : copy(old);
  }

  Uniformity uniformity_;
  std::vector<bool> barriers_;
  std::vector<Value> last_uses_;
  std::map<Value, Run> runs_;  ///< By their first instructions.
  std::set<Value> skipped_;
};

}  // namespace

Kernel nest_conditions(const Kernel& kernel) {
  if (!contains(kernel, [](const ir::Inst& inst) { return inst.op == Op::var && inst.type == Elem::boolean; }))
    return kernel;
  Nester nester(kernel);
  return nester.has_work() ? clean_up(checked(nester.run(), "nest_conditions")) : kernel;
}

}  // namespace cubelet::passes
