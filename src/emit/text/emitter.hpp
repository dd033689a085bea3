// Writes a legal kernel as source text, in any dialect.
#pragma once

#include "emit/text/dialect.hpp"

namespace cubelet::text {

struct Source {
  std::string text;
  std::string entry_point;
};

/// `kernel` has been through `normalise_loops`. `masks` is `MaskedKernel::masks`, or empty if the dialect needs none.
/// `names` holds those that the dialect has asked for.
Source emit(const ir::Kernel& kernel, std::span<const ir::Value> masks, const Dialect& dialect, Names& names);

}  // namespace cubelet::text
