#pragma once

#include "ir/kernel.hpp"

namespace cubelet::passes {

/// For what may run on Vulkan's drivers, after `portable::lower`.
/// `guards_divisions` slows each division of floats, and so is only for the driver that needs it.
ir::Kernel avoid_driver_faults(const ir::Kernel& kernel, bool guards_divisions = false);

}  // namespace cubelet::passes
