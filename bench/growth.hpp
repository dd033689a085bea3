#pragma once

#include <cubelet/cubelet.hpp>

namespace bench {

/// Reports how long kernels of 1,000, 10,000 and 100,000 operations take to trace and compile.
void time_growth(cubelet::Device device);

}  // namespace bench
