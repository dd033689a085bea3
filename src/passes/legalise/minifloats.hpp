// The floats that only store. No emitter sees one: their conversions are always expanded, and then they are integers.
#pragma once

#include "passes/legalise/fragment.hpp"

namespace cubelet::passes::expansions {

/// Between a minifloat and f32, and to one where going through f32 would round twice. Otherwise null.
Expansion minifloat_conversion(Elem from, Elem to);

/// Gives each value and memory of a minifloat the type of its bits. Nothing may convert one any more.
ir::Kernel erase_minifloats(ir::Kernel kernel);

}  // namespace cubelet::passes::expansions
