#include "passes/uniformity.hpp"

#include <algorithm>
#include <bit>

#include "passes/addresses.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

const Spread varying = {.varying = true};

/// Offsets past this are of no use for addresses, and staying below it keeps their arithmetic from overflowing.
constexpr std::int64_t max_offset = 1 << 24;

/// The spread whose offsets are `offset(lane)`, for a type that has room for them.
template <class Offset>
Spread with_offsets(Elem elem, int lanes, int zero_bits, Offset offset) {
  Spread spread{.zero_bits = std::min(zero_bits, ir::bits_of(elem))};
  for (int lane = 0; lane < lanes; ++lane) spread.offsets.push_back(offset(lane));
  const auto size = [](std::int64_t value) { return std::abs(value); };
  const std::int64_t largest = std::abs(std::ranges::max(spread.offsets, {}, size));
  if (largest == 0) spread.offsets.clear();
  return largest > max_offset || (largest > 0 && ir::size_of(elem) < 4) ? varying : spread;
}

std::int64_t offset_in(const Spread& spread, int lane) { return spread.offsets.empty() ? 0 : spread.offsets[lane]; }

}  // namespace

std::optional<std::int64_t> Spread::stride() const {
  if (varying) return std::nullopt;
  for (std::int64_t lane = 2; lane < std::ssize(offsets); ++lane) {
    if (offsets[lane] != lane * offsets[1]) return std::nullopt;
  }
  return offsets.empty() ? 0 : offsets[1];
}

Uniformity::Uniformity(const ir::Kernel& kernel, int lanes)
    : kernel_(kernel), lanes_(lanes), ranges_(kernel), spreads_(kernel.insts.size()), depths_(kernel.insts.size()) {
  for (auto* flags : {&leaves_apart_, &jumps_apart_, &skips_apart_, &is_partial_, &is_merged_, &is_read_at_home_}) {
    flags->resize(kernel.insts.size());
  }
  // Everything starts uniform, and only ever becomes less so.
  do {
    changed_ = false;
    scan(ir::Kernel::body);
    for (auto function = kernel.functions.rbegin(); function != kernel.functions.rend(); ++function)
      scan(function->body);
  } while (changed_);
}

bool Uniformity::parts_units(Value construct) const {
  const ir::Inst& inst = kernel_[construct];
  return inst.op == Op::if_ ? !is_uniform(inst.operands[0]) : leaves_apart(construct) || jumps_apart(construct);
}

void Uniformity::raise(std::vector<bool>& flags, Value value) {
  changed_ = changed_ || !flags[value];
  flags[value] = true;
}

void Uniformity::merge(Value into, const Spread& spread) {
  Spread merged = spread;
  if (is_merged_[into]) {
    const Spread& old = spreads_[into];
    merged.zero_bits = std::min(old.zero_bits, spread.zero_bits);
    if (old.varying || spread.varying || old.offsets != spread.offsets) merged = varying;
    if (merged == old) return;
    changed_ = true;
  }
  is_merged_[into] = true;
  spreads_[into] = std::move(merged);
}

void Uniformity::scan(ir::RegionId region) {
  for (const Value value : kernel_.regions[region]) {
    const ir::Inst& inst = kernel_[value];
    if (ir::info(inst.op).effect == ir::Effect::variable) {
      scan_variable_use(value);
    } else if (inst.op == Op::break_ || inst.op == Op::continue_) {
      scan_jump(value);
    } else if (inst.op != Op::param && !inst.type.is_void()) {
      spreads_[value] = spread_of(value);
    }
    if (inst.op == Op::call) {
      for (const Value parameter : kernel_.regions[kernel_.functions[inst.immediate].body]) {
        if (kernel_[parameter].op == Op::param) merge(parameter, spreads_[inst.operands[kernel_[parameter].immediate]]);
      }
    }
    if (inst.op == Op::for_ && !std::ranges::all_of(inst.operands, [&](Value bound) { return is_uniform(bound); })) {
      raise(leaves_apart_, value);
    }
    if (ir::region_count(inst.op) == 0) continue;
    around_.push_back(value);
    for (int i = 0; i < ir::region_count(inst.op); ++i) scan(inst.regions[i]);
    around_.pop_back();
  }
}

void Uniformity::scan_variable_use(Value value) {
  const ir::Inst& inst = kernel_[value];
  const Value variable = inst.operands[0];
  if (inst.op == Op::var) {
    depths_[value] = around_.size();
    return merge(value, spreads_[inst.operands[0]]);
  }
  const std::size_t home = depths_[variable];
  // `unroll_in_part` shares a variable between two loops, and units that have left the first read it in the second.
  if (around_.size() > home && ir::is_loop(kernel_[around_[home]].op) &&
      loops_.try_emplace(variable, around_[home]).first->second != around_[home]) {
    raise(is_read_at_home_, variable);
  }
  if (inst.op == Op::get) {
    // Only a read at the head of a loop of the variable's own region is never made by a unit that has left that loop.
    if (around_.size() != home + 1 || !ir::is_loop(kernel_[around_.back()].op)) raise(is_read_at_home_, variable);
    spreads_[value] = spreads_[variable];
    return;
  }
  for (std::size_t depth = home; depth < around_.size(); ++depth) {
    const Value construct = around_[depth];
    const bool leavers_read = depth != home || is_read_at_home_[variable];
    const bool apart = kernel_[construct].op == Op::if_
                           ? !is_uniform(kernel_[construct].operands[0])
                           : skips_apart_[construct] || (leaves_apart_[construct] && leavers_read);
    if (apart) is_partial_[value] = true;
  }
  merge(variable, is_partial_[value] ? varying : spreads_[inst.operands[1]]);
}

void Uniformity::scan_jump(Value jump) {
  bool apart = false;
  auto construct = around_.rbegin();
  for (; kernel_[*construct].op == Op::if_; ++construct) apart = apart || !is_uniform(kernel_[*construct].operands[0]);
  if (!apart && !skips_apart_[*construct]) return;
  raise(jumps_apart_, *construct);
  raise(kernel_[jump].op == Op::break_ ? leaves_apart_ : skips_apart_, *construct);
}

Spread Uniformity::spread_of(Value value) {
  const ir::Inst& inst = kernel_[value];
  switch (inst.op) {
    case Op::constant:
      return {.zero_bits = std::min(std::countr_zero(inst.immediate), ir::bits_of(inst.type.elem))};
    case Op::lane:
      return with_offsets(inst.type.elem, lanes_, 64, [](int lane) { return lane; });
    case Op::unit_pos:
    case Op::absolute_pos:
      return varying;
    case Op::cube_reduce:
      return {};
    case Op::plane_reduce:
    case Op::plane_broadcast:
    case Op::plane_ballot:
      return lanes_ > 0 ? Spread{} : varying;
    case Op::for_: {
      const Spread &begin = spreads_[inst.operands[0]], &step = spreads_[inst.operands[2]];
      if (begin.varying || !step.is_uniform()) return varying;
      return {.offsets = begin.offsets, .zero_bits = std::min(begin.zero_bits, step.zero_bits)};
    }
    default:
      break;
  }
  const bool reads_common_memory = inst.op == Op::load && kernel_.memories[inst.immediate].space != ir::Space::local;
  if (!ir::is_pure(inst.op) && !reads_common_memory) return lanes_ == 1 && inst.op != Op::call ? Spread{} : varying;
  if (std::ranges::any_of(inst.operands, [&](Value operand) { return spreads_[operand].varying; })) return varying;

  const bool all_uniform = std::ranges::all_of(inst.operands, [&](Value operand) { return is_uniform(operand); });
  const bool is_scalar_integer = ir::is_integer(inst.type.elem) && inst.type.width == 1;
  const Spread spread = lanes_ > 0 && is_scalar_integer && !inst.operands.empty() ? spread_of_integer(inst) : varying;
  return spread.varying && all_uniform ? Spread{} : spread;
}

Spread Uniformity::spread_of_integer(const ir::Inst& inst) {
  const Elem elem = inst.type.elem;
  const Spread &a = spreads_[inst.operands[0]], &b = spreads_[inst.operands.back()];
  const std::optional<ir::Bits> bits = kernel_.constant(inst.operands.back());
  const std::int64_t number = ir::to_integer(elem, bits.value_or(0));
  const bool is_small = bits && number >= -max_offset && number <= max_offset;
  const std::int64_t power = std::int64_t{1} << std::min<ir::Bits>(bits.value_or(0) % ir::bits_of(elem), 30);
  const auto spread = [&](int zero_bits, auto offset) {
    if (!a.offsets.empty() || !b.offsets.empty()) return with_offsets(elem, lanes_, zero_bits, offset);
    return Spread{.zero_bits = std::min(zero_bits, ir::bits_of(elem))};
  };
  const int fewer_zeros = std::min(a.zero_bits, b.zero_bits);
  switch (inst.op) {
    case Op::add:
      return spread(fewer_zeros, [&](int lane) { return offset_in(a, lane) + offset_in(b, lane); });
    case Op::sub:
      return spread(fewer_zeros, [&](int lane) { return offset_in(a, lane) - offset_in(b, lane); });
    case Op::neg:
      return spread(a.zero_bits, [&](int lane) { return -offset_in(a, lane); });
    case Op::mul:
      if (!is_small && !(a.is_uniform() && b.is_uniform())) return varying;
      return spread(a.zero_bits + b.zero_bits, [&](int lane) { return offset_in(a, lane) * number; });
    case Op::shift_left:
      if (!bits || power > max_offset) return varying;
      return spread(a.zero_bits + std::countr_zero(static_cast<ir::Bits>(power)),
                    [&](int lane) { return offset_in(a, lane) * power; });
    case Op::div:
    case Op::rem:
      if (is_small && number > 0) return spread_of_division(inst, number, inst.op == Op::div);
      return inst.op == Op::rem && a.is_uniform() && b.is_uniform() ? Spread{.zero_bits = fewer_zeros} : varying;
    case Op::shift_right:
      return bits && power <= max_offset ? spread_of_division(inst, power, true) : varying;
    case Op::bit_and:
      if (a.is_uniform() && b.is_uniform()) return {.zero_bits = std::max(a.zero_bits, b.zero_bits)};
      if (number == 1 && std::ranges::all_of(a.offsets, [](std::int64_t offset) { return offset % 2 == 0; })) return {};
      return is_small && number > 0 && std::has_single_bit(*bits + 1) ? spread_of_division(inst, number + 1, false)
                                                                      : varying;
    case Op::bit_xor: {
      // Within an aligned block, the lanes only change places.
      const auto in_block = [&](std::int64_t offset) {
        return offset >= 0 && offset >> std::min(a.zero_bits, 62) == 0;
      };
      if (!bits || a.offsets.empty() || !std::ranges::all_of(a.offsets, in_block)) return varying;
      const std::int64_t low = number & (std::int64_t{2} * max_offset - 1);
      return spread(std::min(a.zero_bits, b.zero_bits), [&](int lane) { return (a.offsets[lane] ^ low) - low; });
    }
    case Op::convert: {
      const Elem from = kernel_.type_of(inst.operands[0]).elem;
      if (!ir::is_integer(from)) return varying;
      // Widening keeps the offsets if lane 0 has not wrapped. It has not if it is the least, and a lane that is active
      // is not negative.
      const bool keeps = ir::size_of(elem) <= ir::size_of(from) ||
                         (ir::is_signed(from) && ranges_[inst.operands[0]].low >= 0 &&
                          std::ranges::all_of(a.offsets, [](std::int64_t offset) { return offset >= 0; }));
      return keeps ? spread(a.zero_bits, [&](int lane) { return offset_in(a, lane); }) : varying;
    }
    case Op::select: {
      const Spread& yes = spreads_[inst.operands[1]];
      if (yes.offsets != b.offsets) return varying;
      return {.offsets = b.offsets, .zero_bits = std::min(yes.zero_bits, b.zero_bits)};
    }
    default:
      return varying;
  }
}

/// For a multiple of the divisor plus a number, as in `(x + 1) / 2`. The divisor is a power of 2.
std::optional<Spread> Uniformity::spread_of_shifted_division(const ir::Inst& inst, std::int64_t divisor,
                                                             bool wants_quotient) {
  const auto [multiple, number] = split_address(kernel_, inst.operands[0]);
  const Spread& spread = spreads_[multiple];
  const int zero_bits = std::min(spread.zero_bits, 62);
  if (number == 0 || spread.offsets.empty() || std::int64_t{1} << zero_bits < divisor) return std::nullopt;
  // The ranges say nothing of lanes that are off, unless they share an aligned block with one that is on.
  const std::int64_t most = std::ranges::max(spread.offsets);
  const Range range = ranges_[multiple], sum = {range.low + number, range.high + most + number};
  const bool is_exact = most >> zero_bits == 0 && range.low >= 0 && sum.within(Range::of_type(inst.type.elem));
  if (inst.op != Op::bit_and && (!is_exact || (inst.op != Op::shift_right && number < 0))) return std::nullopt;
  const std::int64_t start = number & (divisor - 1);
  return with_offsets(inst.type.elem, lanes_, 0, [&](int lane) {
    const std::int64_t place = start + spread.offsets[lane];
    return wants_quotient ? place / divisor : place % divisor - start;
  });
}

/// Lane 0 and the offsets can be divided apart if lane 0 is a multiple of the divisor, or if no lane reaches the next
/// multiple.
Spread Uniformity::spread_of_division(const ir::Inst& inst, std::int64_t divisor, bool wants_quotient) {
  const Spread& dividend = spreads_[inst.operands[0]];
  const int divisor_zeros = std::countr_zero(static_cast<ir::Bits>(divisor));
  const int common_zeros = std::min(dividend.zero_bits, divisor_zeros);
  const bool is_multiple = divisor == std::int64_t{1} << common_zeros;
  const int zero_bits = wants_quotient ? (is_multiple ? dividend.zero_bits - divisor_zeros : 0)
                        : is_multiple  ? 64
                                       : common_zeros;
  if (dividend.offsets.empty()) return {.zero_bits = std::min(zero_bits, ir::bits_of(inst.type.elem))};

  const auto [least, most] = std::ranges::minmax(dividend.offsets);
  const bool stays_in_block = most >> std::min(dividend.zero_bits, 62) == 0;  // So no lane has wrapped.
  const bool is_natural = ranges_[inst.operands[0]].low >= 0;
  const bool truncates = inst.op == Op::div || inst.op == Op::rem;
  if (!is_multiple && least >= 0 && divisor == std::int64_t{1} << divisor_zeros) {
    if (std::optional<Spread> spread = spread_of_shifted_division(inst, divisor, wants_quotient)) return *spread;
  }
  const bool signs_agree =
      (is_natural && ir::is_signed(inst.type.elem)) || (stays_in_block && (is_natural || !truncates));
  if (least < 0 || !signs_agree || (!is_multiple && most >> common_zeros != 0)) return varying;
  return with_offsets(inst.type.elem, lanes_, zero_bits, [&](int lane) {
    return wants_quotient ? dividend.offsets[lane] / divisor : dividend.offsets[lane] % divisor;
  });
}

bool has_diverging_loop(const ir::Kernel& kernel, const Uniformity& uniformity) {
  bool diverges = false;
  walk(kernel,
       [&](ir::Value value) { diverges = diverges || (uniformity.leaves_apart(value) && !runs_once(kernel, value)); });
  return diverges;
}

}  // namespace cubelet::passes
