// Buffers that travel between the processes of an MPI job. Link `cubelet::collectives`.
#pragma once

#include <cubelet/runtime/device.hpp>

namespace cubelet {
namespace collectives {

enum class Combine : std::uint8_t { sum, product, min, max };

}  // namespace collectives

namespace detail {

/// A buffer and what it holds.
struct Cargo {
  template <class T>
  Cargo(const Buffer<T>& buffer) : raw(buffer.raw()), type(element_type<T>()) {
    static_assert(!is_vec<T>, "Pass the buffer of scalars, not its vectorized view.");
  }
  const RawBuffer& raw;
  ElementType type;
};

template <class T>
Cargo numbers(const Buffer<T>& buffer) {
  static_assert(is_float<T> || (is_integer<T> && sizeof(T) >= 4),
                "Ranks combine f16, bf16, float, double, and integers of 32 or 64 bits.");
  return buffer;
}

}  // namespace detail

namespace collectives {

/// The processes of the job, which are its ranks, as one of them sees them. It is a handle. Each call is ordered with
/// other work on its buffers as a launch is. Over NCCL it is only queued, and over MPI the host waits for it.
/// Ranks whose calls do not match, or that wait for one that has exited, end the job with a message.
class CUBELET_API Group {
  using Location = detail::Location;

 public:
  /// Every rank must call it. The first call starts MPI, unless the program has, and opens the rank's device.
  static Group world(Location where = detail::here());
  /// The same ranks, for buffers of this stream's device and with their work on it.
  Group on(const Stream& stream) const { return Group(stream); }

  /// From 0 up to `size()`.
  int rank() const;
  int size() const;
  /// The stream's. For `world()` it is `Device::best()`, but that the ranks of one machine take its GPUs in turn.
  Device device() const { return stream_.device(); }
  /// What carries the data: "NCCL 2.28.3", "MPI", or for a CUDA device "MPI, since" and the reason.
  std::string description() const;

  /// Replaces each element with those of all ranks, combined.
  template <class T>
  void all_reduce(const Buffer<T>& values, Combine combine = Combine::sum, Location where = detail::here()) const {
    all_reduce_raw(detail::numbers(values), combine, where);
  }
  /// Fills `whole`, which has `size()` times the elements of `part`, with each rank's part in turn.
  template <class T>
  void all_gather(const Buffer<T>& part, const Buffer<T>& whole, Location where = detail::here()) const {
    all_gather_raw(part, whole, where);
  }
  /// Combines all ranks' `whole`, cuts the result into `size()` parts, and gives each rank its own.
  template <class T>
  void reduce_scatter(const Buffer<T>& whole, const Buffer<T>& part, Combine combine = Combine::sum,
                      Location where = detail::here()) const {
    reduce_scatter_raw(detail::numbers(whole), part, combine, where);
  }
  /// Replaces the values with those of the rank `root`.
  template <class T>
  void broadcast(const Buffer<T>& values, int root, Location where = detail::here()) const {
    broadcast_raw(values, root, where);
  }

  /// It may wait until that rank receives, so ranks that send to each other use `send_receive`.
  template <class T>
  void send(const Buffer<T>& values, int to, Location where = detail::here()) const {
    const detail::Cargo out = values;
    exchange_raw(&out, to, nullptr, 0, where);
  }
  /// Takes the next that this rank is sent by that one, which must have as many elements.
  template <class T>
  void receive(const Buffer<T>& values, int from, Location where = detail::here()) const {
    const detail::Cargo in = values;
    exchange_raw(nullptr, 0, &in, from, where);
  }
  /// Both at once. The ranks may both be this one, and the buffers may overlap.
  template <class T>
  void send_receive(const Buffer<T>& sent, int to, const Buffer<T>& received, int from,
                    Location where = detail::here()) const {
    const detail::Cargo out = sent, in = received;
    exchange_raw(&out, to, &in, from, where);
  }

 private:
  using Cargo = detail::Cargo;
  explicit Group(const Stream& stream) : stream_(stream) {}

  void all_reduce_raw(const Cargo& values, Combine combine, Location where) const;
  void all_gather_raw(const Cargo& part, const Cargo& whole, Location where) const;
  void reduce_scatter_raw(const Cargo& whole, const Cargo& part, Combine combine, Location where) const;
  void broadcast_raw(const Cargo& values, int root, Location where) const;
  void exchange_raw(const Cargo* sent, int to, const Cargo* received, int from, Location where) const;

  Stream stream_;
};

}  // namespace collectives
}  // namespace cubelet
