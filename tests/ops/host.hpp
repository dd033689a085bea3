// Tensors of doubles on the host, in which the tests work out what an operation must give.
#pragma once

#include <cubelet/ops.hpp>

#include "conformance/skips.hpp"

namespace cubelet::suite {

/// Calls `visit` with each position, the last axis varying fastest.
void for_each_position(const Shape& shape, const std::function<void(const Shape&)>& visit);
Shape with(Shape position, int axis, std::int64_t coordinate);

struct Host {
  Shape shape;
  std::vector<double> values;

  Host(const Shape& sizes, const std::function<double(const Shape& position)>& value);
  template <class T>
  Host(const Buffer<T>& buffer) : shape(buffer.shape()) {
    for (const auto value : buffer.download()) values.push_back(static_cast<double>(value));
  }

  /// The position may have more axes, and any coordinate where the size is 1, as in broadcasting.
  double operator[](const Shape& position) const;
  /// The line along `axis` through a position.
  std::vector<double> line(const Shape& position, int axis) const;
};

/// Of factors with two axes or more, whose product has this shape.
Host product_of(const Host& a, const Host& b, const Shape& shape);

/// Numbers in no simple order, from -`limit` to `limit` in whole `step`s. Each call gives others.
std::vector<double> noise(std::int64_t count, double limit, double step);

template <class T = float>
Buffer<T> upload(const Shape& shape, const std::vector<double>& values) {
  return device().upload(table<T>(std::ssize(values), [&](int i) { return values[i]; }), shape);
}

template <class T = float>
Buffer<T> noisy(const Shape& shape, double limit = 1, double step = 1.0 / 4096) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return upload<T>(shape, noise(count, limit, step));
}

/// Small whole numbers, whose sums are exact in any order.
template <class T = float>
Buffer<T> whole(const Shape& shape, double limit = 4) {
  return noisy<T>(shape, limit, 1);
}

/// The same shape, and each element within `tolerance` times one more than its size. NaN is wanted or it is wrong.
testing::AssertionResult is_near(const Host& got, const Host& want, double tolerance = 0);

}  // namespace cubelet::suite
