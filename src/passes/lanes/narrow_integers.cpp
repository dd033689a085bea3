// Arithmetic on bytes is written with `int`s, of which a register holds a quarter as many.
//
//   u8(min(i32(a) + i32(b), 255))    =>    u8(min(i16(a) + i16(b), 255))
//   max(i32(a), i32(b)) < 9          =>    max(a, b) < 9
//
// Each such value gets twins, which are its low 16 and 8 bits. A twin stands in for it if its range fits, or if no more
// bits are wanted. Those that nothing uses are cleaned up.
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/ranges.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

bool is_narrow(ir::Type type) { return ir::is_integer(type.elem) && ir::size_of(type.elem) <= 2; }
bool is_word(ir::Type type) { return !type.is_void() && ir::is_integer(type.elem) && ir::size_of(type.elem) == 4; }
bool widens(const Kernel& kernel, const ir::Inst& inst) {
  return inst.op == Op::convert && is_word(inst.type) && is_narrow(kernel.type_of(inst.operands[0]));
}

/// The narrowest type that holds a range, of at least so many bytes and at most two.
std::optional<Elem> type_for(Range range, int fewest_bytes = 1) {
  for (const Elem elem : {Elem::u8, Elem::i8, Elem::i16, Elem::u16}) {
    if (ir::size_of(elem) >= fewest_bytes && range.within(Range::of_type(elem))) return elem;
  }
  return std::nullopt;
}

/// The ranges of the variables of words that stay narrow, as one that keeps the least of some bytes does.
std::map<Value, Range> find_narrow_variables(const Kernel& kernel) {
  constexpr int most_rounds = 6;
  std::map<Value, Range> assumed;
  if (!contains(kernel, [](const ir::Inst& inst) { return inst.op == Op::var && is_word(inst.type); })) return {};
  const std::vector<bool> is_carried = find_carried_variables(kernel);
  walk(kernel, [&](Value value) {
    if (is_carried[value] && is_word(kernel[value].type)) assumed[value] = {0, 1};
  });
  for (int round = 0; round < most_rounds; ++round) {
    Ranges ranges(kernel, assumed);
    std::map<Value, Range> all = ranges.follow_branches();
    bool holds = true;
    walk(kernel, [&](Value value) {
      const ir::Inst& inst = kernel[value];
      if (inst.op != Op::var && inst.op != Op::set) return;
      const auto found = assumed.find(inst.op == Op::var ? value : inst.operands[0]);
      if (found == assumed.end() || ranges[inst.operands.back()].within(found->second)) return;
      holds = false;
      if (const std::optional<Elem> wider = type_for(join(found->second, ranges[inst.operands.back()]))) {
        found->second = Range::of_type(*wider);
      } else {
        assumed.erase(found);
      }
    });
    if (!holds) continue;
    std::erase_if(all, [&](const auto& each) { return !is_word(kernel[each.first].type) || !type_for(each.second); });
    return all;
  }
  return {};
}

/// The values on which the units that run together agree.
std::vector<bool> find_common(const Kernel& kernel) {
  int lanes = 0;
  walk(kernel,
       [&](Value value) { lanes = kernel[value].op == Op::lane ? static_cast<int>(kernel[value].immediate) : lanes; });
  if (lanes == 0) return find_common_to_row(kernel);
  const Uniformity uniformity = Uniformity::across_lanes(kernel, lanes);
  std::vector<bool> is_common(kernel.insts.size());
  walk(kernel, [&](Value value) { is_common[value] = uniformity.is_uniform(value); });
  return is_common;
}

class Narrower final : public ir::Rewriter {
 public:
  Narrower(const Kernel& from, bool narrows_comparisons)
      : Rewriter(from),
        narrows_comparisons_(narrows_comparisons),
        variables_(find_narrow_variables(from)),
        ranges_(from, variables_),
        slopes_(slopes_within_row(from)),
        is_common_(find_common(from)),
        twins_(from.insts.size()) {
    keep_variables_of_bytes();
  }

 private:
  struct Twins {
    Value half = none;
    Value byte = none;           ///< Only if it is not cut from the other, which takes shuffles.
    bool is_from_bytes = false;  ///< Otherwise they are only there for the sake of others.
  };

  /// The shuffle that picks such elements gives words.
  bool is_spread_out(const ir::Inst& inst) const {
    return inst.op == Op::load && inst.type.width == 1 && !slopes_[inst.operands[0]].is(0) &&
           !slopes_[inst.operands[0]].is(1);
  }
  bool is_source(const ir::Inst& inst) const {
    return widens(source, inst) && !is_spread_out(source[inst.operands[0]]);
  }

  /// Leaves out those that narrow integers have no part in, but for the flags of a kernel that stores nothing wider.
  void keep_variables_of_bytes() {
    const auto stores_wide = [&](const ir::Inst& inst) {
      return inst.op == Op::store && !is_narrow(source.accessed_type(inst));
    };
    std::vector<bool> has_bytes(source.insts.size()), is_flag(source.insts.size(), !contains(source, stores_wide));
    walk(source, [&](Value value) {
      const ir::Inst& inst = source[value];
      const bool passes_on = is_word(inst.type) && inst.op != Op::load;
      has_bytes[value] =
          is_source(inst) || (passes_on && std::ranges::any_of(inst.operands, [&](Value v) { return has_bytes[v]; }));
      if (inst.op == Op::set && has_bytes[inst.operands[1]]) has_bytes[inst.operands[0]] = true;
      if (inst.op == Op::set && !source.constant(inst.operands[1])) is_flag[inst.operands[0]] = false;
    });
    std::erase_if(variables_, [&](const auto& each) { return !has_bytes[each.first] && !is_flag[each.first]; });
  }

  bool is_truth(Value value) const { return truth_of(source, source[value]) != ir::none; }

  bool has_twin(Value value, int bytes) const {
    return is_common_[value] || source.constant(value) ||
           (bytes == 1 ? twins_[value].byte : twins_[value].half) != none;
  }

  Value twin(Value value, Elem elem) {
    const Twins& twins = twins_[value];
    const Value nearest = ir::size_of(elem) == 1 && twins.byte != none ? twins.byte : twins.half;
    return convert(nearest != none ? nearest : mapped(value), elem);
  }

  /// The operands that are numbers.
  static std::span<const Value> terms_of(const ir::Inst& inst) {
    return std::span(inst.operands).subspan(inst.op == Op::select ? 1 : 0);
  }

  /// A type of so many bytes that holds all the operands.
  std::optional<Elem> exact_type(const ir::Inst& inst, int bytes) {
    const std::optional<Elem> elem = type_for(join(ranges_[inst.operands[0]], ranges_[inst.operands.back()]), bytes);
    return elem && ir::size_of(*elem) == bytes ? elem : std::nullopt;
  }

  /// The type in which an operation on twins gives the low bits of its result. Few processors multiply or shift bytes.
  std::optional<Elem> type_to_compute(const ir::Inst& inst, int bytes) {
    const bool is_short_shift = bytes == 2 && source.constant(inst.operands.back()).value_or(16) < 16;
    switch (inst.op) {
      case Op::add:
      case Op::sub:
      case Op::neg:
      case Op::bit_and:
      case Op::bit_or:
      case Op::bit_xor:
      case Op::select:
        return ir::signed_of_size(bytes);
      case Op::mul:
        return bytes == 2 ? std::optional(Elem::i16) : std::nullopt;
      case Op::shift_left:
        // A truth is a choice between two constants, and to double is to add.
        if (bytes == 1 && source.constant(inst.operands[1]).value_or(8) < (is_truth(inst.operands[0]) ? 8 : 2))
          return Elem::i8;
        return is_short_shift ? std::optional(Elem::i16) : std::nullopt;
      case Op::shift_right:
        return is_short_shift ? exact_type(inst, bytes) : std::nullopt;
      case Op::div:
      case Op::rem:
        return bytes == 2 && source.constant(inst.operands[1]) && ranges_[inst.operands[1]].low > 0
                   ? exact_type(inst, bytes)
                   : std::nullopt;
      case Op::min:
      case Op::max:
      case Op::abs:
      case Op::lt:
      case Op::eq:
        return exact_type(inst, bytes);
      default:
        return std::nullopt;
    }
  }

  Value compute(const ir::Inst& inst, int bytes) {
    if (!std::ranges::all_of(terms_of(inst), [&](Value term) { return has_twin(term, bytes); })) return none;
    const std::optional<Elem> elem = type_to_compute(inst, bytes);
    if (!elem) return none;
    std::vector<Value> operands;
    if (inst.op == Op::select) operands.push_back(mapped(inst.operands[0]));
    for (const Value term : terms_of(inst)) operands.push_back(twin(term, *elem));
    return append(inst.op, inst.type.elem == Elem::boolean ? inst.type : inst.type.with(*elem), std::move(operands));
  }

  /// |a - b| is max(a, b) - min(a, b), which needs no ninth bit.
  Value distance_of_bytes(const ir::Inst& inst) {
    if (inst.op != Op::abs || source[inst.operands[0]].op != Op::sub || !ir::is_signed(inst.type.elem)) return none;
    ir::Inst pair = source[inst.operands[0]];
    pair.op = Op::max;
    const Value greater = compute(pair, 1);
    pair.op = Op::min;
    return greater == none ? none : apply(Op::sub, greater, compute(pair, 1));
  }

  /// A limit that all units share is brought to just beside the range of what it is compared with.
  Value compare_with_limit(const ir::Inst& inst) {
    const int own = twins_[inst.operands[0]].is_from_bytes ? 0 : 1;
    const Range range = ranges_[inst.operands[own]];
    const Range beside = {std::max(range.low - 1, Range::of_type(source.type_of(inst.operands[0]).elem).low),
                          range.high + 1};
    if (!is_common_[inst.operands[1 - own]] || !beside.within(Range::of_type(Elem::i16))) return none;
    Value limit = apply_integer(Op::max, mapped(inst.operands[1 - own]), static_cast<std::int64_t>(beside.low));
    limit = convert(apply_integer(Op::min, limit, static_cast<std::int64_t>(beside.high)), Elem::i16);
    const Value narrow = twin(inst.operands[own], Elem::i16);
    return own == 0 ? apply(inst.op, narrow, limit) : apply(inst.op, limit, narrow);
  }

  Value compare(Value old) {
    const ir::Inst& inst = source[old];
    Value result = compute(inst, 1);
    if (result == none) result = compute(inst, 2);
    if (result == none) result = compare_with_limit(inst);
    return result == none ? copy(old) : result;
  }

  /// Gives a value the twins that follow from a narrow one which equals it, and the word that does.
  Value stand_in(Value old, Value exact) {
    twins_[old] = {convert(exact, Elem::i16), ir::size_of(type_of(exact).elem) == 1 ? exact : none, true};
    return convert(exact, source[old].type.elem);
  }

  Value rewrite_word(Value old) {
    const ir::Inst& inst = source[old];
    if (is_source(inst)) return stand_in(old, operand(old, 0));
    if (is_truth(old)) {
      twins_[old] = {convert(operand(old, 0), Elem::i16), convert(operand(old, 0), Elem::i8),
                     twins_[inst.operands[0]].is_from_bytes};
      return copy(old);
    }
    if (inst.op == Op::convert && is_word(source.type_of(inst.operands[0]))) twins_[old] = twins_[inst.operands[0]];
    if (!ir::is_pure(inst.op) || inst.op == Op::convert || inst.operands.empty() ||
        (is_common_[old] && inst.op != Op::select))
      return copy(old);
    Twins& twins = twins_[old];
    const Value distance = distance_of_bytes(inst);
    twins = {compute(inst, 2), distance != none ? distance : compute(inst, 1)};
    twins.is_from_bytes =
        twins.half != none && std::ranges::any_of(terms_of(inst), [&](Value v) { return twins_[v].is_from_bytes; });
    // A lone product of bytes is quicker made wide than widened.
    const bool is_lone =
        inst.op == Op::mul && std::ranges::all_of(inst.operands, [&](Value v) { return widens(source, source[v]); });
    const std::optional<Elem> exact = type_for(ranges_[old], twins.byte != none ? 1 : 2);
    if (!exact || !twins.is_from_bytes || is_lone) return copy(old);
    const Value byte = twins.byte, word = stand_in(old, twin(old, *exact));
    twins.byte = byte;
    return word;
  }

  Value rewrite(Value old) override {
    const ir::Inst& inst = source[old];
    if (ir::info(inst.op).effect == ir::Effect::variable) {
      const auto found = variables_.find(inst.op == Op::var ? old : inst.operands[0]);
      if (found == variables_.end()) return copy(old);
      if (inst.op == Op::get) return stand_in(old, get(operand(old, 0)));
      const Value value = twin(inst.operands.back(), *type_for(found->second));
      if (inst.op == Op::var) return variable(value);
      set(operand(old, 0), value);
      return none;
    }
    if (is_word(inst.type)) return rewrite_word(old);
    if (inst.op == Op::convert && is_narrow(inst.type)) return twin(inst.operands[0], inst.type.elem);
    const auto is_from_bytes = [&](Value value) {
      return twins_[value].is_from_bytes || (is_narrow(source.type_of(value)) && !is_spread_out(source[value]));
    };
    if (inst.type.elem != Elem::boolean || inst.type.is_void() || !narrows_comparisons_ ||
        std::ranges::none_of(inst.operands, is_from_bytes))
      return copy(old);
    twins_[old].is_from_bytes = true;
    return (inst.op == Op::lt || inst.op == Op::eq) && is_word(source.type_of(inst.operands[0])) ? compare(old)
                                                                                                 : copy(old);
  }

  bool narrows_comparisons_;
  std::map<Value, Range> variables_;
  Ranges ranges_;
  std::vector<Slope> slopes_;
  std::vector<bool> is_common_;
  std::vector<Twins> twins_;
};

/// Whether the masks of narrow comparisons would mostly have to be widened.
bool mostly_picks_words(const Kernel& kernel) {
  std::vector<bool> is_narrow_mask(kernel.insts.size());
  int lead = 0;
  walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (inst.operands.empty() || inst.type.is_void()) return;
    if (inst.type.elem == Elem::boolean) {
      is_narrow_mask[value] = is_narrow(kernel.type_of(inst.operands[0])) ||
                              std::ranges::any_of(inst.operands, [&](Value v) { return is_narrow_mask[v]; });
    } else if (is_narrow_mask[inst.operands[0]]) {
      lead += is_narrow(inst.type) ? -1 : 1;
    }
  });
  return lead > 1;
}

}  // namespace

Kernel narrow_integers(const Kernel& kernel) {
  const auto has_narrow = [&](const ir::Inst& inst) { return inst.op == Op::load && is_narrow(inst.type); };
  if (!contains(kernel, has_narrow)) return kernel;
  const auto narrowed = [&](bool comparisons) {
    return clean_up(checked(Narrower(kernel, comparisons).run(), "narrow_integers"));
  };
  Kernel result = narrowed(true);
  return mostly_picks_words(result) ? narrowed(false) : std::move(result);
}

}  // namespace cubelet::passes
