#include "ops/fourier_tables.hpp"

#include <algorithm>
#include <bit>
#include <complex>
#include <list>
#include <mutex>
#include <numbers>

namespace cubelet::library {
namespace {

using Numbers = std::vector<std::complex<double>>;

std::complex<double> turn(std::int64_t numerator, std::int64_t denominator) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(numerator) / static_cast<double>(denominator));
}

Numbers twiddles_of(std::int64_t length) {
  Numbers factors;
  std::int64_t span = 1;
  for (const int radix : radices_of(length).value_or(std::vector<int>())) {
    for (int r = 1; r < radix; ++r) {
      for (std::int64_t k = 0; k < span; ++k) factors.push_back(turn(r * k, span * radix));
    }
    span *= radix;
  }
  return factors;
}

Numbers chirp_of(std::int64_t length, bool is_conjugate) {
  Numbers chirp;
  // The square is reduced in integers, since the angle would lose its last digits.
  for (std::int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
    chirp.push_back(turn(is_conjugate ? -square : square, 2 * length));
  }
  return chirp;
}

/// In place, for a power of 2.
void transform_on_host(Numbers& numbers) {
  const std::int64_t length = std::ssize(numbers);
  Numbers roots, next(length);
  for (std::int64_t k = 0; k < length / 2; ++k) roots.push_back(turn(k, length));
  for (std::int64_t span = 1; span < length; span *= 2, numbers.swap(next)) {
    for (std::int64_t j = 0; j < length / 2; ++j) {
      const std::int64_t k = j % span;
      const std::complex<double> turned = numbers[j + length / 2] * roots[k * (length / 2 / span)];
      next[2 * j - k] = numbers[j] + turned;
      next[2 * j - k + span] = numbers[j] - turned;
    }
  }
}

Numbers joining_of(std::int64_t length, std::int64_t span) {
  Numbers factors;
  for (std::int64_t i = 0; i < length; ++i) factors.push_back(turn(i / span * (i % span), length));
  return factors;
}

Numbers numbers_of(FourierTable kind, std::int64_t length, std::int64_t span) {
  if (kind == FourierTable::joining) return joining_of(length, span);
  if (kind == FourierTable::twiddles) return twiddles_of(length);
  Numbers chirp = chirp_of(length, kind != FourierTable::chirp);
  if (kind != FourierTable::chirp_spectrum) return chirp;
  const std::int64_t padded = padded_length(length);
  Numbers wrapped(padded);
  for (std::int64_t k = 0; k < length; ++k)
    wrapped[k] = wrapped[(padded - k) % padded] = chirp[k] / static_cast<double>(padded);
  transform_on_host(wrapped);
  return wrapped;
}

struct KeptTable {
  Device device;
  FourierTable kind;
  std::int64_t length, span;
  AnyBuffer buffer;
};

}  // namespace

std::optional<std::vector<int>> radices_of(std::int64_t length) {
  std::vector<int> radices;
  for (const int radix : {8, 4, 2, 3, 5, 7, 11, 13}) {
    // Two passes of 4 are quicker than one of 8 and one of 2.
    for (; length % radix == 0 && (radix != 8 || length % 32 != 16); length /= radix) radices.push_back(radix);
  }
  if (length > 1) return std::nullopt;
  return radices.empty() ? std::vector{1} : radices;
}

std::int64_t padded_length(std::int64_t length) {
  return static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
}

AnyBuffer fourier_table(const Call& call, FourierTable kind, std::int64_t length, Elem elem, std::int64_t span) {
  constexpr std::size_t most_kept = 64;
  static std::mutex mutex;
  static std::list<KeptTable> kept;  // The latest first.
  const Device device = call.stream.device();
  const std::lock_guard lock(mutex);
  const auto found = std::ranges::find_if(kept, [&](const KeptTable& table) {
    return table.device == device && table.kind == kind && table.length == length && table.span == span &&
           table.buffer.elem == elem;
  });
  if (found != kept.end()) {
    kept.splice(kept.begin(), kept, found);
    return found->buffer;
  }
  const Numbers numbers = numbers_of(kind, length, span);
  with_float(elem, [&]<class T>() {
    std::vector<T> parts;
    for (const std::complex<double>& number : numbers) parts.push_back(static_cast<T>(number.real()));
    for (const std::complex<double>& number : numbers) parts.push_back(static_cast<T>(number.imag()));
    kept.push_front({device, kind, length, span, device.upload(parts, {2, numbers.size()})});
  });
  if (kept.size() > most_kept) kept.pop_back();
  return kept.front().buffer;
}

}  // namespace cubelet::library
