// What every strategy of `matmul` is given.
#pragma once

#include "ops/factor.hpp"

namespace cubelet::library {

/// All have the same axes of the batch.
struct Operands {
  AnyBuffer left;
  FactorBuffers right;
  AnyBuffer out;
  Buffers extras;
  detail::TracedFunction epilogue;
};

/// Those of the transposed product. The right factor is not quantised.
Operands transposed(Operands given);
/// With the size 1 on each axis of the batch that only repeats.
AnyBuffer unrepeated(AnyBuffer matrices);
/// With all its axes but the last as one, if the strides allow.
std::optional<AnyBuffer> as_rows(const AnyBuffer& buffer);

/// In a kernel: an element of the result, from its sum and the epilogue, if there is one.
Element finish_sum(const Sources& extras, detail::TracedFunction epilogue, const Position& batch, const Index& row,
                   const Index& column, const Element& sum);
void write_sum(const Sink& out, const Sources& extras, detail::TracedFunction epilogue, const Position& batch,
               const Index& row, const Index& column, const Element& sum);

}  // namespace cubelet::library
