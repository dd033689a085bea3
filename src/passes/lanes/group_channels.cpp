// With a unit for each channel of interleaved pixels, every address has a quotient and a remainder in it, and looks
// irregular. If a unit takes a whole pixel, the channel is a constant, and neighbours have neighbouring pixels.
//
//   if (i < n)                          if (p < n / 3)
//     f(i, i % 3, i / 3, i / w)    =>     for c in 0, 1, 2: f(3 * p + c, c, p, p / (w / 3))
//
// The host sees that `n` and `w` are multiples of 3. In a grid-stride loop, a round takes the pixel.
#include <algorithm>
#include <map>
#include <utility>

#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/formulas.hpp"
#include "passes/guards.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/make_rounds_units.hpp"
#include "passes/lanes/premise.hpp"
#include "passes/lanes/splits.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr std::int64_t longest_kernel = 1500;
/// A gang holds whole pixels of 8 as it is.
constexpr ir::Bits most_channels = 7;

/// How a kernel takes its position apart.
struct Channels {
  std::int64_t count = 0;
  Value loop = none;   ///< The grid-stride loop whose counter is the position, if it has one.
  Value guard = none;  ///< Otherwise a `position < n` without which it does nothing, if it has one.
  /// Of the position and of its remainders, by sizes that may be multiples of `count`.
  std::map<Value, Split> splits = {};
};

/// Which values go into an address that no data goes into.
std::vector<bool> find_regular_parts(const Kernel& kernel) {
  const std::vector<bool> is_data =
      find_derived(kernel, [](const ir::Inst& inst) { return ir::is_access(inst.op) || ir::is_float(inst.type.elem); });
  std::vector<bool> is_part(kernel.insts.size());
  for (auto value = static_cast<Value>(kernel.insts.size()); value-- > 0;) {
    const ir::Inst& inst = kernel[value];
    if (ir::is_access(inst.op) && !is_data[inst.operands[0]]) is_part[inst.operands[0]] = true;
    for (const Value operand : inst.operands) is_part[operand] = is_part[operand] || is_part[value];
  }
  return is_part;
}

bool is_few(std::optional<ir::Bits> size) { return size >= 2U && size <= most_channels; }

Channels find_channels(const Kernel& kernel, Value loop) {
  const std::vector<Term> guards = find_guards(kernel, Kernel::body);
  const std::vector<bool> is_part = find_regular_parts(kernel);
  Channels channels{.loop = loop};
  enum Kind : std::uint8_t { other, position, remainder };
  std::vector<Kind> kinds(kernel.insts.size());
  walk(kernel, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (value == loop || inst.op == Op::absolute_pos) kinds[value] = position;
    if (keeps_position(kernel, inst)) kinds[value] = kinds[inst.operands[0]];
    if (loop == none && channels.guard == none && ends_grid(kernel, guards, value) &&
        kinds[inst.operands[0]] == position)
      channels.guard = value;
    const std::optional<Split> split = as_split(kernel, inst);
    if (!split || !is_known_at_launch(kernel, split->by)) return;
    const std::optional<ir::Bits> size = known_size(kernel, *split);
    if (size ? *size < 2 || *size > INT32_MAX : split->spelling != Split::divisor) return;
    if (kinds[is_few(size) ? split_address(kernel, split->dividend).first : split->dividend] == other) return;
    if (is_few(size) && !split->is_remainder && is_part[value])
      channels.count = std::max(channels.count, static_cast<std::int64_t>(*size));
    channels.splits.emplace(value, *split);
    if (split->is_remainder && kinds[split->dividend] != other) kinds[value] = remainder;
  });
  return channels;
}

class Grouper final : public ir::Rewriter {
 public:
  Grouper(const Kernel& from, const Channels& channels, Premise& test)
      : Rewriter(from), test_(test), channels_(channels), ranges_(from) {}

 private:
  /// Requires that a size of the test is an `Index` that holds so many pixels or more, and only whole ones.
  Value require_pixels(Value size, std::int64_t fewest) {
    const Value index = test_.convert(size, source.index());
    test_.require(test_.apply(Op::eq, test_.convert(index, test_.type_of(size).elem), size));
    test_.require(test_.apply(Op::le, test_.integer(source.index(), fewest * channels_.count), index));
    test_.require(test_.apply_integer(Op::eq, test_.apply_integer(Op::rem, index, channels_.count), 0));
    return index;
  }

  /// The maximum changes no size that the host lets through, and tells the ranges so.
  Value in_pixels(Value size, std::int64_t fewest) {
    const Value index = apply_integer(Op::max, convert(size, source.index()), fewest * channels_.count);
    return apply_integer(Op::div, index, channels_.count);
  }

  Value launched_units(ir::Builder& out, Elem elem) const {
    const Value cubes = out.convert(out.append(Op::cube_count, source.index(), {}, 0), elem);
    return out.apply_integer(Op::mul, cubes, source.settings.cube_dim.x);
  }

  Value place_in(Value old, Value pixel) {
    pixels_[old] = pixel;
    const Value first = natural(Op::mul, pixel, integer(source.index(), channels_.count));
    return convert(apply_integer(Op::add, first, channel_), source.type_of(old).elem);
  }

  /// Runs a region for each channel of `pixel_`.
  void visit_channels(ir::RegionId old) {
    for (channel_ = 0; channel_ < channels_.count; ++channel_) {
      if (channels_.loop != none) bind(channels_.loop, place_in(channels_.loop, pixel_));
      visit_region(old);
    }
  }

  void rewrite_body(ir::RegionId old) override {
    if (channels_.loop != none) {
      require_pixels(emit_at_launch(test_, source[channels_.loop].operands[1]), 0);
      return visit_region(old);
    }
    // The launch keeps its cubes, which become narrower, as far as whole gangs allow.
    constexpr std::int64_t gang = 32;
    std::int64_t& width = kernel.settings.cube_dim.x;
    width = std::min(width, ((width - 1) / (channels_.count * gang) + 1) * gang);
    const auto extent = [&](ir::Rewriter& out) {
      return channels_.guard != none ? emit_at_launch(out, source[channels_.guard].operands[1])
                                     : launched_units(out, source.index());
    };
    const Value units = require_pixels(extent(test_), 0);
    test_.require(test_.apply(Op::le, test_.convert(units, Elem::i64), launched_units(test_, Elem::i64)));
    pixel_ = emit_position(*this, 0);
    if_then(apply(Op::lt, pixel_, in_pixels(extent(*this), 0)), [&] { visit_channels(old); });
  }

  /// Of the loop, or of a test of its first round.
  Value end_in_pixels(Value old) { return convert(in_pixels(operand(old, 1), 0), source.type_of(channels_.loop).elem); }

  Value rewrite_loop(Value old) {
    for_range(operand(old, 0), end_in_pixels(old), operand(old, 2), [&](Value counter) {
      pixel_ = convert(counter, source.index());
      visit_channels(source[old].regions[0]);
    });
    return none;
  }

  /// Into pixel and channel, of a place plus a number, as in `(i + 1) / 3`.
  Value rewrite_neighbour(Value old, const Split& split) {
    const auto [place, offset] = split_address(source, split.dividend);
    const std::int64_t count = channels_.count, number = channel_ + offset, channel = (number % count + count) % count;
    // A division rounds towards 0, and an unsigned sum may wrap.
    const Elem elem = source.type_of(old).elem;
    const bool is_floor = split.spelling != Split::divisor || channel == 0 || number >= 0;
    const bool fits = ranges_[place].high + offset <= Range::of_type(elem).high && (ir::is_signed(elem) || number >= 0);
    if (!pixels_.contains(place) || !is_floor || !fits) return copy(old);
    if (split.is_remainder) return integer(elem, channel);
    return convert(apply_integer(Op::add, pixels_.at(place), (number - channel) / count), elem);
  }

  /// As `i / 2` is, where a pixel has four channels.
  Value rewrite_within_pixel(Value old, const Split& split, std::int64_t size) {
    const Elem elem = source.type_of(old).elem;
    if (split.is_remainder) return integer(elem, channel_ % size);
    const Value first = natural(Op::mul, pixels_.at(split.dividend), integer(source.index(), channels_.count / size));
    return convert(apply_integer(Op::add, first, channel_ / size), elem);
  }

  Value rewrite_split(Value old, const Split& split) {
    const std::optional<ir::Bits> size = known_size(source, split);
    const auto dividend = pixels_.find(split.dividend);
    if (dividend == pixels_.end())
      return std::cmp_equal(size.value_or(0), channels_.count) ? rewrite_neighbour(old, split) : copy(old);
    const auto number = static_cast<std::int64_t>(size.value_or(0));
    if (number % channels_.count != 0)
      return channels_.count % number == 0 ? rewrite_within_pixel(old, split, number) : copy(old);
    if (!size && channel_ == 0) require_pixels(emit_at_launch(test_, split.by), 1);
    const Value pixels = size ? integer(source.index(), number / channels_.count) : in_pixels(mapped(split.by), 1);
    const Value part = apply(split.is_remainder ? Op::rem : Op::div, dividend->second, pixels);
    return split.is_remainder ? place_in(old, part) : convert(part, source.type_of(old).elem);
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (old == channels_.guard) return boolean(true);
    if (channels_.loop != none && tests_first_round(inst, source[channels_.loop]))
      return apply(Op::lt, operand(old, 0), end_in_pixels(old));
    if (inst.op == Op::absolute_pos) return place_in(old, pixel_);
    if (const auto found = channels_.splits.find(old); found != channels_.splits.end())
      return rewrite_split(old, found->second);
    if (keeps_position(source, inst) && pixels_.contains(inst.operands[0])) pixels_[old] = pixels_.at(inst.operands[0]);
    return old == channels_.loop ? rewrite_loop(old) : copy(old);
  }

  Premise& test_;
  const Channels& channels_;
  Ranges ranges_;
  Value pixel_ = none;
  std::int64_t channel_ = 0;
  std::map<Value, Value> pixels_;  ///< In which the position and its remainders lie.
};

}  // namespace

std::optional<Assumed> group_channels(const Kernel& kernel) {
  const auto splits_finely = [&](const ir::Inst& inst) {
    const std::optional<Split> split = as_split(kernel, inst);
    return split && !split->is_remainder && is_few(known_size(kernel, *split));
  };
  const auto length = static_cast<std::int64_t>(count_insts(kernel, Kernel::body));
  if (length > longest_kernel || !contains(kernel, splits_finely) || !kernel.functions.empty() ||
      uses_space(kernel, ir::Space::local)) {
    return std::nullopt;
  }
  const std::optional<Strides> strides = find_strides(kernel);
  if (strides && (!strides->are_free || count_leaving_jumps(kernel, kernel[strides->loop].regions[0]) > 0))
    return std::nullopt;
  const bool is_flat = !strides && !asks_for_rows(kernel);
  const std::optional<Kernel> fused =
      strides ? std::nullopt : fuse_for_repeating(is_flat ? on_one_axis(kernel) : kernel);
  if (!strides && !fused) return std::nullopt;
  const Kernel& prepared = fused ? *fused : kernel;
  const Channels channels = find_channels(prepared, strides ? strides->loop : none);
  if (channels.count == 0 || channels.count * length > longest_kernel) return std::nullopt;

  Premise test(prepared);
  for (std::uint64_t axis = 1; is_flat && axis < 3; ++axis)
    test.require(test.apply_integer(Op::eq, test.cube_count(axis), 1));
  return test.behind(convert_last(clean_up(checked(Grouper(prepared, channels, test).run(), "group_channels"))));
}

}  // namespace cubelet::passes
