#include "ops/operands.hpp"

namespace cubelet::library {

Operands transposed(Operands given) {
  for (AnyBuffer& extra : given.extras) extra = library::transposed(extra);
  return {library::transposed(given.right.numbers), FactorBuffers::plain(library::transposed(given.left)),
          library::transposed(given.out), given.extras, given.epilogue};
}

AnyBuffer unrepeated(AnyBuffer matrices) {
  for (int axis = 0; axis < matrices.rank() - 2; ++axis) {
    if (matrices.stride(axis) == 0) matrices = sliced(matrices, axis, 0, 1);
  }
  return matrices;
}

std::optional<AnyBuffer> as_rows(const AnyBuffer& buffer) {
  const std::optional<AnyBuffer> rows =
      flattened(restrided(buffer, part_of(buffer.shape(), 0, -1), part_of(buffer.strides(), 0, -1)), 0);
  if (!rows) return std::nullopt;
  return restrided(buffer, {rows->size(), buffer.shape(-1)}, {rows->stride(0), buffer.stride(-1)});
}

Element finish_sum(const Sources& extras, detail::TracedFunction epilogue, const Position& batch, const Index& row,
                   const Index& column, const Element& sum) {
  std::vector<Element> operands = {sum};
  for (const Source& extra : extras) operands.push_back(extra(batch, {row, column}));
  return epilogue == nullptr ? sum : epilogue(operands);
}

void write_sum(const Sink& out, const Sources& extras, detail::TracedFunction epilogue, const Position& batch,
               const Index& row, const Index& column, const Element& sum) {
  const Element value = finish_sum(extras, epilogue, batch, row, column, sum);
  out(batch, {row, column}).set(value);
}

}  // namespace cubelet::library
