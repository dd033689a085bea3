#pragma once

#include <functional>

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// `lower_calls`, which also inlines each function whose number `is_chosen` accepts.
ir::Kernel inline_calls(const ir::Kernel& kernel, const std::function<bool(std::size_t)>& is_chosen);

}  // namespace cubelet::passes
