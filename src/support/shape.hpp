#pragma once

#include <cubelet/core/shape.hpp>
#include <string>

namespace cubelet {

/// "(2, 3)".
std::string describe(const Shape& shape);

}  // namespace cubelet
