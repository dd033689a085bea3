// Brings buffers' elements to where an engine reaches them, in a row, and back.
#pragma once

#include <cubelet/runtime/device.hpp>
#include <functional>

namespace cubelet::collectives {

/// Either may be null. `target` is replaced, and `source` is only read.
struct Traffic {
  const detail::RawBuffer *source = nullptr, *target = nullptr;
  bool reads_target = false;
};

/// The addresses of the two, which do not overlap, and the stream's native handle.
using Move = std::function<void(void* source, void* target, void* stream)>;

/// The addresses are the device's if `on_device`, and else the host's. Whatever can be thrown about the buffers is
/// thrown before `move` is called.
void with_addresses(const Stream& stream, Traffic traffic, bool on_device, const Move& move, detail::Location where);

inline std::size_t bytes_of(const detail::RawBuffer* buffer) {
  return buffer == nullptr ? 0 : static_cast<std::size_t>(buffer->layout.size * buffer->layout.element_bytes);
}

}  // namespace cubelet::collectives
