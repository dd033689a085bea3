// The part of `FragmentLowering` that keeps a plane's columns and left factors in registers, beside its sums.
#include "passes/matrices/fragments.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

void FragmentLowering::for_each_own_row(ir::MatrixShape column, const Visit& body) {
  const Value first = first_element().row;
  for (int row = 0; row < column.rows / units_down; ++row)
    body(Element{.row = plus(first, row * units_down), .column = number(0), .row_slot = row});
}

/// The units of a row all get the same bits, since each step is commutative.
void FragmentLowering::reduce_rows(const Stored& column, const Stored& whole, Op combine) {
  std::vector<std::vector<Value>> rows(column.shape.rows / units_down);
  for_each_register(whole.shape, [&](const Element& at) { rows[at.row_slot].push_back(read(whole, at)); });
  for_each_own_row(column.shape, [&](const Element& at) {
    std::vector<Value>& terms = rows[at.row_slot];
    for (std::size_t i = 0; i + 1 < terms.size(); i += 2) terms.push_back(apply(combine, terms[i], terms[i + 1]));
    Value total = terms.back();
    for (int distance = 1; distance < plane_units() / units_down; distance *= 2)
      total = apply(combine, total, apply(Op::plane_shuffle_xor, total, integer(Elem::i32, distance)));
    write(column, at, total);
  });
}

std::uint32_t FragmentLowering::allocate_words(ir::MatrixShape shape) {
  return add_memory({.space = ir::Space::local,
                     .type = Elem::u32,
                     .count = layout_of(shape).registers() / 2,
                     .name = "factor",
                     .location = location});
}

void FragmentLowering::pack(const Stored& matrix, std::uint32_t words) {
  Value first = ir::none;
  for_each_register(matrix.shape, [&](const Element& at) {
    const Value bits = convert(bitcast(read(matrix, at), Elem::u16), Elem::u32);
    if (at.slot % 2 == 0) {
      first = bits;
    } else {
      store(words, number(at.slot / 2), apply(Op::bit_or, first, apply_integer(Op::shift_left, bits, 16)));
    }
  });
}

}  // namespace cubelet::passes
