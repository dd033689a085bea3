// One call of an operation: its device and stream, its errors, and the buffer that it gives.
#pragma once

#include <fmt/core.h>
#include <fmt/ostream.h>

#include "ops/any_tensor.hpp"

template <>
struct fmt::formatter<cubelet::Shape> : fmt::ostream_formatter {};
template <>
struct fmt::formatter<cubelet::Elem> : fmt::ostream_formatter {};

namespace cubelet::library {

using detail::Destination;

/// The kernels test every subscript themselves, and the `check` device holds them to it.
inline constexpr LaunchOptions unchecked = {.mode = Mode::unchecked};

class Call {
 public:
  /// `inputs` must exist, and `others` may. All, and the destination, must be of one device.
  Call(const char* name, const Destination& to, const Buffers& inputs, const Buffers& others = {});

  template <class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> what, Values&&... values) const {
    throw_error(fmt::format(what, std::forward<Values>(values)...));
  }
  /// From 0.
  int axis_of(const Shape& shape, std::int64_t axis) const;
  /// `buffer`, if it exists, in that shape. `what` names it in the error.
  AnyBuffer broadcast(const AnyBuffer& buffer, const Shape& shape, std::string_view what) const;

  /// `width` is 2 for complex numbers.
  AnyBuffer empty(const Shape& shape, Elem elem, int width = 1) const;
  /// A buffer for `length` elements of each of these lines, in which they lie as they do in `lines`.
  AnyBuffer empty_lines(const AnyBuffer& lines, std::int64_t length, Elem elem, int width = 1) const;
  AnyBuffer contiguous(const AnyBuffer& buffer) const;
  /// With its axes from `first` on as one. It is a copy if the strides leave no other way.
  AnyBuffer flat(const AnyBuffer& buffer, int first = 0) const;
  void zero(const AnyBuffer& buffer) const;

  template <auto Kernel, class... Arguments>
  void launch(const Grid& grid, const Arguments&... arguments) const {
    stream.launch<Kernel>({grid, where_}, options, arguments...);
  }

  const DeviceProperties& properties() const { return stream.device().properties(); }
  /// The inputs and the others.
  const Buffers& buffers() const { return buffers_; }

 private:
  [[noreturn]] void throw_error(const std::string& what) const;
  Stream stream_of(const Destination& to) const;

  const char* name_;
  SourceLine where_;
  Buffers buffers_;

 public:
  Stream stream;
  LaunchOptions options = unchecked;
  bool is_on_trial = false;  ///< Whether a `Tunable` is running it.
};

/// Where an operation writes. That is the caller's buffer if it can be, and otherwise a new one.
class Result {
 public:
  enum Needs : std::uint8_t {
    any_strides,
    contiguity,
    /// Each element of the result is written after the one at its position in each input was last read.
    may_replace_input,
  };

  Result(const Call& call, const Destination& to, const Shape& shape, Needs needs = any_strides, int width = 1);

  /// Queues the copy to the caller's buffer, if one is needed.
  detail::RawBuffer finish() const;

  AnyBuffer buffer;

 private:
  const Call& call_;
  const AnyBuffer& given_;
};

/// Converts, between buffers of one shape that do not overlap. It is in map.cpp.
void copy_elements(const Call& call, const AnyBuffer& from, const AnyBuffer& to);

}  // namespace cubelet::library
