#include "host.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

namespace cubelet::suite {

void for_each_position(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  if (std::ranges::count(shape, 0) > 0) return;
  Shape position;
  for (int axis = 0; axis < shape.rank(); ++axis) position.push_back(0);
  for (int axis = 0; axis >= 0;) {
    visit(position);
    for (axis = shape.rank() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) position[axis] = 0;
  }
}

Shape with(Shape position, int axis, std::int64_t coordinate) {
  position[axis] = coordinate;
  return position;
}

Host::Host(const Shape& sizes, const std::function<double(const Shape&)>& value) : shape(sizes) {
  for_each_position(shape, [&](const Shape& position) { values.push_back(value(position)); });
}

double Host::operator[](const Shape& position) const {
  std::int64_t number = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    number = number * shape[axis] + (shape[axis] == 1 ? 0 : position[position.rank() - shape.rank() + axis]);
  }
  return values.at(number);
}

std::vector<double> Host::line(const Shape& position, int axis) const {
  return table<double>(shape[axis], [&](int i) { return (*this)[with(position, axis, i)]; });
}

Host product_of(const Host& a, const Host& b, const Shape& shape) {
  const int last = shape.rank() - 1;
  return {shape, [&](const Shape& at) {
            double sum = 0;
            for (int k = 0; k < a.shape[a.shape.rank() - 1]; ++k)
              sum += a[with(at, last, k)] * b[with(at, last - 1, k)];
            return sum;
          }};
}

std::vector<double> noise(std::int64_t count, double limit, double step) {
  static std::mt19937_64 engine;
  static const testing::TestInfo* test = nullptr;
  // A test gets the same numbers whichever others run.
  const testing::TestInfo* const current = testing::UnitTest::GetInstance()->current_test_info();
  if (std::exchange(test, current) != current) engine.seed(1);
  const auto steps = static_cast<std::uint64_t>(2 * limit / step) + 1;
  return table<double>(count, [&](int /*i*/) { return static_cast<double>(engine() % steps) * step - limit; });
}

testing::AssertionResult is_near(const Host& got, const Host& want, double tolerance) {
  if (got.shape != want.shape)
    return testing::AssertionFailure() << "the shape is " << got.shape << ", not " << want.shape;
  testing::AssertionResult failure = testing::AssertionFailure();
  int wrong = 0;
  std::size_t next = 0;
  for_each_position(want.shape, [&](const Shape& position) {
    const double a = got.values[next], b = want.values[next];
    ++next;
    if (std::isnan(b) ? std::isnan(a)
                      : a == b || (std::isfinite(b) && std::abs(a - b) <= tolerance * (1 + std::abs(b))))
      return;
    if (++wrong <= 4) failure << position << " is " << a << ", not " << b << "; ";
  });
  return wrong == 0 ? testing::AssertionSuccess() : failure << wrong << " of " << want.shape << " differ";
}

}  // namespace cubelet::suite
