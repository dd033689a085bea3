#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

#include "halves.hpp"
#include "native.hpp"

namespace wide {
namespace {

struct Half {
  std::uint16_t bits;

  explicit operator double() const { return from_half(bits); }
};

template <class T>
void compare(const Problem& problem, std::span<const std::byte> got_bytes, std::span<const std::byte> want_bytes) {
  const std::size_t count = want_bytes.size() / sizeof(T);
  const auto at = [](std::span<const std::byte> bytes, std::size_t i) {
    T value;
    std::memcpy(&value, &bytes[i * sizeof value], sizeof value);
    return static_cast<double>(value);
  };
  double largest = 0;
  for (std::size_t i = 0; i < count; ++i) largest = std::max(largest, std::abs(at(want_bytes, i)));
  std::size_t strays = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const double got = at(got_bytes, i), want = at(want_bytes, i);
    if (std::abs(got - want) <= problem.tolerance * largest) continue;
    if (std::isnan(got) || static_cast<double>(++strays) > problem.strays * static_cast<double>(count))
      throw std::runtime_error(fmt::format("{}: result {} is {}, not {}", problem.name, i, got, want));
  }
}

}  // namespace

void check(const Problem& problem, std::span<const std::byte> result) {
  const NativeCall strict(STRICT_LOOPS, problem);
  strict();
  if (result.size() != strict.result().size()) throw std::runtime_error(problem.name + ": the result has another size");
  switch (problem.buffers.back().element) {
    case Element::f16:
      return compare<Half>(problem, result, strict.result());
    case Element::f32:
      return compare<float>(problem, result, strict.result());
    case Element::f64:
      return compare<double>(problem, result, strict.result());
    case Element::i16:
      return compare<std::int16_t>(problem, result, strict.result());
    case Element::u16:
      return compare<std::uint16_t>(problem, result, strict.result());
    case Element::i32:
      return compare<int>(problem, result, strict.result());
    case Element::u8:
      return compare<std::uint8_t>(problem, result, strict.result());
  }
}

}  // namespace wide
