// DLPack's structs and numbers, declared here because Debian 12's dlpack.h is older than versioned tensors.
// tests/interop/declarations.cc checks them against a newer one.
#pragma once

#include <cstdint>

namespace cubelet::dlpack {

inline constexpr std::uint32_t major_version = 1, minor_version = 1;
inline constexpr std::uint64_t read_only_flag = 1;

enum class Place : std::int32_t { cpu = 1, cuda = 2, cuda_host = 3, rocm = 10, rocm_host = 11, cuda_managed = 13 };

enum class TypeCode : std::uint8_t {
  signed_integer = 0,
  unsigned_integer = 1,
  ieee_float = 2,
  bfloat = 4,
  complex = 5,
  boolean = 6,
  e4m3 = 10,
  e5m2 = 12,
  ue8m0 = 14,
};

struct Type {
  TypeCode code;
  std::uint8_t bits;
  std::uint16_t lanes = 1;

  bool operator==(const Type&) const = default;
};

struct Device {
  Place place;
  std::int32_t index;
};

struct Tensor {
  void* data;
  Device device;
  std::int32_t rank;
  Type type;
  std::int64_t* shape;
  std::int64_t* strides;  ///< In elements. Null for a contiguous tensor.
  std::uint64_t byte_offset;
};

struct Legacy {
  Tensor tensor;
  void* owner;
  void (*deleter)(Legacy* self);
};

struct Versioned {
  std::uint32_t major, minor;
  void* owner;
  void (*deleter)(Versioned* self);
  std::uint64_t flags;
  Tensor tensor;
};

}  // namespace cubelet::dlpack
