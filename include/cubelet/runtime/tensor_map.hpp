// Making a tensor map on the host, and passing it to a kernel.
#pragma once

#include <cubelet/codegen/launch_arg.hpp>
#include <cubelet/lang/tensor_map.hpp>

namespace cubelet {
namespace detail {

/// These throw unless the map keeps every rule.
CUBELET_API TileFormat check_map(const RawBuffer& buffer, Elem elem, const Tiled& kind, Location where);
CUBELET_API TileFormat check_map(const RawBuffer& buffer, Elem elem, const Im2col& kind, Location where);
CUBELET_API TileFormat check_map(const RawBuffer& buffer, Elem elem, const Im2colWide& kind, Location where);

}  // namespace detail

/// What a launch passes for a `TensorMap<T, Kind>`. It keeps its buffer alive, and serves any number of launches.
template <class T, class Kind>
class TensorMapArg {
  static_assert(detail::is_scalar<T>, "A tensor map holds scalars.");

 public:
  TensorMapArg(const Buffer<T>& buffer, const Kind& kind, detail::Location where = detail::here())
      : buffer_(buffer), format_(detail::check_map(buffer.raw(), detail::elem_of<T>(), kind, where)) {}

  const Buffer<T>& buffer() const { return buffer_; }
  const detail::TileFormat& format() const { return format_; }

 private:
  Buffer<T> buffer_;
  detail::TileFormat format_;
};

/// Describes the tiles of a buffer. A map that an H100 would refuse throws an error of kind `argument` on any device.
template <class T, class Kind>
TensorMapArg<T, Kind> tensor_map(const Buffer<T>& buffer, const Kind& kind, detail::Location where = detail::here()) {
  return {buffer, kind, where};
}

/// A kernel is specialised on the kind's fields and the rank, and not on the tensor's shape or strides.
template <class T, class Kind>
struct LaunchArg<TensorMap<T, Kind>> {
  using RuntimeArg = TensorMapArg<std::remove_const_t<T>, Kind>;
  using CompilationArg = detail::TileFormat;

  static CompilationArg register_arg(const RuntimeArg& map, KernelLauncher& launcher) {
    launcher.register_tensor(map.buffer(), detail::visibility_of<T>);
    return map.format();
  }
  static TensorMap<T, Kind> expand(const CompilationArg& format, KernelBuilder& builder) {
    return TensorMap<T, Kind>(builder.add_tensor_map(format, detail::elem_of<T>(), detail::visibility_of<T>));
  }
};

}  // namespace cubelet
