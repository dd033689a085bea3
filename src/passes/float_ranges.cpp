#include "passes/float_ranges.hpp"

#include <algorithm>

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

bool is_tracked(ir::Type type) { return !type.is_void() && (type.elem == Elem::f32 || type.elem == Elem::f64); }

/// Leaves room for a few roundings, of which a fused operation saves one.
FloatRange rounded(double low, double high, bool may_be_nan) {
  constexpr double slack = 1e-6, tiny = 1e-30, huge = 1e30;
  if (!(low > -huge && high < huge)) return {};
  return {low == 0 ? 0 : low - std::abs(low) * slack - tiny, high + std::abs(high) * slack + tiny, may_be_nan};
}

FloatRange joined(FloatRange a, FloatRange b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.may_be_nan || b.may_be_nan};
}

FloatRange negated(FloatRange a) { return {-a.high, -a.low, a.may_be_nan}; }

/// It ignores one NaN.
FloatRange lesser(FloatRange a, FloatRange b) {
  const double high = std::min(a.may_be_nan ? HUGE_VAL : a.high, b.may_be_nan ? HUGE_VAL : b.high);
  return {std::min(a.low, b.low), std::min(high, std::max(a.high, b.high)), a.may_be_nan && b.may_be_nan};
}

FloatRange product(FloatRange a, FloatRange b) {
  if (std::isinf(a.high - a.low) || std::isinf(b.high - b.low) || std::isinf(a.low) || std::isinf(b.low)) return {};
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return rounded(low, high, a.may_be_nan || b.may_be_nan);
}

FloatRange sum(FloatRange a, FloatRange b) {
  const bool may_be_nan = a.may_be_nan || b.may_be_nan;
  const FloatRange range = rounded(a.low + b.low, a.high + b.high, may_be_nan);
  const bool only_grows = a.low >= 0 && b.low >= 0 && std::isinf(range.high);
  return only_grows ? FloatRange{std::max(a.low, b.low), HUGE_VAL, may_be_nan} : range;
}

FloatRange square(FloatRange a) {
  const FloatRange range = product(a, a);
  return {std::max(range.low, 0.0), range.high, a.may_be_nan};
}

class Finder {
 public:
  Finder(const ir::Kernel& kernel, Ranges& integers)
      : of_operands(kernel.insts.size()),
        kernel_(kernel),
        integers_(integers),
        ranges_(kernel.insts.size()),
        may_get_nan_(kernel.insts.size()) {
    for (const ir::Memory& memory : kernel.memories) may_hold_nan_.push_back(!memory.keeps_values);
  }

  /// Each variable, also one that is kept in memory, is taken for a number until something else is assigned to it.
  /// False if that has just happened.
  bool settle() {
    changed_ = false;
    for (const ir::Function& function : kernel_.functions) scan(function.body);
    scan(ir::Kernel::body);
    return !changed_;
  }

  std::vector<FloatOperands> of_operands;

 private:
  using Before = std::vector<std::pair<Value, FloatRange>>;

  FloatRange derive(Value value) {
    const ir::Inst& inst = kernel_[value];
    const auto of = [&](int operand) { return ranges_[inst.operands[operand]]; };
    switch (inst.op) {
      case Op::constant: {
        const double number = ir::to_double(inst.type.elem, inst.immediate);
        return std::isnan(number) ? FloatRange{} : FloatRange{number, number, false};
      }
      case Op::convert: {
        if (ir::is_float(kernel_.type_of(inst.operands[0]).elem)) return {};
        const Range whole = integers_[inst.operands[0]];
        // Rounding keeps the order.
        const auto nearest = [&](Wide bound) {
          return inst.type.elem == Elem::f32 ? static_cast<float>(bound) : static_cast<double>(bound);
        };
        return {nearest(whole.low), nearest(whole.high), false};
      }
      case Op::min:
        return lesser(of(0), of(1));
      case Op::max:
        return negated(lesser(negated(of(0)), negated(of(1))));
      case Op::select:
        return joined(of(1), of(2));
      case Op::add:
      case Op::sub:
        return sum(of(0), inst.op == Op::add ? of(1) : negated(of(1)));
      case Op::mul:
        return inst.operands[0] == inst.operands[1] ? square(of(0)) : product(of(0), of(1));
      case Op::fma:
        return sum(product(of(0), of(1)), of(2));
      case Op::floor:
      case Op::ceil:
      case Op::trunc:
      case Op::rint:
        return {std::floor(of(0).low), std::ceil(of(0).high), of(0).may_be_nan};
      case Op::abs:
        return {0, std::max(-of(0).low, of(0).high), of(0).may_be_nan};
      case Op::neg:
        return negated(of(0));
      case Op::var:
        return {.may_be_nan = of(0).may_be_nan || may_get_nan_[value]};
      case Op::load:
        return {.may_be_nan = may_hold_nan_[inst.immediate]};
      case Op::get:
      case Op::splat:
        return of(0);
      default:
        return {};
    }
  }

  /// Narrows the ranges by a condition that holds.
  void learn(Value condition, Before& before, int depth = 0) {
    constexpr int deepest = 6;
    const ir::Inst& test = kernel_[condition];
    if (test.op == Op::bit_and && depth < deepest) {
      for (const Value term : test.operands) learn(term, before, depth + 1);
    }
    if ((test.op != Op::lt && test.op != Op::le) || !is_tracked(kernel_.type_of(test.operands[0]))) return;
    for (const Value operand : test.operands) before.emplace_back(operand, ranges_[operand]);
    FloatRange &a = ranges_[test.operands[0]], &b = ranges_[test.operands[1]];
    a = {a.low, std::min(a.high, test.op == Op::lt ? std::nextafter(b.high, -HUGE_VAL) : b.high), false};
    b = {std::max(a.low, b.low), b.high, false};
  }

  void scan(ir::RegionId region) {
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      if (!inst.operands.empty()) of_operands[value].first = ranges_[inst.operands[0]];
      if (inst.operands.size() > 1) of_operands[value].second_may_be_nan = ranges_[inst.operands[1]].may_be_nan;
      if (inst.op == Op::store && !may_hold_nan_[inst.immediate] && ranges_[inst.operands[2]].may_be_nan)
        may_hold_nan_[inst.immediate] = changed_ = true;
      if (is_tracked(inst.type)) ranges_[value] = derive(value);
      if (inst.op == Op::set && ranges_[inst.operands[1]].may_be_nan && !ranges_[inst.operands[0]].may_be_nan)
        may_get_nan_[inst.operands[0]] = changed_ = true;
      for (int i = 0; i < ir::region_count(inst.op); ++i) {
        Before before;
        if (inst.op == Op::if_ && i == 0) learn(inst.operands[0], before);
        scan(inst.regions[i]);
        for (; !before.empty(); before.pop_back()) ranges_[before.back().first] = before.back().second;
      }
    }
  }

  const ir::Kernel& kernel_;
  Ranges& integers_;
  std::vector<FloatRange> ranges_;
  std::vector<bool> may_get_nan_, may_hold_nan_;  ///< Of variables, and of memories.
  bool changed_ = false;
};

}  // namespace

std::vector<FloatOperands> find_ranges_of_operands(const ir::Kernel& kernel, Ranges& integers) {
  constexpr int most_rounds = 8;
  Finder finder(kernel, integers);
  for (int round = 0; round < most_rounds; ++round) {
    if (finder.settle()) return std::move(finder.of_operands);
  }
  return std::vector<FloatOperands>(kernel.insts.size());
}

}  // namespace cubelet::passes
