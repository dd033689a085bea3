// Picking elements out, and counting them.
#pragma once

#include <cubelet/ops/into.hpp>

namespace cubelet {
namespace ops {

/// `count` equal intervals from `low` to `high`. Each holds its lower end, and the last its upper end too.
struct Bins {
  int count = 10;
  double low = 0, high = 1;
};

}  // namespace ops

namespace detail {
CUBELET_API RawBuffer compact_buffer(const AnyBuffer& x, const AnyBuffer& keep, const Destination& to);
CUBELET_API RawBuffer histogram_of(const AnyBuffer& x, const ops::Bins& bins, const Destination& to);
}  // namespace detail

namespace ops {

/// The elements where `keep`, which is broadcast, is true, in order, as one row. It waits to learn how many there are.
/// A row that is given must have room for them, and the result is its start.
template <class T>
Buffer<T> compact(const Buffer<T>& x, const Buffer<bool>& keep, const Into<T>& into = {},
                  SourceLine where = this_line()) {
  return Buffer<T>(detail::compact_buffer(x, keep, into.from(where)));
}

/// How many elements lie in each bin. NaN, and what lies outside, is not counted.
template <class T>
Buffer<std::uint32_t> histogram(const Buffer<T>& x, const Bins& bins, const Into<std::uint32_t>& into = {},
                                SourceLine where = this_line()) {
  return Buffer<std::uint32_t>(detail::histogram_of(x, bins, into.from(where)));
}

}  // namespace ops
}  // namespace cubelet
