// A kernel's arguments and messages as JSON, for programs that launch it without Cubelet. This is a stored format.
#pragma once

#include <nlohmann/json.hpp>

#include "ir/kernel.hpp"

namespace cubelet::codegen {

using Json = nlohmann::ordered_json;

/// In binding order. A key that ends in "At" is a byte offset in the info block.
Json describe_buffers(const ir::Kernel& kernel);
Json describe_scalars(const ir::Kernel& kernel);
Json describe_messages(const ir::Kernel& kernel);

}  // namespace cubelet::codegen
