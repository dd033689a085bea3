// A flat position is often taken apart into a row and a column. Most gangs lie within one row, and a second version of
// the kernel can know that: its row is one scalar, and its columns are consecutive.
//
//                          first = i - lane
//   f(i / w, i % w)   =>   if (first % w + lanes <= w) f(first / w, first % w + lane) else f(i / w, i % w)
//
// That is done for the whole of a kernel whose cubes were fused, or for the full rounds of a grid-stride loop.
#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/cut_into_gangs.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/round_of_cube.hpp"
#include "passes/ranges.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr std::size_t longest_kernel = 400, most_divisions = 4;

using Division = std::pair<Value, Value>;

bool divides(const ir::Inst& inst) { return inst.op == Op::div || inst.op == Op::rem; }

/// The last `else` between the barriers of a loop, which is where `emit_round_of_cube` puts a full round. Or `none`.
ir::RegionId find_full_round(const Kernel& kernel) {
  ir::RegionId found = ir::none;
  const std::vector<bool> barriers = find_holders(kernel, is_barrier);
  walk(kernel, Kernel::body, [&](Value loop) {
    if (kernel[loop].op != Op::for_ || !barriers[loop]) return;
    for (const Value value : kernel.regions[kernel[loop].regions[0]]) {
      if (kernel[value].op == Op::if_ && !barriers[value] && !kernel.regions[kernel[value].regions[1]].empty())
        found = kernel[value].regions[1];
    }
  });
  return found;
}

/// The divisions of a position by something that is likely to be longer than a gang.
std::vector<Division> find_divisions(const Kernel& kernel, ir::RegionId region, int lanes) {
  const std::vector<Slope> slopes = slopes_by_unit(kernel);
  const Value start = kernel.regions[region].front();
  Ranges ranges(kernel);
  std::vector<Division> found;
  walk(kernel, region, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (!divides(inst) || !ir::is_integer(inst.type.elem) || inst.type.width != 1 || ir::size_of(inst.type) < 4) return;
    const Division division = {inst.operands[0], inst.operands[1]};
    const Range divisor = ranges[division.second];
    const bool is_aligned = divisor.low == divisor.high && (divisor.low & (divisor.low - 1)) == 0;
    if (slopes[division.first].is(1) && slopes[division.second].is(0) && divisor.high >= 2 * Wide{lanes} &&
        !is_aligned && ranges[division.first].low >= 0 && is_formula(kernel, value, start) &&
        std::ranges::count(found, division) == 0) {
      found.push_back(division);
    }
  });
  return found;
}

class Sharer final : public ir::Rewriter {
 public:
  Sharer(const Kernel& from, ir::RegionId shared, int lanes, std::vector<Division> divisions)
      : Rewriter(from), shared_(shared), lanes_(lanes), divisions_(std::move(divisions)) {}

 private:
  struct Parts {
    Value quotient, remainder;
  };

  /// Gives whether the parts are right.
  Value take_apart(const Division& division) {
    const Value head = source.regions[shared_].front();
    const Value position = emit_formula(*this, division.first, head), size = emit_formula(*this, division.second, head);
    const ir::Type type = type_of(position);
    const Value unit = append(shared_ == Kernel::body ? Op::absolute_pos : Op::unit_pos, source.index(), {}, 0);
    const Value lane = convert(apply_integer(Op::bit_and, unit, lanes_ - 1), type.elem);
    const Value first = apply(Op::sub, position, lane), start = apply(Op::rem, first, size);
    parts_[division] = {apply(Op::div, first, size), apply(Op::add, start, lane)};
    const Value is_natural =
        apply(Op::in_range, first,
              integer(type, static_cast<std::int64_t>(Range::of_type(ir::signed_of_size(ir::size_of(type))).high)));
    const Value is_long = apply(Op::le, integer(type, lanes_), size);
    return apply(Op::bit_and, apply(Op::bit_and, is_natural, is_long),
                 apply(Op::le, start, apply_integer(Op::sub, size, lanes_)));
  }

  void rewrite_body(ir::RegionId old) override { visit_or_share(old); }

  void visit_or_share(ir::RegionId old) {
    if (old != shared_) return visit_region(old);
    Value holds = boolean(true);
    for (const Division& division : divisions_) holds = apply(Op::bit_and, holds, take_apart(division));
    const auto in_general = [&] {
      parts_.clear();
      visit_region(old);
    };
    if_else(holds, [&] { visit_region(old); }, in_general);
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (inst.op == Op::if_ && inst.regions[1] == shared_) {
      if_else(operand(old, 0), [&] { visit_region(inst.regions[0]); }, [&] { visit_or_share(shared_); });
      return ir::none;
    }
    const auto found = divides(inst) ? parts_.find({inst.operands[0], inst.operands[1]}) : parts_.end();
    if (found == parts_.end()) return copy(old);
    return inst.op == Op::div ? found->second.quotient : found->second.remainder;
  }

  ir::RegionId shared_;
  int lanes_;
  std::vector<Division> divisions_;
  std::map<Division, Parts> parts_;
};

}  // namespace

Kernel share_quotients(const Kernel& kernel, int lanes, bool is_fused) {
  if (!contains(kernel, divides) || !kernel.functions.empty() || (is_fused && contains(kernel, is_barrier)))
    return kernel;
  const bool has_whole_gangs = kernel.settings.cube_dim.x % lanes == 0 && !needs_planes(kernel);
  const ir::RegionId region = is_fused ? Kernel::body : has_whole_gangs ? find_full_round(kernel) : ir::none;
  if (region == ir::none || count_insts(kernel, region) > longest_kernel) return kernel;
  std::vector<Division> divisions = find_divisions(kernel, region, lanes);
  if (divisions.empty() || divisions.size() > most_divisions) return kernel;
  return clean_up(checked(Sharer(kernel, region, lanes, std::move(divisions)).run(), "share_quotients"));
}

}  // namespace cubelet::passes
