#pragma once

#include "ops/call.hpp"

namespace cubelet::library {

/// Attention without a mask, a bias or lengths, for NVIDIA's GPUs from sm_80 on. It gives false, and does nothing,
/// unless there are many queries, and the numbers have 16 bits and lie in aligned rows.
bool attend_in_stages(const Call& call, const AnyBuffer& q, const AnyBuffer& k, const AnyBuffer& v,
                      const AnyBuffer& out, bool causal, double scale);

}  // namespace cubelet::library
