#pragma once

#include <compare>

#include "ir/kernel.hpp"

namespace cubelet::ir {

struct Hash {
  std::uint64_t high = 0, low = 0;

  /// 32 hexadecimal digits.
  std::string text() const;
  auto operator<=>(const Hash&) const = default;
};

/// Equal for two kernels that give the same code, however their values are numbered. Names count, since they appear in
/// generated code. Source lines count only with debug symbols, and a message's text never does: it stays on the host.
Hash hash(const Kernel& kernel);

}  // namespace cubelet::ir
