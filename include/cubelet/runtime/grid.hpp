// How many units a launch starts, and with which options.
#pragma once

#include <cubelet/core/settings.hpp>
#include <cubelet/runtime/buffer.hpp>
#include <optional>
#include <string_view>

namespace cubelet {

/// The cubes of a launch, and the units of each. A grid of no cubes does nothing.
struct Grid {
  Dim3 cubes = {};
  Dim3 units = {};
  Dim3 cluster = {};     ///< The cubes of a cluster, at most 8. Along each axis, `cubes` is a multiple of it.
  int covered_axes = 0;  ///< Set by `cover`: `cubes` then counts units, and the device picks the size of a cube.
};

/// At least this many units, in cubes of a size that suits the device.
constexpr Grid cover(std::int64_t count) { return {.cubes = {count}, .covered_axes = 1}; }
constexpr Grid cover(std::int64_t width, std::int64_t height) { return {.cubes = {width, height}, .covered_axes = 2}; }
constexpr Grid cover(std::int64_t width, std::int64_t height, std::int64_t depth) {
  return {.cubes = {width, height, depth}, .covered_axes = 3};
}

/// A grid whose cubes along x, y and z are read from three elements of a buffer when the launch starts.
struct IndirectGrid {
  Buffer<std::uint32_t> cubes;
  Dim3 units = {};
};

/// What may follow the grid in a launch. Each different value is a kernel of its own.
struct LaunchOptions {
  Mode mode = Mode::checked;
  /// Left empty, it is `u32` if the buffers, the `Index` arguments and the grid all fit in 31 bits.
  std::optional<AddressType> address_type = {};
  bool fast_math = false;         ///< Allows reassociation and rougher maths, and assumes no NaN or infinity.
  bool fuse_multiply_add = true;  ///< Allows `a * b + c` to round once.
  bool debug_symbols = false;     ///< Puts source lines into the generated code.
  std::string_view name = {};     ///< For errors, profiles and generated code. Left empty, it is the function's.
};

namespace detail {

/// A launch's grid, and the line that the launch is on.
struct LaunchSite {
  Grid grid;
  const RawBuffer* source = nullptr;  ///< Of an indirect grid.
  Location where;

  LaunchSite(const Grid& direct, Location at = here()) : grid(direct), where(at) {}
  LaunchSite(const IndirectGrid& indirect, Location at = here())
      : grid{.units = indirect.units}, source(&indirect.cubes.raw()), where(at) {}
};

inline constexpr LaunchOptions default_options = {};

}  // namespace detail
}  // namespace cubelet
