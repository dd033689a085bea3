// What Cubelet's kernels of this folder are written with.
#pragma once

#include "../prelude.hpp"
#include "constants.h"

namespace wide::kernels {

namespace atomic = cubelet::atomic;
using cubelet::Bool, cubelet::f16, cubelet::Var, cubelet::Vec;
using cubelet::break_, cubelet::cube_pos_x, cubelet::cube_pos_y, cubelet::local, cubelet::make_vec, cubelet::return_;
using Doubles = Array<const double>;
using Words = Array<const std::uint32_t>;
using Vector = Var<Vec<float>>;
using Vectors = Array<const Vec<float>>;

auto mix(const auto& a, const auto& b, const F32& t) { return a + (b - a) * t; }

}  // namespace wide::kernels
