// A compiled kernel as the host's queues run it, and the variants that its launches may turn out to need.
#pragma once

#include "backends/cpu/compile.hpp"
#include "runtime/host/backend.hpp"

namespace cubelet::cpu {

/// `object` is `kernel` as it was compiled for `usual_launch`.
std::unique_ptr<host::Module> make_module(const Object& object, const ir::Kernel& kernel, const Target& target);

}  // namespace cubelet::cpu
