#pragma once

#include <cubelet/codegen/definition.hpp>
#include <cubelet/codegen/info.hpp>
#include <cubelet/lang/trace.hpp>
#include <cubelet/runtime/buffer.hpp>

namespace cubelet {
namespace detail {

/// A buffer of a launch.
struct Binding {
  Block* block;
  std::int64_t offset, bytes;  ///< What it spans of the block.
  int alignment;               ///< The most that a kernel could make use of.
  int width;                   ///< As in `BufferInfo`, like the next three.
  Elem elem;
  std::int8_t rank;
  std::uint8_t unit_axes;  ///< A bit for each axis that can be taken to have stride 1.
  bool writable;
};

struct LauncherAccess;

}  // namespace detail

/// Collects the run-time part of a launch's arguments: buffers in binding order, and scalars.
/// It keeps the buffers alive. With a usual number of arguments it allocates nothing.
class CUBELET_API KernelLauncher {
  using Location = detail::Location;

 public:
  /// Errors name the line `where`.
  explicit KernelLauncher(Location where = detail::here()) : where_(where) {}
  KernelLauncher(const KernelLauncher&) = delete;
  KernelLauncher& operator=(const KernelLauncher&) = delete;
  ~KernelLauncher();

  /// The next buffer, as an array. It must be contiguous.
  template <class T>
  void register_array(const Buffer<T>& buffer, Visibility visibility = Visibility::read_write) {
    add_array(buffer.raw(), detail::element_type<T>(), visibility);
  }
  /// The next buffer, as a tensor. Gives the last axis whose stride is 1, or -1.
  template <class T>
  int register_tensor(const Buffer<T>& buffer, Visibility visibility = Visibility::read_write) {
    return add_tensor(buffer.raw(), detail::element_type<T>(), visibility);
  }
  /// The next scalar, of exactly this type. An `Index` is an `index_t`.
  template <class T>
  void register_scalar(const T& value) {
    info_.scalars.push(value);
  }
  /// The next scalar, as an `elem`. Throws if the number does not fit.
  template <detail::HostNumber N>
  void register_number(Elem elem, N number) {
    info_.scalars.push_bits(elem, fit(elem, detail::to_literal(number)));
  }

  /// The bits of `number` as an `elem`. Throws if it does not fit.
  std::uint64_t fit(Elem elem, detail::Literal number) const;

 private:
  friend detail::LauncherAccess;
  void add_array(const detail::RawBuffer& buffer, detail::ElementType type, Visibility visibility);
  int add_tensor(const detail::RawBuffer& buffer, detail::ElementType type, Visibility visibility);
  detail::Binding& bind(const detail::RawBuffer& buffer, detail::ElementType type, Visibility visibility);

  Location where_;
  int argument_ = 0;          ///< The one that is being registered, from 1, if a launch is counting.
  std::int64_t largest_ = 0;  ///< Of the buffers' bytes, elements and strides.
  InfoBuilder info_;
  detail::SmallVector<detail::Binding, 12> bindings_;
};

namespace detail {

struct LauncherAccess {
  static KernelLauncher& next_argument(KernelLauncher& launcher) {
    ++launcher.argument_;
    return launcher;
  }
  static const InfoBuilder& info(const KernelLauncher& launcher) { return launcher.info_; }
  static std::span<const Binding> bindings(const KernelLauncher& launcher) {
    return {launcher.bindings_.data(), launcher.bindings_.size()};
  }
  static std::int64_t largest(const KernelLauncher& launcher) { return launcher.largest_; }
};

}  // namespace detail
}  // namespace cubelet
