#include <cmath>
#include <cubelet/ops/random.hpp>
#include <numbers>

#include "ops/strategies.hpp"

namespace cubelet::ops {
namespace {

using namespace library;

enum class Distribution : std::uint8_t { bits, uniform, normal, bernoulli };

F32 to_uniform(const U32& word) { return F32(I32(word >> 8)) * 0x1p-24; }

/// By the method of Box and Muller. The logarithm's argument is at least 2^-32.
std::array<F32, 2> to_normals(const U32& first, const U32& second) {
  const F32 radius = sqrt(max(-2 * log((F32(first) + 1) * 0x1p-32), 0));
  const F32 angle = (to_uniform(second) - 0.5) * (2 * std::numbers::pi);
  return {radius * cos(angle), radius * sin(angle)};
}

/// Makes the four numbers from `4 * i` on. `fours` has all the whole fours, and `rest` what follows them.
void make_four(const Index& i, const Sink& fours, const Sink& rest, Comptime<Distribution> distribution,
               const U64& seed, const U64& stream, const F32& offset, const F32& scale) {
  const std::array<U32, 4> words = Random(seed, stream, U64(i)).words();
  std::vector<Element> numbers;
  for (int k = 0; k < 4; ++k) {
    const auto scaled = [&](const F32& number) { numbers.emplace_back(offset + scale * number); };
    if (*distribution == Distribution::bits) numbers.emplace_back(words[k]);
    if (*distribution == Distribution::uniform) scaled(to_uniform(words[k]));
    if (*distribution == Distribution::normal) scaled(to_normals(words[k & 2], words[k | 1])[k & 1]);
    if (*distribution == Distribution::bernoulli) numbers.emplace_back(to_uniform(words[k]) < offset);
  }
  if_ (i < fours.shape(0)) {
    const Element four = fours({}, {i}).zeros();
    for (int k = 0; k < 4; ++k) four.component(k).set(numbers[k]);
    fours({}, {i}).set(four);
  }
  if_ (i == fours.shape(0)) {
    for (int k = 0; k < 3; ++k) {
      if_ (k < rest.shape(0)) rest({}, {k}).set(numbers[k]);
    }
  }
}

void fill_randomly(const Sink& fours, const Sink& rest, Comptime<Distribution> distribution, Comptime<int> items,
                   const U64& seed, const U64& stream, const F32& offset, const F32& scale) {
  for (int item = 0; item < *items; ++item) {
    make_four((cube_pos() * *items + item) * cube_dim() + unit_pos(), fours, rest, distribution, seed, stream, offset,
              scale);
  }
}

detail::RawBuffer fill(const char* name, const Destination& to, const Shape& shape, Seed seed,
                       Distribution distribution, float offset, float scale) {
  static const Strategies strategies("random", {{.units = 256}, {.units = 256, .items = 2}, {.units = 1024}});
  Call call(name, to, {});
  call.options.fuse_multiply_add = distribution == Distribution::normal;  // The others are the same on every device.
  if (distribution == Distribution::bernoulli && !(offset >= 0 && offset <= 1)) {
    call.refuse("a probability is 0 to 1, not {}.", offset);
  }
  if (!std::isfinite(offset) || !std::isfinite(scale) || scale < 0) {
    call.refuse("the numbers would start from {} and spread by {}. Both must be finite, and the spread 0 or more.",
                offset, scale);
  }
  const Result result(call, to, shape, Result::contiguity);
  const AnyBuffer row = call.flat(result.buffer);
  const std::int64_t whole = row.size() / 4 * 4;
  const AnyBuffer fours(restrided(row, whole, 1).raw.vectorized(4, {}), row.elem);
  strategies.run(call, {row}, [&](const Call& on, const Plan& plan) {
    const Grid grid{.cubes = divide_up(row.size(), std::int64_t{4} * plan.units * plan.items), .units = plan.units};
    on.launch<fill_randomly>(grid, fours, sliced(row, 0, whole, row.size()), distribution, plan.items, seed.key,
                             seed.stream, offset, scale);
  });
  return result.finish();
}

}  // namespace

std::array<U32, 4> philox(const std::array<U32, 4>& counter, const std::array<U32, 2>& key) {
  constexpr std::uint32_t multipliers[] = {0xd2511f53, 0xcd9e8d57}, key_steps[] = {0x9e3779b9, 0xbb67ae85};
  std::array<U32, 4> words = counter;
  for (std::uint32_t round = 0; round < 10; ++round) {
    words = {mul_high(words[2], multipliers[1]) ^ words[1] ^ (key[0] + round * key_steps[0]), words[2] * multipliers[1],
             mul_high(words[0], multipliers[0]) ^ words[3] ^ (key[1] + round * key_steps[1]),
             words[0] * multipliers[0]};
  }
  return words;
}

Random::Random(const U64& seed, const U64& stream, const U64& position)
    : seed_(seed), stream_(stream), position_(position) {}

std::array<U32, 4> Random::words() {
  const U64 position = position_++;
  return philox({U32(position), U32(position >> 32), U32(stream_), U32(stream_ >> 32)}, {U32(seed_), U32(seed_ >> 32)});
}

F32 Random::uniform() { return to_uniform(bits()); }

F32 Random::normal() {
  const std::array<U32, 4> four = words();
  return to_normals(four[0], four[1])[0];
}

Buffer<std::uint32_t> random_bits(const Into<std::uint32_t>& into, const Shape& shape, Seed seed, SourceLine where) {
  return Buffer<std::uint32_t>(fill("random_bits", into.from(where), shape, seed, Distribution::bits, 0, 0));
}

Buffer<float> uniform(const Into<float>& into, const Shape& shape, Seed seed, float low, float high, SourceLine where) {
  return Buffer<float>(fill("uniform", into.from(where), shape, seed, Distribution::uniform, low, high - low));
}

Buffer<float> normal(const Into<float>& into, const Shape& shape, Seed seed, float mean, float deviation,
                     SourceLine where) {
  return Buffer<float>(fill("normal", into.from(where), shape, seed, Distribution::normal, mean, deviation));
}

Buffer<bool> bernoulli(const Into<bool>& into, const Shape& shape, Seed seed, float probability, SourceLine where) {
  return Buffer<bool>(fill("bernoulli", into.from(where), shape, seed, Distribution::bernoulli, probability, 0));
}

}  // namespace cubelet::ops
