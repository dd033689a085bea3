// The channels of a pixel, the stride of a pool and the side of a window are often arguments, and small. So are flags
// that flip or transpose. As constants, they let lanes share whole registers, and loops be written out.
#pragma once

#include "passes/passes.hpp"

namespace cubelet::passes {

/// A scalar, a shape or a stride of the kernel's arguments. Plain data.
struct SmallSize {
  std::uint64_t offset;  ///< In the info block.
  std::uint16_t bytes;
  std::uint16_t largest;    ///< That is worth compiling in.
  std::uint16_t is_enough;  ///< Whether it is worth a variant on its own.
  std::uint16_t is_flag;    ///< Whether it picks among ways to go through memory. Only then does a 0 count.
};

inline constexpr std::size_t most_small_sizes = 16;

/// For a kernel that was optimised: the arguments that would be worth compiling in, if they were small.
std::vector<SmallSize> find_small_sizes(const Kernel& kernel);

/// Stands for the values of those that are small in this launch. It is 0 if they are not worth a variant.
std::uint64_t key_of_small_sizes(std::span<const SmallSize> sizes, std::span<const std::uint64_t> info);

/// The kernel with the values of that key as constants.
Kernel compile_in(const Kernel& kernel, std::span<const SmallSize> sizes, std::uint64_t key);

}  // namespace cubelet::passes
