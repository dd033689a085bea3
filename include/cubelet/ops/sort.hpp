// Sorting. It is stable, -0 equals 0, and NaN is greater than any number.
#pragma once

#include <cubelet/ops/into.hpp>

namespace cubelet {
namespace ops {

struct SortOptions {
  int axis = -1;
  bool descending = false;
};

template <class Key, class Value>
struct Sorted {
  Buffer<Key> keys;
  Buffer<Value> values;
};

}  // namespace ops

namespace detail {

/// What moves with the keys.
enum class Carried : std::uint8_t { nothing, values, positions };

struct SortJob {
  const char* name;
  AnyBuffer keys, values;
  Carried carried;
  ops::SortOptions options;
  std::optional<std::int64_t> count = {};  ///< How many to keep, if not all.
};

CUBELET_API std::pair<RawBuffer, RawBuffer> sort_buffers(const SortJob& job, const Destination& keys,
                                                         const Destination& values);

template <class Key, class Value>
ops::Sorted<Key, Value> sorted(const SortJob& job, const Into<Key>& keys, const Into<Value>& values, SourceLine where) {
  static_assert(!is_minifloat<Key>, "tf32, fp8, fp6 and fp4 only store. Convert the keys first.");
  auto results = sort_buffers(job, keys.from(where), values.from(where));
  return {Buffer<Key>(std::move(results.first)), Buffer<Value>(std::move(results.second))};
}

}  // namespace detail

namespace ops {

/// Each line along the axis, in order.
template <class T>
Buffer<T> sort(const Buffer<T>& x, const SortOptions& options = {}, const Into<T>& into = {},
               SourceLine where = this_line()) {
  return detail::sorted<T, T>({"sort", x, {}, detail::Carried::nothing, options}, into, {}, where).keys;
}

/// The positions along the axis that the sorted elements come from.
template <class T>
Buffer<std::int64_t> argsort(const Buffer<T>& x, const SortOptions& options = {}, const Into<std::int64_t>& into = {},
                             SourceLine where = this_line()) {
  return detail::sorted<T, std::int64_t>({"argsort", x, {}, detail::Carried::positions, options}, {}, into, where)
      .values;
}

/// Sorts the keys, and moves values of the same shape with them.
template <class Key, class Value>
Sorted<Key, Value> sort_by_key(const Buffer<Key>& keys, const Buffer<Value>& values, const SortOptions& options = {},
                               const Into<Key>& into_keys = {}, const Into<Value>& into_values = {},
                               SourceLine where = this_line()) {
  return detail::sorted<Key, Value>({"sort_by_key", keys, values, detail::Carried::values, options}, into_keys,
                                    into_values, where);
}

/// The `k` greatest along the axis, the greatest first, as `keys`, and their positions as `values`.
template <class T>
Sorted<T, std::int64_t> top_k(const Buffer<T>& x, std::int64_t k, int axis = -1, const Into<T>& into_keys = {},
                              const Into<std::int64_t>& into_positions = {}, SourceLine where = this_line()) {
  return detail::sorted<T, std::int64_t>({"top_k", x, {}, detail::Carried::positions, {axis, true}, k}, into_keys,
                                         into_positions, where);
}

}  // namespace ops
}  // namespace cubelet
