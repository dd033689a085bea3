#pragma once

#include <cubelet/cubelet.hpp>

#include "node.hpp"

namespace cubelet::fuzz {

/// How a program fared. A child process sends it as one byte.
enum class Verdict : std::uint8_t { same, invalid = 10, unsupported, different, error, crash, hang };

constexpr bool is_failure(Verdict verdict) { return verdict >= Verdict::different; }

struct Outcome {
  Verdict verdict = Verdict::same;
  std::string detail = {};
};

/// Runs `program` on `device` and on the interpreter at the same plane width, and compares every byte that either
/// could have written: floats exactly but for which NaN, and maths functions within 4 ULP.
/// If the device flushes subnormals, both get a form of the program that has none, chosen before the device runs.
/// With `after_passes`, what `device` runs is the result of `through_passes`.
Outcome compare(const Node& program, const Device& device, bool after_passes);

/// `different` if the `check` device finds a race or a read of unwritten memory. It changes the process's settings.
Outcome check_soundness(Node program);

/// Only compiles `program`, for a CPU target that this machine need not have.
Outcome compile_only(const Node& program, const std::string& target, int plane_dim);

}  // namespace cubelet::fuzz
