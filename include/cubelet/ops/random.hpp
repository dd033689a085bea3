// Random numbers from Philox 4x32-10 (Salmon and others, 2011). The bits, the uniform numbers and the Bernoulli trials
// are the same on every device.
#pragma once

#include <array>
#include <cubelet/ops/into.hpp>

namespace cubelet::ops {

/// In a kernel: the four random words of a counter and a key.
CUBELET_API std::array<U32, 4> philox(const std::array<U32, 4>& counter, const std::array<U32, 2>& key);

/// In a kernel: a sequence of random numbers. Give each unit a stream of its own, such as `U64(absolute_pos())`.
class CUBELET_API Random {
 public:
  /// The key is `seed`, and the counter is `position` and then `stream`, each with its low word first.
  Random(const U64& seed, const U64& stream, const U64& position = 0);

  /// These each take one position of the sequence.
  std::array<U32, 4> words();
  U32 bits() { return words()[0]; }
  /// A multiple of 2^-24 from 0 up to, but never, 1.
  F32 uniform();
  /// With mean 0 and variance 1. It is always finite.
  F32 normal();
  Bool bernoulli(const F32& probability) { return uniform() < probability; }

 private:
  U64 seed_, stream_, position_;
};

/// Which numbers fill a buffer. Element `i` comes from word `i % 4` of position `i / 4`.
struct Seed {
  Seed(std::uint64_t seed, std::uint64_t stream_number = 0) : key(seed), stream(stream_number) {}
  std::uint64_t key, stream;
};

/// `into` is a device, a stream, a buffer of that shape, or `{stream, buffer}`.
CUBELET_API Buffer<std::uint32_t> random_bits(const Into<std::uint32_t>& into, const Shape& shape, Seed seed,
                                              SourceLine where = this_line());
/// `low + (high - low) * u`, where `u` is from 0 up to 1.
CUBELET_API Buffer<float> uniform(const Into<float>& into, const Shape& shape, Seed seed, float low = 0, float high = 1,
                                  SourceLine where = this_line());
CUBELET_API Buffer<float> normal(const Into<float>& into, const Shape& shape, Seed seed, float mean = 0,
                                 float deviation = 1, SourceLine where = this_line());
CUBELET_API Buffer<bool> bernoulli(const Into<bool>& into, const Shape& shape, Seed seed, float probability,
                                   SourceLine where = this_line());

}  // namespace cubelet::ops
