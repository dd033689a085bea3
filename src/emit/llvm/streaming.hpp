// An ordinary store first reads its cache line. For a result that is too large to stay in a cache, that is a third of
// all traffic, which a streaming store saves. It is slower than an ordinary one unless whole lines are soon filled.
#pragma once

#include <unordered_map>

#include "passes/uniformity.hpp"

namespace cubelet::cpu {

/// A buffer of at least this size is taken not to stay in a cache.
inline constexpr std::int64_t streamed_bytes = std::int64_t{16} << 20;

/// When a store is to stream.
struct Stream {
  int alignment;  ///< That its address must have.
  /// If not 0, a unit writes about this many bytes at most, so that a small grid fills only a corner of the buffer.
  std::int64_t bytes_of_unit;
};

/// For a kernel that was cut into gangs, its stores of whole gangs into buffers that it never reads.
std::unordered_map<ir::Value, Stream> find_streams(const ir::Kernel& kernel, const passes::Uniformity& uniformity,
                                                   int lanes, int register_bytes);

}  // namespace cubelet::cpu
