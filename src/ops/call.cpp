#include "ops/call.hpp"

#include <algorithm>

#include "runtime/overlap.hpp"
#include "support/fail.hpp"

namespace cubelet::library {
namespace {

bool are_same_elements(const AnyBuffer& a, const AnyBuffer& b) {
  return a.raw.address() == b.raw.address() && a.elem == b.elem && a.shape() == b.shape() && a.strides() == b.strides();
}

/// True of every slice and permutation of a contiguous buffer.
bool has_distinct_elements(const AnyBuffer& buffer) {
  const AnyBuffer ordered = merge_axes({buffer})[0];
  std::int64_t reach = 0;
  for (int axis = ordered.rank(); axis-- > 0 && buffer.size() > 1;) {
    if (ordered.stride(axis) <= reach) return false;
    reach += (ordered.shape(axis) - 1) * ordered.stride(axis);
  }
  return true;
}

}  // namespace

Call::Call(const char* name, const Destination& to, const Buffers& inputs, const Buffers& others)
    : name_(name), where_(to.where), buffers_(inputs), stream(stream_of(to)) {
  buffers_.insert(buffers_.end(), others.begin(), others.end());
  const auto check_device = [&](const AnyBuffer& buffer) {
    if (!buffer.exists() || buffer.raw.device({}) == stream.device()) return;
    refuse("the buffer of shape {} is on {}, but the work is on {}. Copy it there first.", buffer.shape(),
           buffer.raw.device({}).name(), stream.device().name());
  };
  std::ranges::for_each(buffers_, check_device);
  check_device(to.buffer);
}

Stream Call::stream_of(const Destination& to) const {
  if (const auto absent = std::ranges::find(buffers_, false, &AnyBuffer::exists); absent != buffers_.end()) {
    refuse("buffer {} was never given memory, or was moved from.", absent - buffers_.begin() + 1);
  }
  if (to.stream != nullptr) return Stream(*to.stream);
  if (buffers_.empty() && !to.buffer.exists()) refuse("it needs a device, a stream or a buffer for its result.");
  return (buffers_.empty() ? to.buffer : buffers_[0]).raw.device({}).stream();
}

void Call::throw_error(const std::string& what) const { fail(ErrorKind::argument, where_, "ops::{}: {}", name_, what); }

int Call::axis_of(const Shape& shape, std::int64_t axis) const {
  if (axis < -shape.rank() || axis >= shape.rank()) refuse("the shape {} has no axis {}.", shape, axis);
  return static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
}

AnyBuffer Call::broadcast(const AnyBuffer& buffer, const Shape& shape, std::string_view what) const {
  if (buffer.exists() && broadcast_shape(buffer.shape(), shape) != shape) {
    refuse("{} has the shape {}, which cannot be broadcast to {}.", what, buffer.shape(), shape);
  }
  return library::broadcast(buffer, shape);
}

AnyBuffer Call::empty(const Shape& shape, Elem elem, int width) const {
  AnyBuffer buffer;
  with_type(elem, [&]<class T>() {
    buffer =
        stream.device().empty<T>(width == 1 ? shape : with_size(shape, -1, width * shape[shape.rank() - 1]), where_);
  });
  return {buffer.raw.vectorized(width, where_), elem};
}

AnyBuffer Call::empty_lines(const AnyBuffer& lines, std::int64_t length, Elem elem, int width) const {
  if (lines.stride(-2) > lines.stride(-1)) return empty(with_size(lines.shape(), -2, length), elem, width);
  return transposed(empty(part_of(lines.shape(), 0, -2, {lines.shape(-1), length}), elem, width));
}

AnyBuffer Call::contiguous(const AnyBuffer& buffer) const {
  if (buffer.raw.layout.contiguous) return buffer;
  AnyBuffer copy = empty(buffer.shape(), buffer.elem);
  copy_elements(*this, buffer, copy);
  return copy;
}

AnyBuffer Call::flat(const AnyBuffer& buffer, int first) const {
  if (std::optional<AnyBuffer> view = flattened(buffer, first)) return *view;
  return *flattened(contiguous(buffer), first);
}

void Call::zero(const AnyBuffer& buffer) const {
  with_type(buffer.elem, [&]<class T>() { stream.zero(Buffer<T>(buffer.raw), where_); });
}

Result::Result(const Call& call, const Destination& to, const Shape& shape, Needs needs, int width)
    : buffer(to.buffer), call_(call), given_(to.buffer) {
  if (given_.exists() && given_.shape() != shape) {
    call.refuse("the result has the shape {}, but the buffer for it has {}.", shape, given_.shape());
  }
  if (given_.exists() && !has_distinct_elements(given_)) {
    call.refuse("the buffer for the result has the shape {} with the strides {}, so that its elements may coincide.",
                shape, given_.strides());
  }
  const auto is_in_the_way = [&](const AnyBuffer& input) {
    return input.exists() && overlap(input.raw, given_.raw) &&
           !(needs == may_replace_input && are_same_elements(input, given_));
  };
  if (!given_.exists() || (needs == contiguity && !given_.raw.layout.contiguous) ||
      std::ranges::any_of(call.buffers(), is_in_the_way)) {
    buffer = call.empty(shape, given_.elem, width);
  }
}

detail::RawBuffer Result::finish() const {
  if (!given_.exists()) return buffer.raw;
  if (buffer.raw.block != given_.raw.block) copy_elements(call_, buffer, given_);
  return given_.raw;
}

}  // namespace cubelet::library
