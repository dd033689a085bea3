#pragma once

#include "ops/attention_head.hpp"

namespace cubelet::library {

/// Queues attention for a CPU, in blocks of up to `form.keys`. Says whether it did: the features may be too many.
bool attend_in_registers(const Call& call, const AttentionOperands& given, AttentionForm form);

}  // namespace cubelet::library
