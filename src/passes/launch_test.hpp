// The condition under which a launch may run a kernel without its bounds checks, in a form that the host evaluates
// without allocating, and that can be stored beside the compiled kernel.
#pragma once

#include "passes/passes.hpp"

namespace cubelet::passes {

class LaunchTest {
 public:
  /// Plain data. Step `i` writes value `i`, and the last value is the answer.
  struct Step {
    ir::Op op = ir::Op::constant;  ///< `scalar` reads the info block at the offset `immediate`.
    Elem to = Elem::boolean, from = Elem::boolean;
    std::uint8_t unused = 0;
    std::uint32_t operands[3] = {};
    std::uint64_t immediate = 0;
  };
  static constexpr std::size_t most_steps = 1024;

  /// Gives nothing if the test is too long to be worth running at every launch.
  static std::optional<LaunchTest> of(const Assumed& assumed) { return of(assumed.test, assumed.holds); }
  /// The same for any value of straight-line, pure, scalar code.
  static std::optional<LaunchTest> of(const Kernel& test, ir::Value answer);
  /// Gives nothing unless the steps are a test that reads no more than `info_bytes`.
  static std::optional<LaunchTest> of(std::vector<Step> steps, std::size_t info_bytes);

  /// Passed where both are. Nothing if that is too long.
  static std::optional<LaunchTest> of_both(const LaunchTest& first, const LaunchTest& second);

  ir::Bits answer(std::span<const std::uint64_t> info, Dim3 cube_count) const;
  bool holds(std::span<const std::uint64_t> info, Dim3 cube_count) const { return answer(info, cube_count) != 0; }
  const std::vector<Step>& steps() const { return steps_; }

 private:
  std::vector<Step> steps_;
};

/// Drops the bounds checks that a test of the launch makes needless, and gives that test. Or does nothing.
std::optional<LaunchTest> drop_checks(Kernel& optimised);

}  // namespace cubelet::passes
