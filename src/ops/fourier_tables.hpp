// What a Fourier transform of one length needs besides its data. The host works it out in double precision.
#pragma once

#include "ops/call.hpp"

namespace cubelet::library {

/// The radix of each pass, or nothing if the length has a prime factor above 13.
std::optional<std::vector<int>> radices_of(std::int64_t length);

enum class FourierTable : std::uint8_t {
  /// A pass of radix R that joins transforms of S points has R - 1 runs of S factors, from position S - 1 on.
  twiddles,
  joining,          ///< exp(-2 pi i r k / length) at `r * span + k`, for one pass that ends with that length.
  chirp,            ///< exp(-i pi k^2 / length)
  conjugate_chirp,  ///< Its conjugate.
  chirp_spectrum,   ///< The transform of that, wrapped around `padded_length`, divided by that length.
};

/// The power of 2 at which a convolution with the chirp does not wrap.
std::int64_t padded_length(std::int64_t length);

/// A buffer with a row of real parts and a row of imaginary parts. The latest few are kept.
AnyBuffer fourier_table(const Call& call, FourierTable kind, std::int64_t length, Elem elem, std::int64_t span = 0);

}  // namespace cubelet::library
