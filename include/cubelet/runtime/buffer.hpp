// Device memory, as the host sees it.
#pragma once

#include <cubelet/core/location.hpp>
#include <cubelet/core/shape.hpp>
#include <span>
#include <vector>

namespace cubelet {

class Device;

namespace detail {

struct Block;

/// A `Buffer` without its type.
class CUBELET_API RawBuffer {
 public:
  RawBuffer() = default;
  RawBuffer(const RawBuffer& other) : block(other.block), layout(other.layout) {
    if (block != nullptr) retain(block);
  }
  RawBuffer(RawBuffer&& other) noexcept : block(other.block), layout(other.layout) { other.forget(); }
  RawBuffer& operator=(RawBuffer other) noexcept {
    Block* const old = block;
    block = other.block;
    layout = other.layout;
    other.block = old;
    return *this;
  }
  ~RawBuffer() {
    if (block != nullptr) release(block);
  }

  std::int64_t extent(int axis, Location where) const;
  std::int64_t stride(int axis, Location where) const;
  void* address() const;
  Device device(Location where) const;

  RawBuffer sliced(int axis, std::int64_t begin, std::int64_t end, Location where) const;
  RawBuffer permuted(const Shape& order, Location where) const;
  RawBuffer strided(const Shape& shape, const Shape& strides, Location where) const;
  RawBuffer reshaped(const Shape& shape, Location where) const;
  RawBuffer vectorized(int width, Location where) const;

  /// `count` is of scalars or structs, and must be the buffer's.
  void download(void* to, std::size_t count, Location where) const;
  void write(const void* from, std::size_t count, Location where) const;

  struct Layout {
    std::int64_t offset = 0;  ///< In bytes, from the start of the block.
    std::int64_t size = 0;    ///< The product of the shape.
    std::int64_t length = 0;  ///< Elements from the first to the last, gaps included.
    int element_bytes = 1;
    int width = 1;
    bool contiguous = true;
    Shape shape, strides;
  };

  Block* block = nullptr;
  Layout layout;

 private:
  static void retain(Block* block) noexcept;
  static void release(Block* block) noexcept;
  void forget() {
    block = nullptr;
    layout.size = layout.length = 0;
  }
};

/// Calls `use(pointer, count)` with the values of a contiguous range of `T`, or of a `std::vector<bool>`.
template <class T, class Values, class Use>
auto with_values(const Values& values, Use use) {
  if constexpr (std::is_same_v<Values, std::vector<bool>>) {
    static_assert(std::is_same_v<T, bool>, "The values must have the buffer's element type.");
    const std::vector<unsigned char> bytes(values.begin(), values.end());
    return use(bytes.data(), bytes.size());
  } else {
    static_assert(std::is_same_v<std::remove_cvref_t<decltype(*std::data(values))>, T>,
                  "The values must have the buffer's element type.");
    return use(std::data(values), std::size(values));
  }
}

}  // namespace detail

/// Elements in a device's memory, with a shape and strides. A copy, and every view made here, sees the same elements.
/// The memory lives until the last of them is gone and no queued work uses it.
template <class T>
class Buffer {
  static_assert(!std::is_const_v<T>, "Write Buffer<T>. A kernel says that it only reads by taking an Array<const T>.");
  static_assert(detail::elem_of<T>() != Elem::index, "A buffer cannot hold Index, whose width varies.");
  using Location = detail::Location;
  using Scalar = detail::ScalarOf<T>;

 public:
  /// No buffer. It can be assigned to, and not used.
  Buffer() = default;
  explicit Buffer(detail::RawBuffer raw) : raw_(static_cast<detail::RawBuffer&&>(raw)) {}
  /// Takes what `make()` gives, without moving it.
  template <class Make>
  Buffer(Make make, std::nullptr_t /*in_place*/) : raw_(make()) {}

  const Shape& shape() const { return raw_.layout.shape; }
  /// In elements.
  const Shape& strides() const { return raw_.layout.strides; }
  /// A negative axis counts from the last, here and in the views.
  std::int64_t shape(int axis, Location where = detail::here()) const { return raw_.extent(axis, where); }
  std::int64_t stride(int axis, Location where = detail::here()) const { return raw_.stride(axis, where); }
  int rank() const { return shape().rank(); }
  /// In elements, of which a vector is one.
  std::int64_t size() const { return raw_.layout.size; }
  /// The components of an element: 1 unless `T` is a `Vec`.
  int width() const { return raw_.layout.width; }
  /// Whether the elements lie in a row, the last axis varying fastest. An `Array` needs that.
  bool is_contiguous() const { return raw_.layout.contiguous; }
  Device device(Location where = detail::here()) const;
  /// Of the first element, on the device, for other libraries. Wait for queued work before they use it.
  Scalar* address() const { return static_cast<Scalar*>(raw_.address()); }

  /// The elements from `begin` up to `end` along one axis.
  Buffer sliced(int axis, std::int64_t begin, std::int64_t end, Location where = detail::here()) const {
    return Buffer(raw_.sliced(axis, begin, end, where));
  }
  /// Axis `i` of the result is axis `order[i]` of this.
  Buffer permuted(const Shape& order, Location where = detail::here()) const {
    return Buffer(raw_.permuted(order, where));
  }
  /// Any shape and strides that stay between this buffer's first element and its last. A stride of 0 repeats.
  Buffer strided(const Shape& shape, const Shape& strides, Location where = detail::here()) const {
    return Buffer(raw_.strided(shape, strides, where));
  }
  /// A contiguous buffer's elements in another shape. One size may be -1, for whatever is left.
  Buffer reshaped(const Shape& shape, Location where = detail::here()) const {
    return Buffer(raw_.reshaped(shape, where));
  }
  /// Each `width` neighbours along the last axis as one element. `width` must divide that axis and the other strides.
  auto vectorized(int width, Location where = detail::here()) const {
    static_assert(detail::is_scalar<T>, "Only a buffer of scalars can be vectorized.");
    return Buffer<Vec<Scalar>>(raw_.vectorized(width, where));
  }

  /// Waits for the work that writes the buffer, and gives its values, the last axis varying fastest.
  std::vector<Scalar> download(Location where = detail::here()) const {
    std::vector<std::conditional_t<std::is_same_v<Scalar, bool>, unsigned char, Scalar>> values(
        static_cast<std::size_t>(size() * width()));
    raw_.download(values.data(), values.size(), where);
    if constexpr (std::is_same_v<Scalar, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }
  /// The same, into memory of the right size.
  void download(std::span<Scalar> to, Location where = detail::here()) const {
    raw_.download(to.data(), to.size(), where);
  }
  /// Replaces every value, after the work that is queued. `values` is a contiguous range, free again on return.
  template <class Values = std::initializer_list<Scalar>>
  void write(const Values& values, Location where = detail::here()) const {
    detail::with_values<Scalar>(values, [&](const void* data, std::size_t count) { raw_.write(data, count, where); });
  }

  const detail::RawBuffer& raw() const { return raw_; }

 private:
  detail::RawBuffer raw_;
};

}  // namespace cubelet
