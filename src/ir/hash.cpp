#include "ir/hash.hpp"

#include <fmt/core.h>
#include <xxhash.h>

namespace cubelet::ir {
namespace {

/// Writes a kernel as bytes from which it could be read back, so that no two kernels give the same.
class Encoder {
 public:
  explicit Encoder(const Kernel& kernel) : kernel_(kernel), numbers_(kernel.insts.size(), none) {}

  std::string run() {
    // The bindings make a new field a compile error here.
    const auto& [name, cube_dim, mode, address_type, fast_math, fuse, debug_symbols, device, cluster] =
        kernel_.settings;
    const auto& [plane_dim, max_units, max_shared, max_local, flushes_subnormals, promises_ieee] = device;
    text(name);
    numbers(cube_dim.x, cube_dim.y, cube_dim.z, mode, address_type, fast_math, fuse, debug_symbols);
    numbers(cluster.x, cluster.y, cluster.z);
    numbers(plane_dim, max_units, max_shared, max_local, flushes_subnormals, promises_ieee);
    numbers(kernel_.memories.size(), kernel_.scalars.size(), kernel_.messages.size(), kernel_.functions.size());
    for (const Memory& memory : kernel_.memories) encode(memory);
    for (const Scalar& scalar : kernel_.scalars) {
      numbers(scalar.elem);
      text(scalar.name);
    }
    for (const Message& message : kernel_.messages) {
      numbers(message.kind, message.arguments.size());
      for (const Elem elem : message.arguments) numbers(elem);
    }
    for (const Function& function : kernel_.functions) {
      text(function.name);
      region(function.body);
      numbers(function.result == none ? none : numbers_[function.result]);
    }
    region(Kernel::body);
    return std::move(bytes_);
  }

 private:
  /// Seven bits to a byte, lowest first.
  void number(std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }
  template <class... Numbers>
  void numbers(Numbers... values) {
    (number(static_cast<std::uint64_t>(values)), ...);
  }
  void text(std::string_view value) {
    numbers(value.size());
    bytes_ += value;
  }
  void line(std::uint32_t location) {
    if (!kernel_.settings.debug_symbols) return;
    text(kernel_.locations[location].file);
    numbers(kernel_.locations[location].line);
  }

  void encode(const detail::TileFormat& format) {
    const auto& [kind, swizzle, l2_promotion, fill, rank, box, steps, lower, upper] = format;
    numbers(kind, swizzle, l2_promotion, fill, rank);
    for (int axis = 0; axis < rank; ++axis) numbers(box[axis], steps[axis], lower[axis], upper[axis]);
  }

  void encode(const Memory& memory) {
    const auto& [space, type, count, name, location, writable, rank, alignment, overlap_group, data, map, exposed,
                 arrivals, window_on, words, keeps_values] = memory;
    numbers(space, type.elem, type.width, count, writable, rank, alignment, overlap_group);
    numbers(exposed, keeps_values, arrivals, window_on, map.has_value(), words);
    if (map) encode(*map);
    text(name);
    line(location);
    text({reinterpret_cast<const char*>(data.data()), data.size()});
  }

  void region(RegionId id) {
    numbers(kernel_.regions[id].size());
    for (const Value value : kernel_.regions[id]) {
      const auto& [op, type, operands, immediate, regions, location, name, natural] = kernel_[value];
      numbers_[value] = next_number_++;
      numbers(op, type.elem, type.width, immediate, natural, operands.size());
      for (const Value operand : operands) numbers(numbers_[operand]);
      text(kernel_.names[name]);
      line(location);
      for (int i = 0; i < region_count(op); ++i) region(regions[i]);
    }
  }

  const Kernel& kernel_;
  std::vector<std::uint32_t> numbers_;
  std::uint32_t next_number_ = 0;
  std::string bytes_;
};

}  // namespace

std::string Hash::text() const { return fmt::format("{:016x}{:016x}", high, low); }

Hash hash(const Kernel& kernel) {
  const std::string bytes = Encoder(kernel).run();
  const XXH128_hash_t result = XXH3_128bits(bytes.data(), bytes.size());
  return {result.high64, result.low64};
}

}  // namespace cubelet::ir
