#pragma once

#include "runtime/layout.hpp"

namespace cubelet::detail {

/// Whether the bytes that two buffers span meet. Both have memory.
inline bool overlap(const RawBuffer& a, const RawBuffer& b) {
  const auto start = [](const RawBuffer& buffer) { return reinterpret_cast<std::uintptr_t>(buffer.address()); };
  return start(a) < start(b) + bytes_spanned(b) && start(b) < start(a) + bytes_spanned(a);
}

}  // namespace cubelet::detail
