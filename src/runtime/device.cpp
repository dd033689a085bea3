#include <cubelet/runtime/hardware.hpp>

#include "runtime/device_state.hpp"
#include "runtime/inspect.hpp"
#include "runtime/layout.hpp"
#include "support/fail.hpp"
#include "support/shape.hpp"

namespace cubelet {
namespace detail {

DeviceState::DeviceState(std::string device_name, std::unique_ptr<backend::Backend> opened, Config settings)
    : name(std::move(device_name)),
      config(std::move(settings)),
      backend(std::move(opened)),
      capabilities(backend->capabilities()),
      pool(*this, config.memory_limit > 0 ? config.memory_limit : capabilities.memory_bytes),
      kernels(*this),
      store(config) {
  own_stream = &acquire_stream().stream_state();
  if (!config.profile.empty()) profile = std::make_unique<Profile>(title(), config.profile, *own_stream->queue);
}

Stream DeviceState::acquire_stream(Recording* recording) {
  const std::lock_guard lock(mutex);
  for (StreamState& stream : streams) {
    if (stream.number == 0 || stream.handles != 0 || stream.borrows) continue;
    if ((stream.queue == nullptr) != (recording != nullptr)) continue;
    if (stream.queue && !stream.queue->is_idle()) continue;
    // What its last owner never waited for is not the next owner's, but a `download` or a `sync` must hear of it.
    if (stream.queue) drain(stream);
    if (const std::optional<Error> error = stream.reports.take_error()) {
      stream.reports.fail(*error);
      continue;
    }
    stream.recording = recording;
    return Stream(stream);
  }
  return Stream(add_stream(recording));
}

StreamState& DeviceState::add_stream(Recording* recording) {
  StreamState& stream = streams.emplace_back(*this, static_cast<int>(streams.size()));
  stream_count = streams.size();
  stream.recording = recording;
  if (recording == nullptr) stream.queue = backend->create_queue(stream.reports);
  return stream;
}

std::vector<StreamState*> DeviceState::running_streams() {
  const std::lock_guard lock(mutex);
  std::vector<StreamState*> running;
  for (StreamState& stream : streams) {
    if (stream.queue) running.push_back(&stream);
  }
  return running;
}

RawBuffer wrap_memory(DeviceState& device, void* address, const Shape& shape, int element_bytes, int alignment,
                      Location where) {
  RawBuffer buffer;
  const std::int64_t bytes = set_contiguous(buffer.layout, shape, element_bytes, where);
  if (bytes > 0 && reinterpret_cast<std::uintptr_t>(address) % alignment != 0) {
    fail(ErrorKind::argument, where, "the address {} is not aligned to its elements' {} bytes.", address, alignment);
  }
  if (bytes > 0 && (address == nullptr || !device.backend->can_wrap(address, bytes))) {
    fail(ErrorKind::argument, where, "{} cannot address the {} bytes at {}. Use upload to copy them.", device.title(),
         bytes, address);
  }
  buffer.block = bytes > 0 ? device.pool.wrap(address, bytes) : device.pool.allocate(0, where);
  return buffer;
}

std::int64_t memory_bytes_of(const Device& device) { return device.stream_state().device.capabilities.memory_bytes; }

}  // namespace detail

using detail::RawBuffer;

const std::string& target_of(const Device& device) { return device.stream_state().device.capabilities.target; }

const std::vector<std::string>& features_of(const Device& device) {
  return device.stream_state().device.capabilities.features;
}

int processors_of(const Device& device) { return device.stream_state().device.capabilities.processors; }

const std::string& Device::name() const { return stream_->device.name; }

const std::string& Device::description() const { return stream_->device.capabilities.description; }

const DeviceProperties& Device::properties() const { return stream_->device.capabilities.properties; }

DeviceStats Device::stats() const {
  detail::DeviceState& device = stream_->device;
  DeviceStats stats{
      .compilations = device.kernels.compilations, .cache_hits = device.kernels.cache_hits, .tunings = device.tunings};
  device.pool.add_to(stats);
  const std::lock_guard lock(device.mutex);
  stats.launches = device.launches;
  return stats;
}

RawBuffer Device::allocate(const Shape& shape, int element_bytes, Location where) const {
  RawBuffer buffer;
  const std::int64_t bytes = set_contiguous(buffer.layout, shape, element_bytes, where);
  buffer.block = stream_->device.pool.allocate(bytes, where);
  return buffer;
}

RawBuffer Device::allocate_zeros(const Shape& shape, int element_bytes, Location where) const {
  RawBuffer buffer = allocate(shape, element_bytes, where);
  buffer.block->filled_at = where;
  zero_buffer(*stream_, buffer, where);
  return buffer;
}

RawBuffer Device::upload_raw(const void* values, std::size_t count, const Shape& shape, int element_bytes,
                             Location where) const {
  RawBuffer buffer;
  const std::int64_t bytes = set_contiguous(buffer.layout, shape, element_bytes, where);
  check_count(buffer, count, where);
  buffer.block = stream_->device.pool.allocate(bytes, where);
  buffer.block->filled_at = where;
  write_buffer(*stream_, buffer, values, count, where);
  return buffer;
}

RawBuffer Device::wrap_raw(void* address, const Shape& shape, int element_bytes, int alignment, Location where) const {
  return wrap_memory(stream_->device, address, shape, element_bytes, alignment, where);
}

void Device::trim() const {
  stream_->device.pool.release_retired();
  stream_->device.pool.trim();
}

void Device::set_memory_limit(std::int64_t bytes, Location where) const {
  if (bytes < 0) fail(ErrorKind::argument, where, "a memory limit cannot be {} bytes.", bytes);
  detail::DeviceState& device = stream_->device;
  device.pool.set_limit(bytes > 0 ? bytes : device.capabilities.memory_bytes);
}

Stream Device::create_stream() const { return stream_->device.acquire_stream(); }

void Device::sync() const {
  detail::DeviceState& device = stream_->device;
  const auto stream_at = [&](std::size_t index) {
    if (index == 0) return stream_;
    const std::lock_guard lock(device.mutex);
    return device.streams[index].queue ? &device.streams[index] : nullptr;
  };
  const std::size_t count = device.stream_count;
  for (std::size_t i = 0; i < count; ++i) {
    if (detail::StreamState* const stream = stream_at(i)) drain(*stream);
  }
  device.pool.release_retired();
  throw_reports(*stream_);
  for (std::size_t i = 1; i < count && device.failed_streams > 0; ++i) {
    if (detail::StreamState* const stream = stream_at(i)) throw_reports(*stream);
  }
}

}  // namespace cubelet
