// What the host may want to know about a device to choose among kernels. No kernel is specialised on it.
#pragma once

#include <cubelet/runtime/device.hpp>

namespace cubelet {

/// What kernels are compiled for. On `cuda` and `hip` it starts with the architecture, as in "sm_90a" or "gfx942".
CUBELET_API const std::string& target_of(const Device& device);

/// As `cubelet devices` lists them. On `cpu`, the first is the instruction set: "avx512", "avx2", "sse4" or "neon".
CUBELET_API const std::vector<std::string>& features_of(const Device& device);

/// The multiprocessors or threads, each of which runs cubes of its own. 0 if the back end does not say.
CUBELET_API int processors_of(const Device& device);

}  // namespace cubelet
