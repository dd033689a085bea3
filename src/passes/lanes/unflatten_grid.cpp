// A flat position is often taken apart into a row and a column. On a grid of two axes those are given, no gang spans
// two rows, and all that serves images applies.
//
//   i = absolute_pos                           x, y = absolute_pos x, y
//   if (i < n)                           =>    if (x < w && y < n / w)
//     f(i, i % w, i / w, i / area)               f(y * w + x, x, y, y / (area / w))
//
// The host works out the new grid at each launch, and sees that `n` and `area` are multiples of `w`.
#include "passes/lanes/unflatten_grid.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "passes/formulas.hpp"
#include "passes/guards.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/make_rounds_units.hpp"
#include "passes/lanes/splits.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr Dim3 cube = {16, 16};
constexpr std::size_t most_splits = 24;

/// How a fused kernel takes its position apart.
struct Parts {
  std::map<Value, Split> splits = {};
  std::map<Value, Value> places =
      {};              ///< The position and its remainders, each with itself as it was before any conversion.
  Value guard = none;  ///< A `position < n` without which it does nothing.
  std::vector<Value> finest = {};  ///< The splits of which one gives the column.
};

std::optional<Parts> find_parts(const Kernel& kernel, std::int64_t shortest_row) {
  const std::vector<Term> guards = find_guards(kernel, Kernel::body);
  Parts parts;
  std::set<Value> coarse, finely_split;
  walk(kernel, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (inst.op == Op::absolute_pos) parts.places[value] = value;
    const std::optional<Split> split = as_split(kernel, inst);
    const auto place = parts.places.find(split ? split->dividend : inst.operands.empty() ? none : inst.operands[0]);
    if (place == parts.places.end()) return;
    if (keeps_position(kernel, inst)) parts.places[value] = place->second;
    if (parts.guard == none && kernel[place->second].op == Op::absolute_pos && ends_grid(kernel, guards, value))
      parts.guard = value;
    if (!split || !is_known_at_launch(kernel, split->by)) return;
    if (std::cmp_less(known_size(kernel, *split).value_or(shortest_row), shortest_row)) {
      finely_split.insert(place->second);
      return;
    }
    parts.splits.emplace(value, *split);
    coarse.insert(place->second);
    if (split->is_remainder) parts.places[value] = value;
  });
  // Where a few neighbours share an element, the gangs must stay aligned.
  if (std::ranges::any_of(finely_split, [&](Value place) { return coarse.contains(place); })) return std::nullopt;
  // An aligned gang has the quotient by a power of 2 for next to nothing. If it holds a whole row, its columns are
  // constants, where a grid would start each row anew.
  constexpr ir::Bits short_row = 32;
  bool are_powers = true, has_remainder = false, has_short_row = false;
  for (const auto& [value, split] : parts.splits) {
    const ir::Bits size = known_size(kernel, split).value_or(0);
    are_powers = are_powers && std::has_single_bit(size);
    has_remainder = has_remainder || split.is_remainder;
    has_short_row = has_short_row || size <= short_row;
  }
  if (are_powers && (!has_remainder || has_short_row)) return std::nullopt;
  for (const bool wants_remainder : {true, false}) {
    for (const auto& [value, split] : parts.splits) {
      if (split.is_remainder == wants_remainder && !coarse.contains(value)) parts.finest.push_back(value);
    }
    if (!parts.finest.empty()) break;
  }
  if (parts.finest.empty() || parts.splits.size() > most_splits) return std::nullopt;
  return parts;
}

/// The sizes of a launch as `Index`es, which the host and the kernel both work out.
class Sizes : public ir::Rewriter {
 protected:
  /// A launch's `cube_count` along x is found on `axis`.
  Sizes(const Kernel& from, const Parts& parts, std::uint64_t axis) : Rewriter(from), parts_(parts), axis_(axis) {}

  Value number(std::int64_t value) { return integer(source.index(), value); }
  Value launched_cubes() { return append(Op::cube_count, source.index(), {}, axis_); }
  Value launched_units() { return natural(Op::mul, launched_cubes(), number(source.settings.cube_dim.x)); }
  Value as_written(Value old) {
    return emit_formula(*this, old, Naturals::dropped,
                        [&](Value part) { return source[part].op == Op::cube_count ? launched_cubes() : none; });
  }
  Value as_index(Value old) { return convert(as_written(old), source.index()); }
  Value size_of(const Split& split) {
    const Value by = as_index(split.by);
    if (split.spelling == Split::divisor) return by;
    return split.spelling == Split::mask ? apply_integer(Op::add, by, 1) : apply(Op::shift_left, number(1), by);
  }
  Value width() {
    Value least = size_of(parts_.splits.at(parts_.finest.front()));
    for (const Value split : parts_.finest) least = apply(Op::min, least, size_of(parts_.splits.at(split)));
    return least;
  }
  Value extent() { return parts_.guard != none ? as_index(source[parts_.guard].operands[1]) : launched_units(); }
  Value in_units_of(Value size, Value count) {
    return apply_integer(Op::add, apply(Op::div, apply_integer(Op::add, count, -1), size), 1);
  }
  Value height(Value w) {
    return parts_.guard != none ? apply(Op::div, positive(extent()), w) : in_units_of(w, extent());
  }
  /// It changes no size that the host lets through, and tells the ranges so.
  Value positive(Value size) { return apply_integer(Op::max, size, 1); }

  const Parts& parts_;

 private:
  std::uint64_t axis_;
};

class GridFormulas final : Sizes {
 public:
  GridFormulas(const Kernel& from, const Parts& parts) : Sizes(from, parts, 0) {}

  /// `has_all_units`: it is a loop's rounds that count, and not the launch's units.
  std::optional<Regrid> finish(RowLimits limits, bool has_all_units) {
    // These leave room for whole cubes.
    const auto most = static_cast<std::int64_t>(Range::of_type(source.index()).high);
    const Value w = width();
    require_within(w, limits.shortest_row, most / cube.product());
    require_within(extent(), 1, most / 4);
    require(apply(Op::le, w, extent()));
    // On a flat grid, each lane would have to divide its own column.
    const bool splits_twice = std::ranges::any_of(parts_.splits, [&](const auto& split) {
      return parts_.splits.contains(parts_.places.at(split.second.dividend));
    });
    require(apply(Op::bit_or,
                  apply(Op::le, extent(), number(splits_twice ? most : std::min(limits.most_unaligned, most))),
                  apply_integer(Op::eq, apply_integer(Op::rem, w, cube.x), 0)));
    require_within(launched_cubes(), 1, most / cube.product());
    for (const std::uint64_t axis : {1, 2}) require_within(append(Op::cube_count, source.index(), {}, axis), 1, 1);
    const auto require_rows = [&](Value written, Value size) {
      const Value original = as_written(written);
      require(apply(Op::eq, convert(as_index(written), type_of(original).elem), original));
      require_within(size, 1, most);
      require(apply_integer(Op::eq, apply(Op::rem, size, w), 0));
    };
    for (const auto& [value, split] : parts_.splits) {
      const Value size = size_of(split);
      require_rows(split.by, size);
      if (split.spelling == Split::bits) require_within(as_index(split.by), 0, ir::bits_of(source.index()) - 2);
      if (split.spelling == Split::mask)
        require(apply_integer(Op::eq, apply(Op::bit_and, size, as_index(split.by)), 0));
    }
    if (parts_.guard != none) require_rows(source[parts_.guard].operands[1], extent());
    if (!has_all_units) require(apply(Op::le, extent(), launched_units()));
    const Value rows = in_units_of(number(cube.y), height(w));
    const Value columns = apply(Op::select, holds_, in_units_of(number(cube.x), w), number(0));
    std::optional<LaunchTest> across = LaunchTest::of(kernel, columns), down = LaunchTest::of(kernel, rows);
    return across && down ? std::optional(Regrid{std::move(*across), std::move(*down)}) : std::nullopt;
  }

 private:
  void require(Value condition) { holds_ = apply(Op::bit_and, holds_, condition); }
  void require_within(Value value, std::int64_t least, std::int64_t most) {
    require(apply(Op::le, number(least), value));
    require(apply(Op::le, value, number(most)));
  }

  Value holds_ = boolean(true);
};

class Unflattener final : public Sizes {
 public:
  Unflattener(const Kernel& from, const Parts& parts) : Sizes(from, parts, 2) { kernel.settings.cube_dim = cube; }

 private:
  Value place_in(Value row) { return natural(Op::add, natural(Op::mul, row, width_), x_); }

  void rewrite_body(ir::RegionId old) override {
    width_ = width(), x_ = emit_position(*this, 0), y_ = emit_position(*this, 1);
    Value is_inside = apply(Op::bit_and, apply(Op::lt, x_, width_), apply(Op::lt, y_, height(positive(width_))));
    if (parts_.guard == none) is_inside = apply(Op::bit_and, is_inside, apply(Op::lt, place_in(y_), extent()));
    if_then(is_inside, [&] { visit_region(old); });
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (old == parts_.guard) return boolean(true);
    if (inst.op == Op::cube_count) return launched_cubes();
    if (inst.op == Op::absolute_pos) return place_in(rows_[old] = y_);
    const auto found = parts_.splits.find(old);
    if (found == parts_.splits.end()) return copy(old);
    const Split& split = found->second;
    const bool is_width = std::ranges::all_of(parts_.finest, [&](Value finest) {
      const Split& other = parts_.splits.at(finest);
      return other.by == split.by && other.spelling == split.spelling;
    });
    const Value row = rows_.at(parts_.places.at(split.dividend));
    const Value rows = is_width ? number(1) : positive(apply(Op::div, positive(size_of(split)), positive(width_)));
    const Value part = apply(split.is_remainder ? Op::rem : Op::div, row, rows);
    return convert(split.is_remainder ? place_in(rows_[old] = part) : part, inst.type.elem);
  }

  Value width_ = none, x_ = none, y_ = none;
  std::map<Value, Value> rows_;  ///< Of each place.
};

}  // namespace

std::optional<Dim3> Regrid::cube_count(std::span<const std::uint64_t> info, Dim3 launched) const {
  const auto across = static_cast<std::int64_t>(columns.answer(info, launched));
  if (across == 0) return std::nullopt;
  return Dim3{across, static_cast<std::int64_t>(rows.answer(info, launched)), launched.x};
}

std::optional<Unflattened> unflatten_grid(const Kernel& kernel, RowLimits limits) {
  const auto splits = [&](const ir::Inst& inst) { return as_split(kernel, inst).has_value(); };
  const Dim3 dim = kernel.settings.cube_dim;
  if (dim.x != dim.product() || !kernel.functions.empty() || !contains(kernel, splits)) return std::nullopt;
  Kernel rounds = kernel;
  const std::optional<Strides> strides = make_rounds_units(rounds);
  if ((strides && !strides->are_free) || asks_for_rows(rounds)) return std::nullopt;
  const std::optional<Kernel> fused = strides ? on_one_axis(rounds) : fuse_cubes(on_one_axis(kernel));
  std::optional<Parts> parts = fused ? find_parts(*fused, limits.shortest_row) : std::nullopt;
  if (!parts) return std::nullopt;
  if (strides && parts->guard == none) return std::nullopt;
  std::optional<Regrid> regrid = GridFormulas(*fused, *parts).finish(limits, strides.has_value());
  if (!regrid) return std::nullopt;
  return Unflattened{convert_last(clean_up(checked(Unflattener(*fused, *parts).run(), "unflatten_grid"))),
                     std::move(*regrid)};
}

}  // namespace cubelet::passes
