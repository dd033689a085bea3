#pragma once

#include <cstdint>
#include <cubelet/core/elem.hpp>
#include <string>

namespace cubelet {

/// An extent on three axes, of which x varies fastest. Axes that are left out are 1.
struct Dim3 {
  std::int64_t x, y, z;

  constexpr Dim3(std::int64_t x_size = 1, std::int64_t y_size = 1, std::int64_t z_size = 1)
      : x(x_size), y(y_size), z(z_size) {}
  constexpr std::int64_t operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  constexpr std::int64_t product() const { return x * y * z; }
  bool operator==(const Dim3&) const = default;
};

/// What an access out of range does.
enum class Mode : std::uint8_t {
  checked,    ///< A read gives 0 and a write is dropped.
  validate,   ///< The same, and the next wait throws with the line, the index and the size.
  unchecked,  ///< Anything.
};

/// What a kernel can learn about its device while it is traced. The defaults hold on every NVIDIA GPU.
struct DeviceProperties {
  int plane_dim = 32;
  std::int64_t max_units_per_cube = 1024;
  std::int64_t max_shared_memory = 49152;  ///< Bytes per cube.
  std::int64_t max_local_memory = 524288;  ///< Bytes per unit.
  bool flushes_subnormals = false;
  bool promises_ieee = true;

  bool operator==(const DeviceProperties&) const = default;
};

/// Everything but its arguments that a kernel is specialised on.
struct KernelSettings {
  std::string name = "kernel";
  Dim3 cube_dim = {};
  Mode mode = Mode::checked;
  AddressType address_type = AddressType::u32;
  bool fast_math = false;         ///< Allows reassociation and rougher maths, and assumes no NaN or infinity.
  bool fuse_multiply_add = true;  ///< Allows `a * b + c` to round once.
  bool debug_symbols = false;     ///< Puts source lines into the generated code.
  DeviceProperties device = {};
  Dim3 cluster_dim = {};  ///< The cubes of a cluster.

  bool operator==(const KernelSettings&) const = default;
};

}  // namespace cubelet
