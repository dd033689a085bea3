// What Cubelet's kernels are written with.
#pragma once

#include <cubelet/cubelet.hpp>

#include "constants.h"

namespace wide::kernels {

namespace atomic = cubelet::atomic;
using cubelet::absolute_pos, cubelet::absolute_pos_x, cubelet::absolute_pos_y, cubelet::range;
using cubelet::Array, cubelet::F32, cubelet::F64, cubelet::I32, cubelet::Index, cubelet::Tensor, cubelet::U32;
using cubelet::Bool, cubelet::f16, cubelet::Var, cubelet::Vec;
using cubelet::break_, cubelet::cube_pos_x, cubelet::cube_pos_y, cubelet::local, cubelet::make_vec, cubelet::return_;
using cubelet::cube_pos, cubelet::shared, cubelet::sync_cube, cubelet::unit_pos, cubelet::unit_pos_x,
    cubelet::unit_pos_y;
using Byte = cubelet::Var<std::uint8_t>;
using Floats = Array<const float>;
using Integers = Array<const int>;
using Bytes = Array<const std::uint8_t>;
using Doubles = Array<const double>;
using Words = Array<const std::uint32_t>;
using Vector = Var<Vec<float>>;
using Vectors = Array<const Vec<float>>;

auto mix(const auto& a, const auto& b, const F32& t) { return a + (b - a) * t; }

/// Gives every unit the sum of the cube's values, by a tree in `scratch`.
template <class T>
cubelet::Var<T> tree_total(Array<T> scratch, cubelet::Var<T> value) {
  Index t = unit_pos();
  scratch[t] = value;
  sync_cube();
  for (int distance = cubelet::cube_dim() / 2; distance > 0; distance /= 2) {
    if_ (t < distance) scratch[t] += scratch[t + distance];
    sync_cube();
  }
  return scratch[0];
}

}  // namespace wide::kernels
