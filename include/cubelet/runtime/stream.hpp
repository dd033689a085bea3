// Queues of work, and points in them.
#pragma once

#include <cubelet/runtime/launch.hpp>
#include <memory>

namespace cubelet {

class Stream;

namespace detail {
struct EventState;
}

/// A point in a stream. It is done when all that was queued before it is.
class CUBELET_API Event {
 public:
  // No move, so that an event is never left empty.
  Event(const Event&) = default;
  Event& operator=(const Event&) = default;
  ~Event() = default;

  bool is_done() const;
  /// Blocks until it is done, and throws what the stream's kernels have reported.
  void wait() const;
  /// By the device's clock. Waits for both, which must be of one device.
  double seconds_since(const Event& start, detail::Location where = detail::here()) const;

 private:
  friend Stream;
  explicit Event(std::shared_ptr<detail::EventState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::EventState> state_;
};

/// Launches and copies that run in order, while the host goes on. Different streams may run at the same time, but
/// work that uses a buffer waits for the earlier work, on any stream, that it conflicts with.
/// A copy is the same stream, and any thread may use it. Queued work still runs when the last copy is gone.
class CUBELET_API Stream : public detail::LaunchTarget {
  using Location = detail::Location;

 public:
  explicit Stream(detail::StreamState& state);
  Stream(const Stream& other) : Stream(*other.stream_) {}
  Stream& operator=(const Stream& other);
  ~Stream();

  Device device() const;

  /// Copies between buffers of one shape, with any strides. They may overlap, and `from` may be on another device.
  template <class T>
  void copy(const Buffer<T>& from, const Buffer<T>& to, Location where = detail::here()) const {
    copy_raw(from.raw(), to.raw(), where);
  }
  /// Replaces every value of `to`. `values` is a contiguous range, free again on return.
  template <class T, class Values = std::initializer_list<detail::ScalarOf<T>>>
  void write(const Buffer<T>& to, const Values& values, Location where = detail::here()) const {
    detail::with_values<detail::ScalarOf<T>>(
        values, [&](const void* data, std::size_t count) { write_raw(to.raw(), data, count, where); });
  }
  /// Queues a download. `to` must stay alive until the next wait for this stream, and holds the values after it.
  template <class T>
  void read(const Buffer<T>& from, std::span<detail::ScalarOf<T>> to, Location where = detail::here()) const {
    read_raw(from.raw(), to.data(), to.size(), where);
  }
  /// Sets every byte of the elements to 0.
  template <class T>
  void zero(const Buffer<T>& buffer, Location where = detail::here()) const {
    zero_raw(buffer.raw(), where);
  }

  /// The point that the stream has been filled to.
  Event event(Location where = detail::here()) const;
  /// Makes what is queued from now on wait for `event`. For an event of another device, the host waits.
  void wait(const Event& event, Location where = detail::here()) const;
  /// Blocks until all that is queued is done, and throws what its kernels have reported.
  void sync(Location where = detail::here()) const;

 private:
  void copy_raw(const detail::RawBuffer& from, const detail::RawBuffer& to, Location where) const;
  void write_raw(const detail::RawBuffer& to, const void* from, std::size_t count, Location where) const;
  void read_raw(const detail::RawBuffer& from, void* to, std::size_t count, Location where) const;
  void zero_raw(const detail::RawBuffer& buffer, Location where) const;
};

namespace detail {

/// Refers to something that can be called with a stream, and does not own it.
class StreamWork {
 public:
  template <class Work>
    requires(!std::is_same_v<std::remove_cvref_t<Work>, StreamWork> && std::is_invocable_v<Work&, Stream&>)
  StreamWork(Work&& work) {
    using Pointer = std::remove_reference_t<Work>*;
    work_ = const_cast<void*>(reinterpret_cast<const void*>(&work));
    call_ = [](void* pointer, Stream& stream) { (*reinterpret_cast<Pointer>(pointer))(stream); };
  }
  void operator()(Stream& stream) const { call_(work_, stream); }

 private:
  void* work_;
  void (*call_)(void* work, Stream& stream);
};

}  // namespace detail
}  // namespace cubelet
