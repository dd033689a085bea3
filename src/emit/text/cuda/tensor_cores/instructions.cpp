#include "emit/text/cuda/tensor_cores/instructions.hpp"

#include <fmt/format.h>

namespace cubelet::text {
namespace {

using ir::Op;
using ir::Value;
using passes::Pointer, passes::step_bytes;

std::string_view ptx_name(Elem elem) { return elem == Elem::i8 ? "s8" : elem == Elem::i32 ? "s32" : ir::name_of(elem); }

/// "m16n8k16_f32_f16_f16".
std::string variant(int rows, int columns, int depth_bytes, Elem left, Elem right) {
  return fmt::format("m{}n{}k{}_{}_{}_{}", rows, columns, depth_bytes / ir::size_of(left),
                     ir::is_integer(left) ? "s32" : "f32", ptx_name(left), ptx_name(right));
}

/// All of a descriptor but its start. Distances count 16 bytes, and the swizzles of 128, 64 and 32 bytes are 1, 2
/// and 3.
std::uint64_t fixed_bits(const Described& factor) {
  const auto chunks = [](int bytes) { return static_cast<std::uint64_t>(bytes) >> 4; };
  const std::uint64_t mode = (4 - static_cast<int>(factor.swizzle)) % 4;
  return chunks(factor.further) | chunks(factor.leading) << 16 | chunks(factor.stride) << 32 | mode << 62;
}

std::string descriptor(const Described& factor, int parameter) {
  return fmt::format("describe_factor(@{} + ${}, {:#x})", factor.start.memory, parameter, fixed_bits(factor));
}

}  // namespace

Value Instructions::load_blocks(int blocks, Pointer row, bool transposes) {
  return call(fmt::format("ldmatrix_x{}{}(@{} + $0)", blocks, transposes ? "_trans" : "", row.memory),
              {Elem::u32, blocks}, {row.offset}, {row.memory});
}

Value Instructions::pair_of(Value vector, int first) {
  const Elem elem = out_.type_of(vector).elem;
  return out_.append(
      Op::compose, {elem, 2},
      {out_.append(Op::extract, elem, {vector}, first), out_.append(Op::extract, elem, {vector}, first + 1)});
}

Value Instructions::multiply(Elem left, Elem right, Value rows, Value columns, Value sums) {
  const auto mma = [&](int height, int depth_bytes, Value a, Value b, Value c) {
    return call(fmt::format("mma_{}($0, $1, $2)", variant(height, 8, depth_bytes, left, right)), out_.type_of(c),
                {a, b, c});
  };
  if (architecture_ >= 80) return mma(16, step_bytes, rows, columns, sums);

  // Turing goes half as deep, and with bytes half as far down.
  const auto at = [&](Value vector, int i) {
    return out_.append(Op::extract, out_.type_of(vector).scalar(), {vector}, i);
  };
  for (int half = 0; half < 2; ++half) {
    const Value b = at(columns, half);
    if (left == Elem::f16) {
      sums = mma(16, step_bytes / 2, pair_of(rows, 2 * half), b, sums);
      continue;
    }
    const Value top_row = at(rows, 2 * half), bottom_row = at(rows, 2 * half + 1);
    const Value top = mma(8, step_bytes / 2, top_row, b, pair_of(sums, 0));
    const Value bottom = mma(8, step_bytes / 2, bottom_row, b, pair_of(sums, 2));
    sums = out_.append(Op::compose, out_.type_of(sums), {at(top, 0), at(top, 1), at(bottom, 0), at(bottom, 1)});
  }
  return sums;
}

void Instructions::publish() { call("fence_for_wgmma()", {}, {}); }

void Instructions::begin_group(std::uint32_t sums, int count) {
  call(fmt::format("pin_sums<{}>(@{}); wgmma_fence()", count, sums), {}, {}, {sums});
}

void Instructions::multiply_in_group(std::uint32_t sums, int first, int columns, const Described& left,
                                     const Described& right) {
  const auto elem = [&](const Described& factor) { return out_.kernel.memories[factor.start.memory].type.elem; };
  const std::string transposes =
      ir::size_of(elem(left)) != 2 ? "" : fmt::format("<{:d}, {:d}>", left.is_transposed, right.is_transposed);
  call(fmt::format("wgmma_{}{}(@{} + {}, {}, {})", variant(64, columns, step_bytes, elem(left), elem(right)),
                   transposes, sums, first, descriptor(left, 0), descriptor(right, 1)),
       {}, {left.start.offset, right.start.offset}, {sums, left.start.memory, right.start.memory});
}

void Instructions::multiply_words_in_group(std::uint32_t sums, int columns, std::uint32_t words, int first,
                                           const Described& right) {
  const Elem elem = out_.kernel.memories[right.start.memory].type.elem;
  call(fmt::format("wgmmar_{}<{:d}>(@{}, @{} + {}, {})", variant(64, columns, step_bytes, elem, elem),
                   right.is_transposed, sums, words, first, descriptor(right, 0)),
       {}, {right.start.offset}, {sums, words, right.start.memory});
}

void Instructions::end_group(std::uint32_t sums, int count, int pending) {
  call(fmt::format("wgmma_commit(); wgmma_wait<{}>(); pin_sums<{}>(@{})", pending, count, sums), {}, {}, {sums});
}

void Instructions::wait_for_groups() { call("wgmma_wait<0>()", {}, {}); }

void Instructions::pin(std::uint32_t registers, int count) {
  call(fmt::format("pin_sums<{}>(@{})", count, registers), {}, {}, {registers});
}

}  // namespace cubelet::text
