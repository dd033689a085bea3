// Buffers without their types: their layouts, and moving their elements.
#pragma once

#include <cubelet/runtime/buffer.hpp>
#include <string_view>

namespace cubelet::detail {

struct DeviceState;
struct StreamState;

/// Gives the layout this shape, without gaps, and returns its bytes. Throws if there can be no such buffer.
std::int64_t set_contiguous(RawBuffer::Layout& layout, const Shape& shape, int element_bytes, Location where);

/// From the first element to the last.
inline std::int64_t bytes_spanned(const RawBuffer& buffer) {
  return buffer.layout.length * buffer.layout.element_bytes;
}

/// Throws if the buffer is a default-constructed or moved-from one.
Block& block_of(const RawBuffer& buffer, Location where);

/// Throws unless the buffer holds `count` scalars or structs.
void check_count(const RawBuffer& buffer, std::size_t count, Location where);

/// Throws unless the buffer is on the stream's device.
void check_device(const StreamState& stream, const RawBuffer& buffer, Location where);
/// Throws if the buffer's memory is read-only. `what` is how the error calls the buffer.
void check_writable(const RawBuffer& buffer, Location where, std::string_view what = "this buffer");

/// A contiguous buffer in memory that is not the pool's, unless it is empty.
RawBuffer wrap_memory(DeviceState& device, void* address, const Shape& shape, int element_bytes, int alignment,
                      Location where);

void write_buffer(StreamState& stream, const RawBuffer& to, const void* from, std::size_t count, Location where);
void zero_buffer(StreamState& stream, const RawBuffer& buffer, Location where);

/// Copies by a kernel, so with any strides, and in a way that can be recorded. The two do not overlap.
void launch_copy(StreamState& stream, const RawBuffer& from, const RawBuffer& to, Location where);

}  // namespace cubelet::detail
