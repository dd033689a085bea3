#pragma once

#include <algorithm>

#include "ops/lines.hpp"

namespace cubelet::library {

/// A shorter line would leave most of a plane without a vector.
inline constexpr std::int64_t shortest_wide_line = 256;

/// On a GPU, lines of one type with every 16 bytes as one vector. Nothing unless all are contiguous and aligned.
inline std::optional<Buffers> in_vectors(const Call& call, Buffers lines) {
  constexpr int most_components = 8;
  if (is_like_cpu(call) || lines[0].elem == Elem::boolean || lines[0].size() == 0) return std::nullopt;
  const int bytes = bytes_of(lines[0].elem), width = std::min(16 / bytes, most_components);
  for (AnyBuffer& buffer : lines) {
    if (!buffer.exists()) continue;
    const std::optional<AnyBuffer> vectors = lines_of_vectors(buffer, width);
    if (!vectors) return std::nullopt;
    buffer = *vectors;
  }
  return lines;
}

}  // namespace cubelet::library
