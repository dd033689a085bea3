#include "ops/factor.hpp"

#include <bit>

namespace cubelet::library {
namespace {

using ops::Code;

/// For a position that is not negative. After a shift, the compiler still knows how the units' addresses lie.
Index divided(const Index& position, std::uint64_t each) {
  return std::has_single_bit(each) ? position >> std::countr_zero(each) : position / each;
}

/// `position` says which of the byte's codes.
F32 decode(Code code, const Var<std::uint8_t>& byte, const Index& position) {
  if (code == Code::int8) return F32(reinterpret<std::int8_t>(byte));
  if (code == Code::e4m3) return F32(reinterpret<e4m3>(byte));
  if (code == Code::e5m2) return F32(reinterpret<e5m2>(byte));
  if (code == Code::e2m1) return F32(reinterpret<e2m1>(Var<std::uint8_t>(I32(byte) >> I32(position) * 4)));
  const int bits = bits_of(code);
  return F32(I32(byte) << (32 - bits - I32(position) * bits) >> (32 - bits));
}

}  // namespace

std::pair<Shape, Shape> stored_shapes(const Call& call, const ops::Quantisation& format, const Shape& shape) {
  if (format.block < 0 || format.block > INT32_MAX)
    call.refuse("a block has 1 to 2^31 - 1 numbers, or 0 for all, not {}.", format.block);
  if (format.code > Code::e2m1) call.refuse("{} is no Code.", static_cast<int>(format.code));
  const std::int64_t length = shape[call.axis_of(shape, -1)];
  return {with_size(shape, -1, divide_up(length, 8 / bits_of(format.code))),
          format.block == 0 ? Shape() : with_size(shape, -1, divide_up(length, format.block))};
}

FactorBuffers FactorBuffers::plain(const AnyBuffer& matrices) {
  return {.numbers = matrices, .rows = matrices.shape(-2), .columns = matrices.shape(-1)};
}

FactorBuffers FactorBuffers::quantised(const Call& call, const ops::Quantised& x) {
  const auto [codes, scales] = stored_shapes(call, x.format, x.shape);
  if (x.codes.shape() != codes || x.scales.shape() != scales) {
    call.refuse("a quantised tensor of shape {} has codes of shape {} and scales of shape {}, not {} and {}.", x.shape,
                codes, scales, x.codes.shape(), x.scales.shape());
  }
  if (x.is_transposed && x.shape.rank() < 2) call.refuse("a quantised tensor of shape {} has no transpose.", x.shape);
  const AnyBuffer numbers = x.shape.rank() < 2 ? with_new_axis(x.codes, 0) : AnyBuffer(x.codes);
  const std::int64_t rows = numbers.shape(-2), columns = x.shape[x.shape.rank() - 1];
  return {numbers,
          broadcast(x.scales, with_size(numbers.shape(), -1, x.format.block == 0 ? 1 : x.scales.shape(-1))),
          {x.format, x.is_transposed},
          x.is_transposed ? columns : rows,
          x.is_transposed ? rows : columns};
}

FactorBuffers FactorBuffers::with_batch(const Shape& batch) const {
  FactorBuffers wider = *this;
  for (AnyBuffer* const buffer : {&wider.numbers, &wider.scales}) {
    if (buffer->exists())
      *buffer = broadcast(*buffer, part_of(batch, 0, batch.rank(), {buffer->shape(-2), buffer->shape(-1)}));
  }
  return wider;
}

AnyBuffer FactorBuffers::outline() const {
  AnyBuffer outline = form.is_transposed ? transposed(numbers) : numbers;
  outline.raw.layout.shape = part_of(numbers.shape(), 0, -2, {rows, columns});
  return outline;
}

Element Factor::operator()(const Position& batch, const Index& row, const Index& column) const {
  if (!form.format) return numbers(batch, {row, column});
  const Index &line = form.is_transposed ? column : row, &along = form.is_transposed ? row : column;
  const int per_byte = 8 / bits_of(form.format->code);
  return code_at(batch, line, divided(along, per_byte), along & (per_byte - 1)) * scale_at(batch, line, along);
}

F32 Factor::code_at(const Position& batch, const Index& line, const Index& byte, const Index& place) const {
  return decode(form.format->code, numbers(batch, {line, byte}).as<std::uint8_t>(), place);
}

F32 Factor::scale_at(const Position& batch, const Index& line, const Index& along) const {
  return scales(batch, {line, form.format->block == 0 ? Index(0) : divided(along, form.format->block)}).as<float>();
}

}  // namespace cubelet::library
