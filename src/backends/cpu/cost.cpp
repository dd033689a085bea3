#include "backends/cpu/cost.hpp"

#include <algorithm>

#include "passes/gang_loop.hpp"
#include "passes/ranges.hpp"
#include "passes/structure.hpp"

namespace cubelet::cpu {
namespace {

using ir::Kernel;
using ir::Op;

class Estimator {
 public:
  Estimator(const Cut& cut, std::int64_t width) : cut_(cut), kernel_(cut.kernel), ranges_(cut.kernel), width_(width) {}

  std::optional<std::int64_t> cost_of(ir::RegionId region) {
    constexpr std::int64_t most = 1 << 28;
    std::int64_t cost = 0;
    for (const ir::Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      std::int64_t own = 1;
      const ir::RegionId callee = inst.op == Op::call ? kernel_.functions[inst.immediate].body : ir::none;
      for (const ir::RegionId inner : {callee, inst.regions[0], inst.regions[1]}) {
        const std::optional<std::int64_t> nested = inner == ir::none ? 0 : cost_of(inner);
        if (!nested) return std::nullopt;
        own += *nested;
      }
      if (inst.op == Op::loop && !passes::runs_once(kernel_, value) && !is_over_rows(inst)) return std::nullopt;
      const std::optional<std::int64_t> rounds = inst.op == Op::for_ ? most_rounds(value) : 1;
      if (!rounds) return std::nullopt;
      cost = std::min(cost + own * std::min(*rounds, most), most);
    }
    return cost;
  }

 private:
  /// Whether it is one of `divide_once_per_row`, whose rounds share a span out.
  bool is_over_rows(const ir::Inst& loop) const {
    return std::ranges::any_of(kernel_.regions[loop.regions[0]], [&](ir::Value value) {
      return kernel_[value].op == Op::for_ && passes::is_over_span(kernel_, value);
    });
  }

  std::optional<std::int64_t> most_rounds(ir::Value loop) {
    constexpr int most_bounded = 1024;
    if (const std::optional<std::int64_t> known = passes::known_rounds(kernel_, loop)) return known;
    if (passes::is_over_span(kernel_, loop)) return width_ / cut_.lanes;
    const passes::Range counter = ranges_[loop];
    const passes::Wide step = ranges_[kernel_[loop].operands[2]].low;
    if (step <= 0 || !counter.within({0, std::max<passes::Wide>(width_, most_bounded * step)})) return std::nullopt;
    return static_cast<std::int64_t>(counter.high / step) + 1;
  }

  const Cut& cut_;
  const Kernel& kernel_;
  passes::Ranges ranges_;
  std::int64_t width_;
};

}  // namespace

std::int64_t estimate_cost(const Program& program) {
  if (program.strides) return -1;
  return Estimator(program.main(), program.item_width).cost_of(Kernel::body).value_or(-1);
}

}  // namespace cubelet::cpu
