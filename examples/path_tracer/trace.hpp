// The scene's structs, and the kernel that follows light backwards through them.
#pragma once

#include <cubelet/cubelet.hpp>

#include "vector.hpp"

namespace tracer {

enum Surface : int { matte, mirror, glass };
inline constexpr float refractive_index = 1.5f;

struct Sphere {
  Triple centre;
  float radius;
  int surface = matte;
  Triple colour = {};  ///< The share of the light that it passes on.
  Triple glow = {};
};

struct View {
  Triple eye, target;
  float height;  ///< Of the picture, at a distance of 1.
  Triple sky = {};
};

/// For each pixel, adds up the light of the paths numbered from `first` up to `end`.
void trace(cubelet::Array<const Sphere> spheres, Var<View> view, cubelet::Index first, cubelet::Index end,
           cubelet::Tensor<Triple> sums);

}  // namespace tracer
