#pragma once

#include "ops/attention_head.hpp"

namespace cubelet::library {

/// Attention for a few queries on a GPU, with the keys split among cubes. It gives false, and does nothing, unless the
/// keys and values lie in aligned rows of up to 16 bytes for each unit of a plane.
bool attend_in_splits(const Call& call, const AttentionOperands& given, bool causal);

}  // namespace cubelet::library
