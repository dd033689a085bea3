#pragma once

#include "runtime/backend.hpp"

namespace cubelet::reference {

backend::Discovery discover();
std::unique_ptr<backend::Backend> open(int index, const DeviceOptions& options);

}  // namespace cubelet::reference
