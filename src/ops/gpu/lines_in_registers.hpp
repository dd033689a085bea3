#pragma once

#include <cubelet/ops/normalise.hpp>

#include "ops/call.hpp"

namespace cubelet::library {

/// Softmax or a norm, for a GPU. `lines` are the input, the weight, the bias and the result, as `as_lines` gives them.
/// It gives false, and does nothing, unless a line is contiguous, aligned, and fits in a cube's registers.
bool normalise_in_registers(const Call& call, detail::Normaliser kind, double epsilon, const Buffers& lines);

}  // namespace cubelet::library
