// Other libraries' streams, memory and work.
#include <cubelet/interop.hpp>

#include "runtime/device_state.hpp"
#include "runtime/layout.hpp"
#include "support/fail.hpp"

namespace cubelet {
namespace detail {
namespace {

void note_uses(StreamState& stream, const BufferUses& uses) {
  Submission submission(stream);
  for (const UsedBuffer& buffer : uses.reads) submission.reads(*buffer.raw.block);
  for (const UsedBuffer& buffer : uses.writes) submission.writes(*buffer.raw.block);
}

/// The checker sees only the writes that go through its queues.
void show_writes_to_checker(const Stream& stream, const BufferUses& uses, Location where) {
  for (const UsedBuffer& buffer : uses.writes) {
    const RawBuffer::Layout& layout = buffer.raw.layout;
    const auto count = static_cast<std::size_t>(layout.size * layout.width);
    std::vector<char> values(static_cast<std::size_t>(layout.size * layout.element_bytes));
    buffer.raw.download(values.data(), count, where);
    write_buffer(stream.stream_state(), buffer.raw, values.data(), count, where);
  }
  stream.sync(where);
}

/// Under the device's lock. The one that has borrowed `native`, or else any that nobody uses.
StreamState& stream_to_borrow(DeviceState& device, void* native) {
  StreamState* spare = nullptr;
  for (StreamState& stream : device.streams) {
    if (!stream.borrows) continue;
    if (stream.foreign == native) return stream;
    if (spare == nullptr && stream.handles == 0 && stream.queue->is_idle()) spare = &stream;
  }
  if (spare != nullptr) return *spare;
  StreamState& stream = device.add_stream(nullptr);
  stream.borrows = true;
  return stream;
}

}  // namespace

void end_borrowing(StreamState& stream) noexcept {
  const std::lock_guard lock(stream.device.mutex);
  if (stream.handles != 0) return;
  try {
    stream.queue->borrow(std::nullopt);
  } catch (const Error& error) {
    stream.reports.fail(error);
  }
}

RawBuffer wrap_range(const Device& device, const Elements& elements, const Shape& shape, Location where) {
  RawBuffer buffer;
  set_contiguous(buffer.layout, shape, elements.bytes, where);
  check_count(buffer, elements.count, where);
  buffer = wrap_memory(device.stream_state().device, const_cast<void*>(elements.first), shape, elements.bytes,
                       elements.alignment, where);
  if (elements.count > 0) buffer.block->is_read_only = elements.is_read_only;  // An empty one has a block of the pool.
  return buffer;
}

}  // namespace detail

void* native_handle(const Stream& stream, detail::Location where) {
  detail::StreamState& state = stream.stream_state();
  require_running(state, "be given to another library", where);
  return state.queue->native_handle().value_or(nullptr);
}

Stream wrap_stream(const Device& device, void* native, detail::Location where) {
  detail::DeviceState& state = device.stream_state().device;
  if (!state.own_stream->queue->native_handle()) {
    fail(ErrorKind::unsupported, where, "{} has no streams of other libraries. Only cuda and hip devices do.",
         state.title());
  }
  const std::lock_guard lock(state.mutex);
  detail::StreamState& stream = detail::stream_to_borrow(state, native);
  try {
    stream.queue->borrow(native);
  } catch (const Error& error) {
    fail(ErrorKind::argument, where, "{} cannot use the stream {}, which may be another GPU's: {}", state.name, native,
         error.what());
  }
  stream.foreign = native;
  return Stream(stream);
}

void run_external(const Stream& stream, const BufferUses& uses, const std::function<void(void*)>& work,
                  detail::Location where) {
  detail::StreamState& state = stream.stream_state();
  require_running(state, "be given to another library", where);
  for (const detail::UsedBuffer& buffer : uses.reads) check_device(state, buffer.raw, where);
  for (const detail::UsedBuffer& buffer : uses.writes) {
    check_device(state, buffer.raw, where);
    check_writable(buffer.raw, where);
  }
  detail::note_uses(state, uses);
  const std::optional<void*> native = state.queue->native_handle();
  if (!native) {
    stream.sync(where);
    work(nullptr);
    if (state.device.capabilities.checks_kernels) detail::show_writes_to_checker(stream, uses, where);
    return;
  }
  // The lock is not held during `work`, which may use the device. So the uses are noted again after it.
  try {
    work(*native);
  } catch (...) {
    detail::note_uses(state, uses);
    throw;
  }
  detail::note_uses(state, uses);
}

}  // namespace cubelet
