// What the fake driver keeps in a tensor map's 128 bytes.
#pragma once

#include <cstdint>

#include "backends/cuda/map_api.hpp"

namespace shim {

/// Every array has the innermost axis first.
struct Map {
  std::uint16_t box[5];  ///< For im2col: channels and pixels.
  /// In the byte of which Cubelet may clear bit 5, for the sake of a real driver.
  enum Kind : std::uint8_t { tiled = 1, im2col, wide } kind;
  std::uint8_t type, rank, swizzle, fills_nan, steps[5];
  std::int16_t lower[4], upper[4];
  unsigned char* address;
  std::uint64_t sizes[5], strides[5];

  int element_bytes() const { return "\1\2\4\4\10\10\2\4\10\2"[type]; }
};
static_assert(sizeof(Map) <= sizeof(cubelet::cuda::Descriptor));

}  // namespace shim
