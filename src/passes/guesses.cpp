#include "passes/guesses.hpp"

#include <algorithm>
#include <map>

#include "passes/addresses.hpp"
#include "passes/bounds.hpp"
#include "passes/guards.hpp"
#include "passes/polynomial.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

/// What a value is computed from, as a set of bits.
enum Origin : std::uint8_t {
  from_lane = 1,
  from_cube = 2,
  from_counter = 4,
  from_remainder = 8,
  from_stride = 16,
  from_data = 32
};

constexpr std::int64_t widest_border = 16;
/// As many instructions as it takes to store a constant.
constexpr std::size_t little_work = 10;

bool is_size(const ir::Inst& inst) { return inst.op == Op::length || inst.op == Op::shape; }

bool ends_in_report(const Kernel& kernel, ir::RegionId region) {
  return !kernel.regions[region].empty() && kernel[kernel.regions[region].back()].op == Op::report;
}

/// As where two arrays are joined.
bool loads_on_both_sides(const Kernel& kernel, Value branch) {
  return std::ranges::all_of(kernel[branch].regions, [&](ir::RegionId side) {
    return std::ranges::any_of(kernel.regions[side], [&](Value value) { return kernel[value].op == Op::load; });
  });
}

/// Whether both are made of one argument, or of none.
bool are_related(const Kernel& kernel, Value first, Value second) {
  const Polynomial a(kernel, first), b(kernel, second);
  const auto is_unknown = [](Value /*factor*/) { return false; };
  return (a.all_factors(is_unknown) && b.all_factors(is_unknown)) ||
         !a.all_factors([&](Value own) { return b.all_factors([&](Value other) { return other != own; }); });
}

}  // namespace

Guesses::Guesses(const Kernel& kernel, Extent extent, Guards guards)
    : kernel_(kernel),
      extent_(extent),
      guards_(guards),
      origins_(kernel.insts.size()),
      follows_x_(
          find_derived(kernel, [](const ir::Inst& inst) { return is_own_position(inst) && inst.immediate == 0; })),
      is_formula_(kernel.insts.size()),
      verdicts_(kernel.insts.size()),
      winners_(kernel.insts.size(), none) {
  walk(kernel, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    origins_[value] = origin_of(inst);
    is_formula_[value] = ir::is_pure(inst.op) && !ir::is_float(inst.type.elem) && !is_own_position(inst) &&
                         std::ranges::all_of(inst.operands, [&](Value used) { return is_formula_[used]; });
    if (inst.op == Op::for_ && !kernel.constant(inst.operands[1])) loop_ends_.insert(inst.operands[1]);
  });
  choose_guards(Kernel::body);
  drop_guards_of_parts();
  const std::vector<bool> is_part = find_address_parts(kernel);
  walk(kernel, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    choose_position(inst);
    if ((inst.op == Op::min || inst.op == Op::max) && is_part[value]) choose_winner(value);
    if (inst.op == Op::for_) choose_taps(inst);
    if (inst.op == Op::if_ && ends_in_report(kernel, inst.regions[1])) obey(kernel[inst.operands[0]]);
  });
  if (guards == Guards::of_volume && has_lone_border()) verdicts_.assign(verdicts_.size(), std::nullopt);
}

std::uint8_t Guesses::origin_of(const ir::Inst& inst) const {
  if (inst.op == Op::absolute_pos) return from_lane | from_cube;
  const bool rows_mix = guards_ == Guards::all || (kernel_.settings.cube_dim.x < wide_cube && extent_ != Extent::units);
  if (inst.op == Op::unit_pos) return inst.immediate == 0 || rows_mix ? from_lane : 0;
  std::uint8_t origin = inst.op == Op::cube_pos ? from_cube : inst.op == Op::for_ ? from_counter : 0;
  for (const Value value : inst.operands) origin |= origins_[value];
  // A counter that takes long steps goes through all the data, and so meets its edge in every cube.
  const bool scales = inst.op == Op::mul && !kernel_.constant(inst.operands[1]) && (origin & from_counter) != 0;
  // Nor is one that starts from the cube's position a small offset.
  const bool roams = inst.op == Op::for_ && (!kernel_.constant(inst.operands[2]) || (origin & from_cube) != 0);
  if (scales || roams) origin |= from_stride;
  // A remainder of a position meets its edges again and again, within a cube.
  const bool is_remainder = inst.op == Op::rem || (inst.op == Op::bit_and && ir::is_integer(inst.type.elem)) ||
                            divisor_of_remainder(kernel_, inst) != none;
  if (is_remainder && (origin & from_lane) != 0) origin |= from_remainder;
  // Where the data leads, a clamp is met as often in the middle of the grid.
  if ((inst.op == Op::load || ir::is_float(inst.type.elem)) && (origin & from_lane) != 0) origin |= from_data;
  return origin;
}

/// Whether `position` runs across the grid, and `edge` is the same for the whole launch.
bool Guesses::meets_edge(Value position, Value edge) const {
  const int ignored = loop_ends_.contains(edge) ? 0 : from_counter;
  return (origins_[position] & ~ignored) == (from_lane | from_cube) && is_formula_[edge] && is_fixed(edge) &&
         Bounds::covers(kernel_.type_of(edge));
}

/// Whether a test of the two cuts the grid along a diagonal, as `x <= y` does.
bool Guesses::meet_on_diagonal(Value a, Value b) const {
  const auto runs = [&](Value value) { return origins_[value] == (from_lane | from_cube); };
  return runs(a) && runs(b) && follows_x_[a] != follows_x_[b] && Bounds::covers(kernel_.type_of(a));
}

bool Guesses::guards_x() const {
  return std::ranges::any_of(extents_, [&](const auto& extent) { return follows_x_[extent.first]; });
}

bool Guesses::is_first_position(Value edge) const {
  const std::optional<ir::Bits> bits = kernel_.constant(edge);
  return bits && ir::to_integer(kernel_[edge].type.elem, *bits) <= widest_border;
}

bool Guesses::is_last_position(Value edge) const {
  return std::ranges::any_of(extents_, [&](const auto& extent) {
    return split_address(kernel_, extent.second).first == split_address(kernel_, edge).first;
  });
}

/// Guesses that the interior takes the longer side of each branch. Gives the length of the region.
std::size_t Guesses::choose_guards(ir::RegionId region) {
  std::size_t rest = 0;
  for (auto value = kernel_.regions[region].rbegin(); value != kernel_.regions[region].rend(); ++value) {
    const ir::Inst& inst = kernel_[*value];
    std::size_t sides[2] = {};
    for (int i = 0; i < ir::region_count(inst.op); ++i) sides[i] = choose_guards(inst.regions[i]);
    const auto work = [&](int i) { return sides[i] + (kernel_.ends_in_jump(inst.regions[i]) ? 0 : rest); };
    if (inst.op == Op::if_ && !ends_in_report(kernel_, inst.regions[1]))
      guess(inst.operands[0], work(0) >= work(1), {*value, std::min(work(0), work(1)) <= little_work});
    rest += (ir::is_jump(inst.op) ? 0 : 1) + sides[0] + sides[1];
  }
  return rest;
}

void Guesses::guess(Value condition, bool value, Branch branch, int depth) {
  const ir::Inst& inst = kernel_[condition];
  if (depth > 8) return;
  for (const auto& [part, wanted] : parts_of(kernel_, {condition, value})) guess(part, wanted, branch, depth + 1);
  if (inst.op != Op::lt && (inst.op != Op::eq || value)) return;
  const Value a = inst.operands[0], b = inst.operands[1];
  // Half of the grid lies beyond a diagonal.
  if (guards_ == Guards::all && branch.skips && inst.op == Op::lt && meet_on_diagonal(a, b))
    verdicts_[condition] = value;
  if (!meets_edge(a, b) && !meets_edge(b, a)) return;
  verdicts_[condition] = value;
  if (inst.op == Op::lt && value && is_fixed(b)) extents_.emplace(a, b);
  if (inst.op == Op::lt && branch.value != none && is_fixed(b)) upper_guards_.emplace(branch.value, condition);
}

/// Once a position is known to be below its size, a later test against something else picks out a part of the data.
void Guesses::drop_guards_of_parts() {
  std::map<Value, std::pair<Value, Value>> sizes;
  for (const auto& [branch, test] : upper_guards_) {
    const Value position = kernel_[test].operands[0], edge = kernel_[test].operands[1];
    if (const auto known = sizes.find(position);
        known != sizes.end() && loads_on_both_sides(kernel_, branch) && !is_first_position(edge) &&
        split_address(kernel_, edge).first != split_address(kernel_, known->second.second).first) {
      verdicts_[test].reset();
      extents_.erase({position, edge});
    }
    if (verdicts_[test] != true) continue;
    const auto [first_branch, size] = sizes.try_emplace(position, branch, edge).first->second;
    if (first_branch == branch || is_size(kernel_[edge]) ||
        (are_related(kernel_, size, edge) && !is_first_position(edge)))
      continue;
    verdicts_[test].reset();
    extents_.erase({position, edge});
  }
}

/// Guesses which of two positions the interior takes, as in `x > 0 ? x - 1 : x`.
void Guesses::choose_position(const ir::Inst& choice) {
  if (choice.op != Op::select || !Bounds::covers(choice.type) || verdicts_[choice.operands[0]]) return;
  const Value condition = choice.operands[0];
  const ir::Inst& test = kernel_[condition];
  const auto moves = [&](int operand) { return (origins_[choice.operands[operand]] & from_lane) != 0; };
  if (!moves(1) && !moves(2)) return;
  if (test.op == Op::eq) return guess(condition, false, {});
  if (moves(1) != moves(2)) return guess(condition, moves(1), {});
  for (int side = 0; side < 2 && test.op == Op::lt; ++side) {
    const bool is_first = is_first_position(test.operands[side]);
    if (is_first || is_last_position(test.operands[side])) return guess(condition, is_first == (side == 0), {});
  }
}

/// Whether one branch is all that meets the edges, and it meets the first. Its mask then costs less than to leave each
/// row twice.
bool Guesses::has_lone_border() const {
  int branches = 0;
  bool meets_first = false, clamps = false;
  std::vector<bool> is_guessed(verdicts_.size());
  walk(kernel_, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel_[value];
    const bool uses_guess = std::ranges::any_of(inst.operands, [&](Value used) { return is_guessed[used]; });
    is_guessed[value] = verdicts_[value] || (uses_guess && inst.type == ir::Type(Elem::boolean));
    branches += uses_guess && !is_guessed[value] ? 1 : 0;
    meets_first =
        meets_first ||
        (verdicts_[value] && std::ranges::any_of(inst.operands, [&](Value used) { return is_first_position(used); }));
    clamps = clamps || winners_[value] != none;
  });
  return branches == 1 && meets_first && !clamps && !has_op(kernel_, Op::rem);
}

/// Whether an argument is about as large as the grid.
bool Guesses::is_far(Value factor) const {
  constexpr std::size_t most_extents = 16;
  return is_size(kernel_[factor]) || extents_.size() > most_extents ||
         std::ranges::any_of(extents_, [&](const auto& extent) {
           return Polynomial(kernel_, extent.second).sign_with([&](Value own) { return own == factor; }) > 0;
         });
}

/// A clamp lets a position through. But what is left of the data, `n - i`, is more than any other limit, and what is
/// left of a border, `r - i`, is less.
void Guesses::choose_winner(Value clamp) {
  const ir::Inst& inst = kernel_[clamp];
  const int side = meets_edge(inst.operands[0], inst.operands[1]) ? 0 : 1;
  const Value position = inst.operands[side], edge = inst.operands[1 - side];
  if (!meets_edge(position, edge)) return;
  winners_[clamp] = position;
  const Polynomial sum(kernel_, position);
  if (sum.sign_with([&](Value factor) { return !is_fixed(factor) && (origins_[factor] & from_lane) != 0; }) >= 0)
    return;
  const auto adds = [&](auto test) {
    return sum.sign_with([&](Value factor) { return is_fixed(factor) && test(factor); }) > 0;
  };
  const bool is_of_data =
      sum.constant_term() > widest_border || adds([&](Value factor) { return extents_.empty() || is_far(factor); });
  // A mirrored position, `n - 1 - i`, is kept below the size that it starts from.
  const Polynomial limit(kernel_, edge);
  const bool is_mirrored =
      sum.constant_term() > widest_border
          ? 2 * limit.constant_term() > sum.constant_term()
          : !limit.all_factors([&](Value own) { return !adds([&](Value factor) { return factor == own; }); });
  if (inst.op == Op::min ? !is_mirrored : !is_of_data) winners_[clamp] = edge;
}

/// An assertion that a clamp gives one of its operands.
void Guesses::obey(const ir::Inst& test) {
  for (int side = 0; side < 2 && test.op == Op::eq; ++side) {
    const ir::Inst& clamp = kernel_[test.operands[side]];
    if ((clamp.op == Op::min || clamp.op == Op::max) && std::ranges::count(clamp.operands, test.operands[1 - side]) > 0)
      winners_[test.operands[side]] = test.operands[1 - side];
  }
}

/// In `for k in max(i - n + 1, 0)..min(i + 1, taps)` only the units at the ends of the data lack some rounds.
void Guesses::choose_taps(const ir::Inst& loop) {
  const auto edge_of = [&](Value clamp) {
    return kernel_[clamp].operands[is_fixed(kernel_[clamp].operands[0]) ? 0 : 1];
  };
  const Value begin = split_address(kernel_, loop.operands[0]).first,
              end = split_address(kernel_, loop.operands[1]).first;
  if (kernel_[begin].op == Op::max && winners_[begin] != none &&
      Polynomial(kernel_, winners_[begin]).sign_with([&](Value factor) { return is_fixed(factor) && is_far(factor); }) <
          0) {
    winners_[begin] = edge_of(begin);
  }
  const bool starts_alike = is_fixed(begin) || (winners_[begin] != none && is_fixed(winners_[begin]));
  if (starts_alike && kernel_[end].op == Op::min && winners_[end] != none && !is_last_position(edge_of(end)))
    winners_[end] = edge_of(end);
}

}  // namespace cubelet::passes
