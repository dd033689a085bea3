#pragma once

#include <algorithm>

#include "ops/strategies.hpp"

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
    const AnyBuffer rows = transposed(buffer);
    bool fits = rows.stride(-1) == 1 && rows.shape(-1) % width == 0;
    for (int axis = 0; axis + 1 < rows.rank(); ++axis)
      fits = fits && (rows.shape(axis) == 1 || rows.stride(axis) % width == 0);
    if (!fits) return std::nullopt;
    buffer = transposed({rows.raw.vectorized(width, {}), rows.elem});
  }
  return lines;
}

}  // namespace cubelet::library
