#pragma once

#include <cubelet/ops/into.hpp>

namespace cubelet {
namespace ops {

struct AttentionOptions {
  /// Whether a query sees only the keys up to its own. The last query belongs to the last key, as when decoding.
  bool causal = false;
  /// What the scores are multiplied by. Left empty, it is 1 / sqrt(features).
  std::optional<double> scale = {};
  /// True where a query may see a key. Like `bias`, it is broadcast to (batch, heads, queries, keys).
  Buffer<bool> mask = {};
  /// Added to the scaled scores.
  Buffer<float> bias = {};
  /// For each batch, how many of the keys there are so far. The rest of the cache is never read.
  Buffer<int> lengths = {};
};

}  // namespace ops

namespace detail {
CUBELET_API RawBuffer attend(const AnyBuffer& queries, const AnyBuffer& keys, const AnyBuffer& values,
                             const ops::AttentionOptions& options, const Destination& to);
}

namespace ops {

/// `softmax(queries keysᵀ scale) values`, without ever storing the scores. The axes are batch, heads, positions and
/// features. Neighbouring heads of queries may share a head of keys and values. A query that sees nothing gives zeros.
template <class T>
Buffer<T> attention(const Buffer<T>& queries, const Buffer<T>& keys, const Buffer<T>& values,
                    const AttentionOptions& options = {}, const Into<T>& into = {}, SourceLine where = this_line()) {
  static_assert(detail::is_float<T>, "attention takes f16, bf16, float or double.");
  return Buffer<T>(detail::attend(queries, keys, values, options, into.from(where)));
}

}  // namespace ops
}  // namespace cubelet
