#include "passes/launch_test.hpp"

#include <algorithm>
#include <cstring>

#include "ir/info_layout.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"
#include "support/fail.hpp"

namespace cubelet::passes {

using ir::Op;

std::optional<LaunchTest> LaunchTest::of(const Kernel& test, ir::Value answer) {
  const ir::InfoLayout layout(test);
  const std::vector<bool> needed = find_needed(test, answer);
  std::vector<Step> steps;
  std::vector<std::uint32_t> positions(test.insts.size());
  for (const ir::Value value : test.regions[Kernel::body]) {
    if (!needed[value]) continue;
    const ir::Inst& inst = test[value];
    Step step{.op = inst.op, .to = inst.type.elem, .immediate = inst.immediate};
    if (ir::InfoLayout::reads_info(inst.op))
      step = {.op = Op::scalar, .to = step.to, .immediate = layout.offset_of(inst)};
    if (!inst.operands.empty()) step.from = test.type_of(inst.operands[0]).elem;
    for (std::size_t i = 0; i < inst.operands.size(); ++i) step.operands[i] = positions[inst.operands[i]];
    positions[value] = static_cast<std::uint32_t>(steps.size());
    steps.push_back(step);
  }
  if (steps.size() > most_steps) return std::nullopt;
  std::optional<LaunchTest> result = of(std::move(steps), layout.size());
  if (!result) fail_internal("the launch test of kernel \"{}\" cannot run on the host.", test.settings.name);
  return result;
}

std::optional<LaunchTest> LaunchTest::of(std::vector<Step> steps, std::size_t info_bytes) {
  if (steps.empty() || steps.size() > most_steps) return std::nullopt;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    if (static_cast<std::size_t>(step.op) >= ir::op_table.size() || std::max(step.to, step.from) > Elem::boolean) {
      return std::nullopt;
    }
    const bool is_sound =
        step.op == Op::scalar       ? step.immediate < info_bytes && step.immediate + ir::size_of(step.to) <= info_bytes
        : step.op == Op::cube_count ? step.immediate <= ir::all_axes
        : step.op == Op::constant
            ? true
            : ir::info(step.op).fold != nullptr && std::max({step.operands[0], step.operands[1], step.operands[2]}) < i;
    if (!is_sound) return std::nullopt;
  }
  LaunchTest test;
  test.steps_ = std::move(steps);
  return test;
}

std::optional<LaunchTest> LaunchTest::of_both(const LaunchTest& first, const LaunchTest& second) {
  std::vector<Step> steps = first.steps_;
  const auto before = static_cast<std::uint32_t>(steps.size());
  for (Step step : second.steps_) {
    for (std::uint32_t& operand : step.operands) operand += before;
    steps.push_back(step);
  }
  steps.push_back({.op = Op::bit_and, .operands = {before - 1, static_cast<std::uint32_t>(steps.size()) - 1}});
  return of(std::move(steps), SIZE_MAX);
}

ir::Bits LaunchTest::answer(std::span<const std::uint64_t> info, Dim3 cube_count) const {
  ir::Bits values[most_steps];
  ir::Bits* next = values;
  for (const Step& step : steps_) {
    ir::Bits value = 0;
    if (step.op == Op::constant) {
      value = step.immediate;
    } else if (step.op == Op::scalar) {
      std::memcpy(&value, reinterpret_cast<const char*>(info.data()) + step.immediate, ir::size_of(step.to));
    } else if (step.op == Op::cube_count) {
      const auto axis = static_cast<int>(step.immediate);
      value = ir::from_integer(step.to, axis == ir::all_axes ? cube_count.product() : cube_count[axis]);
    } else {
      const auto& [a, b, c] = step.operands;
      value = ir::info(step.op).fold(step.to, step.from, values[a], values[b], values[c]);
    }
    *next++ = value;
  }
  return next[-1];
}

std::optional<LaunchTest> drop_checks(Kernel& optimised) {
  std::optional<Assumed> assumed = assume_checks(optimised, Extent::launch);
  if (!assumed) return std::nullopt;
  std::optional<LaunchTest> test = LaunchTest::of(*assumed);
  if (test) optimised = std::move(assumed->kernel);
  return test;
}

}  // namespace cubelet::passes
