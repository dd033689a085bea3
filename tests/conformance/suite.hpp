// What the conformance tests share. They use the public interface only, on the device that CUBELET_DEVICE names.
//
// On some devices each distinct kernel takes a second to compile, so one kernel computes many results.
#pragma once

#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>
#include <functional>
#include <limits>
#include <string>
#include <vector>

namespace cubelet::suite {

inline Device device() { return Device::best(); }
inline int plane_width() { return device().properties().plane_dim; }

inline constexpr Grid one_unit = {.cubes = {1}, .units = {1}};
inline constexpr LaunchOptions validating = {.mode = Mode::validate}, unchecked = {.mode = Mode::unchecked},
                               unfused = {.fuse_multiply_add = false}, wide = {.address_type = AddressType::u64};
inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// `count` values, the i-th being `value(i)`.
template <class T = int, class Value>
std::vector<T> table(std::int64_t count, Value value) {
  std::vector<T> values(count);
  for (int i = 0; i < count; ++i) values[i] = static_cast<T>(value(i));
  return values;
}

/// Numbers from -`limit` to `limit`, in no simple order.
inline std::vector<int> scattered(std::int64_t count, int limit = 50) {
  return table(count, [&](std::int64_t i) { return (i * i * 31 + i * 7919 + 13) % 10007 % (2 * limit + 1) - limit; });
}

/// A buffer full of one value, so that an element which is not written shows.
template <class T = int>
Buffer<T> filled(const Shape& shape, T value = T(-1)) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return device().upload(std::vector<T>(count, value), shape);
}

/// A `long double` holds every value of every element type.
using Numbers = std::vector<long double>;

/// The same numbers, with the same signs on zeros, and NaN just where it is wanted. A failure names a row and a column.
testing::AssertionResult same_numbers(const Numbers& got, const Numbers& want, std::size_t columns);

template <class T, class Want = T>
testing::AssertionResult holds(const Buffer<T>& buffer, const std::vector<Want>& want, std::size_t columns = 1) {
  const auto got = buffer.download();
  return same_numbers(Numbers(got.begin(), got.end()), Numbers(want.begin(), want.end()), columns);
}

/// `action`, or the wait after it, throws an error of this kind whose message has each of `words`, and the device
/// still works afterwards.
testing::AssertionResult fails(ErrorKind kind, const std::vector<std::string>& words,
                               const std::function<void()>& action);

/// "file.cpp:12:", as an error names the line that lies `offset` from the caller's.
std::string line(int offset, const char* file = __builtin_FILE(), int number = __builtin_LINE());

/// Writes one row of `out` for each unit.
template <class T>
void write_row(const Array<T>& out, const Index& row, const std::vector<Var<T>>& values) {
  for (std::size_t column = 0; column < values.size(); ++column) out[row * values.size() + column] = values[column];
}

template <class T>
void append(std::vector<T>& all, const std::vector<T>& more) {
  all.insert(all.end(), more.begin(), more.end());
}

}  // namespace cubelet::suite
