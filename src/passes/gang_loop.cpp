#include "passes/gang_loop.hpp"

#include <algorithm>
#include <bit>

namespace cubelet::passes {

using ir::Op;
using ir::Value;

GangLoop::GangLoop(Dim3 cube_dim, int lanes, bool keep_planes) : dim_(cube_dim), lanes_(lanes), row_(cube_dim.x) {
  if (keep_planes || is_flat()) return;
  row_ = row_ < lanes ? static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(row_)))
                      : (row_ + lanes - 1) / lanes * lanes;
}

Span Span::parameters(ir::Builder& out) {
  const Elem index = out.kernel.index();
  const std::int64_t width = out.kernel.settings.cube_dim.x;
  // The clamps change nothing, and tell the ranges so.
  const auto parameter = [&](int position, std::int64_t least) {
    const Value given = out.append(Op::param, index, {}, position);
    return out.apply_integer(Op::min, out.apply_integer(Op::max, given, least), width - 1 + least);
  };
  return {parameter(0, 0), parameter(1, 1)};
}

void GangLoop::emit(ir::Builder& out, Span span, Value limit, const std::function<void(const Gang&)>& body) const {
  const Elem index = out.kernel.index();
  const auto number = [&](std::int64_t value) { return out.integer(index, value); };
  const Value lane = out.append(Op::lane, index, {}, lanes_);
  const std::int64_t rows = dim_.y * dim_.z;
  const auto run = [&](Value x, Value row, Value first_slot) {
    const Value y = dim_.z == 1 ? row : out.apply_integer(Op::rem, row, dim_.y);
    const Value z = dim_.z == 1 ? number(0) : out.apply_integer(Op::div, row, dim_.y);
    // Where the cube is a whole number of gangs, the ranges show that this is always true.
    const Value exists =
        out.apply(Op::bit_and, out.apply_integer(Op::lt, x, dim_.x), out.apply_integer(Op::lt, row, rows));
    out.if_then(exists, [&] { body({{x, y, z}, first_slot, lane}); });
  };

  const auto repeat = [&](Value end, std::int64_t step, const std::function<void(Value)>& round) {
    const std::optional<ir::Bits> known = out.kernel.constant(end);
    if (known && ir::to_integer(index, *known) <= step) return round(number(0));
    out.for_range(number(0), end, number(step), round);
  };

  if (span.first != ir::none) {
    const int bits = std::countr_zero(static_cast<unsigned>(lanes_));
    const Value end = limit == ir::none ? span.end : out.apply(Op::min, span.end, out.apply_integer(Op::max, limit, 0));
    const Value first_gang = out.apply_integer(Op::shift_right, span.first, bits);
    const Value end_gang = out.apply_integer(Op::shift_right, out.apply_integer(Op::add, end, lanes_ - 1), bits);
    repeat(number(rows), 1, [&](Value row) {
      out.for_range(first_gang, end_gang, number(1), [&](Value gang) {
        const Value first = out.natural(Op::mul, gang, number(lanes_));
        run(out.natural(Op::add, first, lane), row,
            out.natural(Op::add, out.natural(Op::mul, row, number(row_)), first));
      });
    });
  } else if (is_flat()) {
    const std::optional<ir::Bits> known = limit == ir::none ? ir::Bits(dim_.x) : out.kernel.constant(limit);
    const Value end =
        known ? number(std::min(ir::to_integer(index, *known), dim_.x)) : out.apply_integer(Op::min, limit, dim_.x);
    repeat(end, lanes_, [&](Value first) { run(out.natural(Op::add, first, lane), number(0), first); });
  } else if (row_ % lanes_ == 0) {
    repeat(number(rows), 1, [&](Value row) {
      repeat(number(row_), lanes_, [&](Value first) {
        run(out.natural(Op::add, first, lane), row,
            out.natural(Op::add, out.natural(Op::mul, row, number(row_)), first));
      });
    });
  } else {
    repeat(number(slots()), lanes_, [&](Value first) {
      const Value slot = out.natural(Op::add, first, lane);
      run(out.apply_integer(Op::rem, slot, row_), out.apply_integer(Op::div, slot, row_), first);
    });
  }
}

}  // namespace cubelet::passes
