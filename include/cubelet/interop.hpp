// Memory and streams that are shared with other libraries, without copies.
#pragma once

#include <cubelet/runtime/device.hpp>
#include <functional>
#include <ranges>

// These are dlpack.h's, which only code that looks inside them needs.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace cubelet {

template <class T>
struct Complex;

namespace detail {

/// A buffer of any element type.
struct UsedBuffer {
  template <class T>
  UsedBuffer(const Buffer<T>& buffer) : raw(buffer.raw()) {}
  UsedBuffer(RawBuffer buffer) : raw(static_cast<RawBuffer&&>(buffer)) {}
  RawBuffer raw;
};

struct TensorElement {
  Elem elem;
  bool is_complex = false;
};

template <class T>
constexpr TensorElement tensor_element() {
  if constexpr (std::is_same_v<T, Complex<float>> || std::is_same_v<T, Complex<double>>) {
    return {elem_of<decltype(T::re)>(), true};
  } else {
    static_assert(is_scalar<T>, "DLPack holds numbers, bools and Complex numbers, but no other structs and no Vec.");
    return {elem_of<T>()};
  }
}

CUBELET_API RawBuffer import_tensor(StreamState& stream, DLManagedTensorVersioned* tensor, TensorElement element,
                                    Location where);
CUBELET_API RawBuffer import_tensor(StreamState& stream, DLManagedTensor* tensor, TensorElement element,
                                    Location where);
/// `consumer` may be null.
CUBELET_API void export_tensor(DLManagedTensorVersioned*& tensor, const RawBuffer& buffer, TensorElement element,
                               const Stream* consumer, Location where);
CUBELET_API void export_tensor(DLManagedTensor*& tensor, const RawBuffer& buffer, TensorElement element,
                               const Stream* consumer, Location where);

struct Elements {
  const void* first;
  std::size_t count;
  int bytes, alignment;  ///< Of one.
  bool is_read_only;
};
CUBELET_API RawBuffer wrap_range(const Device& device, const Elements& elements, const Shape& shape, Location where);

}  // namespace detail

/// A buffer in the memory of a `std::span`, a `std::vector` or another contiguous range, as `Device::wrap` makes one.
/// If the elements are `const`, the buffer is read-only.
template <class Range>
auto wrap(const Device& device, Range&& range, const Shape& shape, detail::Location where = detail::here()) {
  static_assert(std::ranges::contiguous_range<Range> && std::ranges::borrowed_range<Range>,
                "Only a contiguous range that outlives the call can be wrapped. Use upload to copy a temporary.");
  using T = std::remove_reference_t<std::ranges::range_reference_t<Range>>;
  const auto count = static_cast<std::size_t>(std::ranges::size(range));
  return Buffer<std::remove_const_t<T>>(detail::wrap_range(
      device, {std::ranges::data(range), count, sizeof(T), alignof(T), std::is_const_v<T>}, shape, where));
}
template <class Range>
auto wrap(const Device& device, Range&& range, detail::Location where = detail::here()) {
  return wrap(device, static_cast<Range&&>(range), Shape(std::ranges::size(range)), where);
}

/// A buffer in the memory of a `DLManagedTensorVersioned` or a `DLManagedTensor`, whose values are ready on `stream`,
/// which is a `Stream` or a `Device`. The buffer owns the tensor, unless this throws.
template <class T, class Managed>
Buffer<T> from_dlpack(const detail::LaunchTarget& stream, Managed* tensor, detail::Location where = detail::here()) {
  return Buffer<T>(detail::import_tensor(stream.stream_state(), tensor, detail::tensor_element<T>(), where));
}

/// A tensor that keeps the buffer's memory alive until its deleter is called. This waits for the work that uses it.
template <class Managed = DLManagedTensorVersioned, class T>
[[nodiscard]] Managed* to_dlpack(const Buffer<T>& buffer, detail::Location where = detail::here()) {
  Managed* tensor = nullptr;
  detail::export_tensor(tensor, buffer.raw(), detail::tensor_element<T>(), nullptr, where);
  return tensor;
}
/// The same for a consumer that works on this stream, which waits in place of the host if it has a native handle.
template <class Managed = DLManagedTensorVersioned, class T>
[[nodiscard]] Managed* to_dlpack(const Buffer<T>& buffer, const Stream& consumer,
                                 detail::Location where = detail::here()) {
  Managed* tensor = nullptr;
  detail::export_tensor(tensor, buffer.raw(), detail::tensor_element<T>(), &consumer, where);
  return tensor;
}

/// Calls the tensor's deleter, for code that does not include dlpack.h.
CUBELET_API void delete_dlpack(DLManagedTensorVersioned* tensor);
CUBELET_API void delete_dlpack(DLManagedTensor* tensor);

/// The `cudaStream_t` or `hipStream_t` that the stream queues its work on. Null on other devices.
CUBELET_API void* native_handle(const Stream& stream, detail::Location where = detail::here());

/// A stream that queues its work on another library's `cudaStream_t` or `hipStream_t`, which must outlive its copies.
/// Null is the driver's default stream.
CUBELET_API Stream wrap_stream(const Device& device, void* native, detail::Location where = detail::here());

/// The buffers that another library's work uses.
struct BufferUses {
  std::vector<detail::UsedBuffer> reads = {}, writes = {};
};

/// Orders another library's work as a launch with these buffers would be ordered. It calls `work` with the stream's
/// native handle to queue on. If there is none, the host waits for the stream, and `work` must finish what it does.
CUBELET_API void run_external(const Stream& stream, const BufferUses& uses, const std::function<void(void*)>& work,
                              detail::Location where = detail::here());

}  // namespace cubelet
