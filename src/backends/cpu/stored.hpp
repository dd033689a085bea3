// A compiled kernel as the bytes that the cache keeps. The cache's key holds the version.
#pragma once

#include "backends/cpu/compile.hpp"

namespace cubelet::cpu {

std::string to_bytes(const Object& object);
/// Throws an error of kind `device` unless `bytes` could be what `to_bytes` gave for this kernel.
Object from_bytes(std::string_view bytes, const ir::Kernel& kernel);

}  // namespace cubelet::cpu
