#pragma once

#include "machines.hpp"

namespace cubelet::maths {

/// Operands for an operation, always the same for one `seed`: every combination of special values, then `count` rows
/// drawn from all bit patterns and from the places where functions go wrong. For one operand of 16 bits or fewer, and
/// for two of 8, every input instead.
Columns samples(const Operation& operation, std::size_t count, std::uint64_t seed = 0);

}  // namespace cubelet::maths
