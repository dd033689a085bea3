// The weights are throughputs on a Zen 3, rounded.
#include "backends/cpu/cycles.hpp"

#include <algorithm>

#include "passes/lanes/likely.hpp"
#include "passes/structure.hpp"
#include "passes/uniformity.hpp"

namespace cubelet::cpu {
namespace {

using ir::Op;
using ir::Value;

class Timer {
 public:
  Timer(const Cut& cut, const Target& target)
      : kernel_(cut.kernel),
        lanes_(cut.lanes),
        register_bytes_(target.register_bytes()),
        uniformity_(passes::Uniformity::across_lanes(kernel_, lanes_)),
        patterns_(passes::guess_patterns(kernel_, uniformity_)),
        ranges_(kernel_) {}

  void add_region(ir::RegionId region, double times) {
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      if (ir::is_access(inst.op)) {
        add_access(inst, times);
      } else if (ir::region_count(inst.op) > 0) {
        const double inner = times * repeats(value);
        total.all += std::max(times, inner);
        for (int i = 0; i < ir::region_count(inst.op); ++i) add_region(inst.regions[i], inner);
      } else if (ir::is_pure(inst.op) && !inst.operands.empty()) {
        const double each = inst.op == Op::div || inst.op == Op::sqrt ? 3 : 0.3;
        total.all += times * each * (uniformity_[value].varying ? registers_for(inst.type) : 1);
      }
    }
  }

  Cycles total;

 private:
  double registers_for(ir::Type type) const {
    return std::max(1.0, static_cast<double>(lanes_) * std::max(ir::size_of(type), 4) / register_bytes_);
  }

  /// How often each region of a construct runs.
  double repeats(Value construct) {
    constexpr double short_loop = 8, longest_bounded = 1024;
    const ir::Inst& inst = kernel_[construct];
    if (inst.op == Op::if_) return uniformity_.is_uniform(inst.operands[0]) ? 0.7 : 0.9;
    if (inst.op == Op::loop) return passes::runs_once(kernel_, construct) ? 1 : short_loop;
    if (const std::optional<std::int64_t> known = passes::known_rounds(kernel_, construct))
      return static_cast<double>(*known);
    const passes::Range counter = ranges_[construct];
    const double most = static_cast<double>(counter.high - counter.low) /
                        static_cast<double>(std::max<passes::Wide>(ranges_[inst.operands[2]].low, 1));
    return most <= longest_bounded ? 1 + most / 2 : short_loop;
  }

  void add_access(const ir::Inst& inst, double times) {
    const ir::Type type = kernel_.accessed_type(inst);
    const passes::Spread& spread = uniformity_[inst.operands[0]];
    const bool is_load = inst.op == Op::load;
    const double registers = registers_for(type), dense = spread.is_uniform() ? 0.5 : registers * (is_load ? 0.5 : 1);
    total.all += times * dense;
    if (spread.is_uniform() || spread.stride() == type.width) return;

    double extra = lanes_ * (is_load ? 1 : 1.5);
    if (spread.varying) {
      if (patterns_[inst.operands[0]] <= passes::Likely::consecutive) extra /= 2;
    } else {
      const std::int64_t reach = std::ranges::max(spread.offsets) - std::ranges::min(spread.offsets);
      if (reach <= 4 * lanes_ * type.width) extra = std::min(extra, registers * (is_load ? 1.5 : 4));
    }
    // Many short runs are slow to come from memory.
    const bool is_global = kernel_.memories[inst.immediate].space == ir::Space::global;
    if (is_global && extra >= lanes_) extra += lanes_ * type.width / 2.0;
    total.all += times * extra;
    total.scattered += is_global ? 0 : times * extra;
  }

  const ir::Kernel& kernel_;
  int lanes_, register_bytes_;
  passes::Uniformity uniformity_;
  std::vector<passes::Likely> patterns_;
  passes::Ranges ranges_;
};

}  // namespace

Cycles estimate_cycles(const Cut& cut, const Target& target) {
  Timer timer(cut, target);
  timer.add_region(ir::Kernel::body, 1.0 / static_cast<double>(cut.cubes));
  return timer.total;
}

}  // namespace cubelet::cpu
