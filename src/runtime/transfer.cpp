// Moving elements between the host and buffers, and between buffers.
#include <algorithm>
#include <cstring>

#include "runtime/device_state.hpp"
#include "runtime/layout.hpp"
#include "runtime/overlap.hpp"
#include "support/fail.hpp"
#include "support/shape.hpp"

namespace cubelet {
namespace detail {
namespace {

char* address_of(const RawBuffer& buffer) { return static_cast<char*>(buffer.address()); }

RawBuffer contiguous_like(const RawBuffer& buffer, DeviceState& device, Location where) {
  RawBuffer made;
  made.block =
      device.pool.allocate(set_contiguous(made.layout, buffer.layout.shape, buffer.layout.element_bytes, where), where);
  made.layout.width = buffer.layout.width;
  return made;
}

/// Calls `queue_piece(queue, offset, bytes)` until the buffer's span is covered. Others may queue work in between.
template <class QueuePiece>
void in_pieces(StreamState& stream, const RawBuffer& buffer, bool writes, QueuePiece queue_piece) {
  const auto bytes = static_cast<std::size_t>(bytes_spanned(buffer));
  for (std::size_t offset = 0; offset < bytes; offset += backend::Queue::max_transfer) {
    Submission submission(stream);
    submission.uses(*buffer.block, writes);
    queue_piece(submission.queue(), offset, std::min(bytes - offset, backend::Queue::max_transfer));
  }
}

void read_span(StreamState& stream, const RawBuffer& from, void* to) {
  in_pieces(stream, from, false, [&](backend::Queue& queue, std::size_t offset, std::size_t bytes) {
    queue.read(static_cast<char*>(to) + offset, address_of(from) + offset, bytes);
  });
}

/// Packs the elements below `axis` on the host, and gives the end of what it wrote.
char* gather(const RawBuffer::Layout& layout, int axis, const char* from, char* to) {
  const std::int64_t count = layout.shape[axis], step = layout.strides[axis] * layout.element_bytes;
  const bool is_last = axis == layout.shape.rank() - 1;
  if (is_last && layout.strides[axis] == 1) return std::copy_n(from, count * layout.element_bytes, to);
  for (std::int64_t i = 0; i < count; ++i) {
    to = is_last ? std::copy_n(from + i * step, layout.element_bytes, to)
                 : gather(layout, axis + 1, from + i * step, to);
  }
  return to;
}

void copy_on_device(StreamState& stream, const RawBuffer& from, const RawBuffer& to, Location where) {
  if (overlap(from, to)) {
    const RawBuffer between = contiguous_like(from, stream.device, where);
    copy_on_device(stream, from, between, where);
    return copy_on_device(stream, between, to, where);
  }
  if (!stream.queue || !from.layout.contiguous || !to.layout.contiguous) return launch_copy(stream, from, to, where);
  Submission submission(stream);
  submission.reads(*from.block);
  submission.writes(*to.block);
  submission.queue().copy(address_of(to), address_of(from), bytes_spanned(from));
}

}  // namespace

void write_buffer(StreamState& stream, const RawBuffer& to, const void* from, std::size_t count, Location where) {
  check_device(stream, to, where);
  check_writable(to, where);
  check_count(to, count, where);
  if (count == 0) return;
  if (stream.queue && to.layout.contiguous) {
    return in_pieces(stream, to, true, [&](backend::Queue& queue, std::size_t offset, std::size_t bytes) {
      queue.write(address_of(to) + offset, static_cast<const char*>(from) + offset, bytes);
    });
  }
  const RawBuffer packed = contiguous_like(to, stream.device, where);
  write_buffer(stream.queue ? stream : *stream.device.own_stream, packed, from, count, where);
  launch_copy(stream, packed, to, where);
}

void zero_buffer(StreamState& stream, const RawBuffer& buffer, Location where) {
  check_device(stream, buffer, where);
  check_writable(buffer, where);
  if (buffer.layout.size == 0) return;
  if (stream.queue && buffer.layout.contiguous) {
    Submission submission(stream);
    submission.writes(*buffer.block);
    return submission.queue().zero(address_of(buffer), bytes_spanned(buffer));
  }
  RawBuffer one;
  one.block = stream.device.pool.allocate(set_contiguous(one.layout, {}, buffer.layout.element_bytes, where), where);
  zero_buffer(stream.queue ? stream : *stream.device.own_stream, one, where);
  Shape no_strides = buffer.layout.shape;
  for (int axis = 0; axis < no_strides.rank(); ++axis) no_strides[axis] = 0;
  launch_copy(stream, one.strided(buffer.layout.shape, no_strides, where), buffer, where);
}

void RawBuffer::write(const void* from, std::size_t count, Location where) const {
  write_buffer(*block_of(*this, where).device->own_stream, *this, from, count, where);
}

void RawBuffer::download(void* to, std::size_t count, Location where) const {
  DeviceState& device = *block_of(*this, where).device;
  check_count(*this, count, where);
  std::unique_lock lock(device.mutex);
  StreamState& writer = block->write.stream != nullptr ? *block->write.stream : *device.own_stream;
  lock.unlock();
  // Some drivers block in a read until the stream is done, and would do so under the device's lock.
  drain(writer);
  throw_reports(writer);
  if (count == 0) return;

  std::vector<char> span;
  const char* from = address_of(*this);
  if (!device.capabilities.host_memory) {
    if (!layout.contiguous) span.resize(bytes_spanned(*this));
    read_span(writer, *this, layout.contiguous ? to : span.data());
    drain(writer);
    if (layout.contiguous) return;
    from = span.data();
  }
  if (layout.contiguous) {
    std::memmove(to, from, bytes_spanned(*this));
  } else {
    gather(layout, 0, from, static_cast<char*>(to));
  }
}

}  // namespace detail

using detail::RawBuffer;

void Stream::copy_raw(const RawBuffer& from, const RawBuffer& to, Location where) const {
  const detail::DeviceState &source = *block_of(from, where).device, &target = *block_of(to, where).device;
  if (from.layout.shape != to.layout.shape || from.layout.width != to.layout.width) {
    const auto text = [](const RawBuffer::Layout& layout) {
      return describe(layout.shape) + (layout.width > 1 ? fmt::format(" of vectors of {}", layout.width) : "");
    };
    fail(ErrorKind::argument, where, "a buffer of shape {} cannot be copied to one of shape {}.", text(from.layout),
         text(to.layout));
  }
  detail::check_device(*stream_, to, where);
  check_writable(to, where);
  if (to.layout.size == 0) return;
  if (&source == &target) return detail::copy_on_device(*stream_, from, to, where);

  require_running(*stream_, "copy from another device", where);
  const auto count = static_cast<std::size_t>(from.layout.size * from.layout.width);
  std::vector<char> values(static_cast<std::size_t>(from.layout.size * from.layout.element_bytes));
  from.download(values.data(), count, where);
  write_buffer(*stream_, to, values.data(), count, where);
}

void Stream::write_raw(const RawBuffer& to, const void* from, std::size_t count, Location where) const {
  write_buffer(*stream_, to, from, count, where);
}

void Stream::read_raw(const RawBuffer& from, void* to, std::size_t count, Location where) const {
  require_running(*stream_, "read", where);
  detail::check_device(*stream_, from, where);
  check_count(from, count, where);
  if (from.layout.contiguous) return detail::read_span(*stream_, from, to);
  const RawBuffer packed = detail::contiguous_like(from, stream_->device, where);
  launch_copy(*stream_, from, packed, where);
  detail::read_span(*stream_, packed, to);
}

void Stream::zero_raw(const RawBuffer& buffer, Location where) const { zero_buffer(*stream_, buffer, where); }

}  // namespace cubelet
