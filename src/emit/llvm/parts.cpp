#include "emit/llvm/parts.hpp"

namespace cubelet::cpu {
namespace {

using ir::Op;
using ir::Value;

/// A region longer than `max_whole` is split into parts of at most `max_part`. A run shorter than `min_part` stays.
constexpr std::size_t max_whole = 800, max_part = 250, min_part = 16;

class Splitter {
 public:
  Splitter(const ir::Kernel& kernel, Parts& parts)
      : kernel_(kernel),
        parts_(parts),
        sizes_(kernel.insts.size()),
        leaves_(kernel.insts.size()),
        owners_(kernel.insts.size()) {}

  void run(Value result) {
    for (const ir::Function& function : kernel_.functions) measure_and_split(function.body);
    measure_and_split(ir::Kernel::body);
    if (parts_.lengths.empty()) return;

    std::vector<bool> is_exported(kernel_.insts.size());
    const auto use = [&](Value value, std::size_t user) {
      if (owners_[value] == user || is_remade(kernel_[value]) || is_exported[value]) return;
      is_exported[value] = true;
      parts_.exported.push_back(value);
    };
    walk(kernel_, [&](Value value) {
      const ir::Inst& inst = kernel_[value];
      for (const Value operand : inst.operands) use(operand, owners_[value]);
      // An access takes a constant off its address, and uses what is left.
      if (ir::is_access(inst.op) && kernel_[inst.operands[0]].op == Op::add)
        use(kernel_[inst.operands[0]].operands[0], owners_[value]);
    });
    for (const ir::Function& function : kernel_.functions) {
      if (function.result != ir::none) use(function.result, 0);
    }
    if (result != ir::none) use(result, 0);
  }

 private:
  struct Measure {
    std::size_t size = 0;
    bool leaves = false;
  };

  Measure measure_and_split(ir::RegionId region) {
    Measure total;
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      sizes_[value] = is_remade(inst) ? 0 : 1;
      leaves_[value] = ir::is_jump(inst.op) || inst.op == Op::param;
      for (int i = 0; i < ir::region_count(inst.op); ++i) {
        const Measure nested = measure_and_split(inst.regions[i]);
        sizes_[value] += nested.size;
        leaves_[value] = leaves_[value] || (nested.leaves && inst.op == Op::if_);
      }
      total = {total.size + sizes_[value], total.leaves || leaves_[value]};
    }
    if (total.size > max_whole) split(kernel_.regions[region]);
    return total;
  }

  void split(const std::vector<Value>& insts) {
    const auto can_move = [&](Value value) { return !leaves_[value] && sizes_[value] <= max_whole; };
    for (std::size_t begin = 0; begin < insts.size();) {
      std::size_t end = begin, size = 0;
      while (end < insts.size() && can_move(insts[end]) && size < max_part) size += sizes_[insts[end++]];
      if (size >= min_part) {
        parts_.lengths[insts[begin]] = end - begin;
        const auto own = [&](Value value) { owners_[value] = parts_.lengths.size(); };
        for (std::size_t i = begin; i < end; ++i) {
          own(insts[i]);
          for (int k = 0; k < ir::region_count(kernel_[insts[i]].op); ++k)
            walk(kernel_, kernel_[insts[i]].regions[k], own);
        }
      }
      begin = std::max(end, begin + 1);
    }
  }

  const ir::Kernel& kernel_;
  Parts& parts_;
  std::vector<std::size_t> sizes_;
  std::vector<bool> leaves_;         ///< Whether an instruction must stay in the function that it is in.
  std::vector<std::size_t> owners_;  ///< The part that each is in, or 0.
};

}  // namespace

Parts::Parts(const ir::Kernel& kernel, Value result) { Splitter(kernel, *this).run(result); }

}  // namespace cubelet::cpu
