#pragma once

#include <cubelet/runtime/device_options.hpp>
#include <cubelet/runtime/graph.hpp>

namespace cubelet {

/// What a device has done since it was opened.
struct DeviceStats {
  std::int64_t launches = 0;
  std::int64_t compilations = 0;  ///< Kernels that had to be compiled.
  std::int64_t cache_hits = 0;    ///< Kernels that came from the disk cache or a bundle instead.
  std::int64_t tunings = 0;       ///< Times that a `Tunable` timed its candidates.
  std::int64_t bytes_in_use = 0;  ///< Of blocks that buffers hold.
  std::int64_t peak_bytes_in_use = 0;
  std::int64_t bytes_reserved = 0;      ///< The same, and the idle blocks that the pool keeps.
  std::int64_t driver_allocations = 0;  ///< Allocations that the pool could not serve.
};

/// A processor that runs kernels, with its memory. It is a handle: a copy is the same device, and so is one opened
/// again with the same name and options. A device stays open until the process ends. Any thread may use it.
/// Its own launches go to one stream, which all threads share.
class CUBELET_API Device : public detail::LaunchTarget {
  using Location = detail::Location;

 public:
  /// The device that CUBELET_DEVICE or the configuration names, or else a GPU, or else the CPU.
  static Device best(Location where = detail::here());
  /// "cpu", "reference", "cuda" or "cuda:1", in any case.
  static Device open(std::string_view name, const DeviceOptions& options = {}, Location where = detail::here());
  /// The names of the devices on this machine, the best first.
  static std::vector<std::string> available();

  explicit Device(detail::StreamState& own_stream) : LaunchTarget(&own_stream) {}
  bool operator==(const Device& other) const { return stream_ == other.stream_; }

  /// "cpu", "cuda:0".
  const std::string& name() const;
  /// The hardware's name.
  const std::string& description() const;
  const DeviceProperties& properties() const;
  DeviceStats stats() const;

  /// A contiguous buffer with unspecified values.
  template <class T>
  Buffer<T> empty(const Shape& shape, Location where = detail::here()) const {
    return Buffer<T>([&] { return allocate(shape, bytes_of<T>(), where); }, nullptr);
  }
  template <class T>
  Buffer<T> zeros(const Shape& shape, Location where = detail::here()) const {
    return Buffer<T>(allocate_zeros(shape, bytes_of<T>(), where));
  }
  /// A buffer with the values of a `std::vector`, a `std::span` or another contiguous range.
  template <class Values>
  auto upload(const Values& values, const Shape& shape, Location where = detail::here()) const {
    using T = std::iter_value_t<decltype(std::begin(values))>;
    return detail::with_values<T>(values, [&](const void* data, std::size_t count) {
      return Buffer<T>(upload_raw(data, count, shape, bytes_of<T>(), where));
    });
  }
  template <class Values>
  auto upload(const Values& values, detail::Caller caller = detail::Caller(detail::here())) const {
    return upload(values, Shape(std::size(values)), caller.where);
  }
  /// A buffer in memory that the caller owns and the device can address, without a copy. The memory must outlive the
  /// buffer and its views; the last of them to go waits for the work that uses it.
  template <class T>
  Buffer<T> wrap(T* address, const Shape& shape, Location where = detail::here()) const {
    return Buffer<T>(wrap_raw(address, shape, bytes_of<T>(), alignof(T), where));
  }

  /// Gives the pool's idle blocks back to the system.
  void trim() const;
  /// The most that the pool may reserve, in bytes. 0 is all that the device has.
  void set_memory_limit(std::int64_t bytes, Location where = detail::here()) const;

  /// The stream of the device's own launches.
  Stream stream() const { return Stream(*stream_); }
  Stream create_stream() const;
  /// Blocks until all work on every stream is done, and throws what any kernel has reported.
  void sync() const;

  /// Calls `work(stream)`, and keeps what it queues on that stream instead of running it.
  Graph record(detail::StreamWork work) const;
  /// Calls `work(stream)`, and compiles the kernels that it launches there, in parallel. None runs.
  void compile(detail::StreamWork work) const;

 private:
  template <class T>
  static constexpr int bytes_of() {
    static_assert(!detail::is_vec<T>, "Make a buffer of scalars, then take buffer.vectorized(width).");
    return sizeof(detail::ScalarOf<T>);
  }
  detail::RawBuffer allocate(const Shape& shape, int element_bytes, Location where) const;
  detail::RawBuffer allocate_zeros(const Shape& shape, int element_bytes, Location where) const;
  detail::RawBuffer upload_raw(const void* values, std::size_t count, const Shape& shape, int element_bytes,
                               Location where) const;
  detail::RawBuffer wrap_raw(void* address, const Shape& shape, int element_bytes, int alignment, Location where) const;
};

template <class T>
Device Buffer<T>::device(Location where) const {
  return raw_.device(where);
}

}  // namespace cubelet
