// The `cuda` devices: NVIDIA GPUs from sm_75 on.
#pragma once

#include "runtime/backend.hpp"

namespace cubelet::cuda {

backend::Discovery discover();
std::unique_ptr<backend::Backend> open(int index, const DeviceOptions& options);

}  // namespace cubelet::cuda
