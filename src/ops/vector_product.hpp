// A vector times a matrix whose columns each lie in a row of memory, as a layer's weights do when a model decodes.
#pragma once

#include "ops/operands.hpp"

namespace cubelet::library {

/// Queues the product if it is one of these and the device is a CPU, and says whether it did.
bool multiply_by_streams(const Call& call, Elem factor, const Operands& given);

}  // namespace cubelet::library
