// Narrow integers that lie side by side in a word need not be taken apart to be multiplied and summed.
//
//   s + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]    =>    packed_dot s, a, b
//
// A field is a component of a vector of four bytes, or is cut from a word by shifts and masks. The other factors are
// the same fields of a second word, or are the same in all lanes, and are then packed by scalar code.
#include "passes/lanes/find_dot_products.hpp"

#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "passes/uniformity.hpp"
#include "passes/uses.hpp"

namespace cubelet::passes {
namespace {

using ir::none;
using ir::Op;
using ir::Value;

constexpr std::size_t most_terms = 64;

/// So many bits of a word, from `shift` up, as a number.
struct Field {
  Value word = none;
  int shift = 0, bits = 0;
  bool is_signed = false;
};

/// The products of one word's fields. Another word stands for all their other factors, or else `none`.
struct Pairing {
  Value word, other;
  int bits;
  bool is_signed, other_is_signed;

  auto operator<=>(const Pairing&) const = default;
};

struct Product {
  Value term, other_factor;
};

class DotFinder final : public ir::Rewriter {
 public:
  DotFinder(const Kernel& from, int lanes)
      : Rewriter(from),
        uniformity_(Uniformity::across_lanes(from, lanes)),
        ranges_(from),
        is_inner_(from.insts.size()) {
    const std::vector<int> uses = count_uses(from);
    for (const std::vector<Value>& region : from.regions) {
      for (const Value value : region) {
        if (!is_sum(value)) continue;
        // A sum from before a loop is not to be made again in each round.
        for (const Value term : from[value].operands)
          is_inner_[term] = is_sum(term) && uses[term] == 1 && std::ranges::binary_search(region, term);
      }
    }
  }

 private:
  bool is_sum(Value value) const {
    const ir::Inst& inst = source[value];
    return inst.op == Op::add && (inst.type == Elem::i32 || inst.type == Elem::u32) && uniformity_[value].varying;
  }
  bool fits(Value value, int bits, bool is_signed) {
    const Elem elem = is_signed ? ir::signed_of_size(bits / 8) : ir::unsigned_of_size(bits / 8);
    return ranges_[value].within(Range::of_type(elem));
  }
  bool converts_integer(const ir::Inst& inst) const {
    return (inst.op == Op::convert || inst.op == Op::bitcast) && ir::is_integer(source.type_of(inst.operands[0]).elem);
  }
  /// The same number, before it was converted.
  Value unconverted(Value value) {
    const ir::Inst& inst = source[value];
    const bool is_same = converts_integer(inst) && ranges_[inst.operands[0]].within(Range::of_type(inst.type.elem));
    return is_same ? unconverted(inst.operands[0]) : value;
  }

  /// Where `bits` of a scalar come from, from `shift` up. They lie within its type.
  Field trace(Value value, int shift, int bits, bool is_signed) const {
    const ir::Inst& inst = source[value];
    const auto follow = [&](int moved) {
      return moved >= 0 && moved + bits <= ir::bits_of(source.type_of(inst.operands[0]).elem)
                 ? trace(inst.operands[0], moved, bits, is_signed)
                 : Field();
    };
    const int count =
        static_cast<int>(source.constant(inst.operands.empty() ? value : inst.operands.back()).value_or(0) %
                         ir::bits_of(inst.type.elem));
    Field found;
    if (converts_integer(inst)) found = follow(shift);
    if (inst.op == Op::shift_right && count > 0) found = follow(shift + count);
    if (inst.op == Op::shift_left && count > 0) found = follow(shift - count);
    if (inst.op == Op::extract)
      found = component_of(inst.operands[0], static_cast<int>(inst.immediate), shift, bits, is_signed);
    return found.word == none && ir::size_of(inst.type) == 4 ? Field{value, shift, bits, is_signed} : found;
  }

  Field component_of(Value vector, int position, int shift, int bits, bool is_signed) const {
    const ir::Type type = source.type_of(vector);
    const int own_bits = ir::bits_of(type.elem);
    if (ir::size_of(type) != 4 || shift + bits > own_bits) return {};
    return {vector, position * own_bits + shift, bits, is_signed};
  }

  /// `position` picks a component, if the value is a vector.
  Field field_of(Value given, int position) {
    const Value value = unconverted(given);
    const ir::Inst& inst = source[value];
    const int own_bits = ir::bits_of(inst.type.elem);
    const bool is_signed = ir::is_signed(inst.type.elem);
    if (inst.type.width > 1) return component_of(value, position, 0, own_bits, is_signed);
    if (inst.op == Op::extract) return field_of(inst.operands[0], static_cast<int>(inst.immediate));
    const ir::Bits number = inst.operands.size() == 2 ? source.constant(inst.operands[1]).value_or(0) : 0;
    for (const int bits : {8, 16}) {
      if (inst.op == Op::bit_and && own_bits > bits && number == (ir::Bits{1} << bits) - 1)
        return trace(inst.operands[0], 0, bits, false);
      if (inst.op == Op::shift_right && own_bits > bits && std::cmp_equal(number, own_bits - bits))
        return trace(inst.operands[0], own_bits - bits, bits, is_signed);
    }
    return own_bits < 32 ? trace(value, 0, own_bits, is_signed) : Field();
  }

  /// Whether a product in a narrow type is the true one. In words, it wraps as the sum does.
  bool is_exact(const ir::Inst& product) {
    const Range a = ranges_[product.operands[0]], b = ranges_[product.operands[1]];
    if (ir::size_of(product.type.elem) >= 4) return true;
    const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    return Range{low, high}.within(Range::of_type(product.type.elem));
  }

  using Groups = std::map<Pairing, std::map<int, Product>>;  ///< By the shift of the field.

  bool add_product(Groups& groups, Value term) {
    Value value = unconverted(term);
    const int position = source[value].op == Op::extract ? static_cast<int>(source[value].immediate) : 0;
    if (source[value].op == Op::extract) value = unconverted(source[value].operands[0]);
    const ir::Inst& product = source[value];
    if (product.op != Op::mul || !is_exact(product)) return false;
    const int side = uniformity_.is_uniform(product.operands[0]) ? 1 : 0;
    Value other_factor = product.operands[1 - side];
    Field field = field_of(product.operands[side], position), other = field_of(other_factor, position);
    if (field.word == none || field.bits > 16 || field.shift % field.bits != 0) return false;
    if (other.word == none || other.shift != field.shift || other.bits != field.bits) {
      if (!uniformity_.is_uniform(other_factor) || product.type.width > 1) return false;
      other = {.is_signed = fits(other_factor, field.bits, true)};
      if (!fits(other_factor, field.bits, other.is_signed)) return false;
    } else if (other.word < field.word) {
      std::swap(field, other);
    }
    if (field.bits == 16 && !(field.is_signed && other.is_signed)) return false;
    const Pairing pairing{field.word, other.word, field.bits, field.is_signed, other.is_signed};
    return groups[pairing].emplace(field.shift, Product{term, other_factor}).second;
  }

  Value pack(const std::map<int, Product>& products, int bits) {
    Value word = integer(Elem::i32, 0);
    for (const auto& [shift, product] : products) {
      const Value field = apply_integer(Op::bit_and, convert(mapped(product.other_factor), Elem::i32), (1 << bits) - 1);
      word = apply(Op::bit_or, word, apply_integer(Op::shift_left, field, shift));
    }
    return word;
  }

  Value rewrite(Value old) override {
    if (!is_sum(old) || is_inner_[old]) return copy(old);
    std::vector<Value> others, open = {old};
    Groups groups;
    while (!open.empty()) {
      const Value value = open.back();
      open.pop_back();
      if (value == old || (is_inner_[value] && open.size() < most_terms)) {
        open.insert(open.end(), source[value].operands.begin(), source[value].operands.end());
      } else if (!add_product(groups, value)) {
        others.push_back(value);
      }
    }
    std::erase_if(groups, [&](const auto& group) {
      if (std::ssize(group.second) * group.first.bits == 32) return false;
      for (const auto& [shift, product] : group.second) others.push_back(product.term);
      return true;
    });
    if (groups.empty()) return copy(old);

    changed = true;
    std::ranges::sort(others);
    const ir::Type type = source.type_of(old);
    Value sum = integer(type, 0);
    for (const Value term : others) sum = apply(Op::add, sum, mapped(term));
    for (const auto& [pairing, products] : groups) {
      const Value other = pairing.other != none ? mapped(pairing.other) : pack(products, pairing.bits);
      const std::uint64_t kind = (pairing.bits == 8 ? PackedDot::of_bytes : 0) |
                                 (pairing.is_signed ? PackedDot::first_is_signed : 0) |
                                 (pairing.other_is_signed ? PackedDot::second_is_signed : 0);
      sum = append(Op::packed_dot, type, {sum, mapped(pairing.word), other}, kind);
    }
    return sum;
  }

  Uniformity uniformity_;
  Ranges ranges_;
  std::vector<bool> is_inner_;  ///< Whether it is a part of one larger sum, and of nothing else.
};

}  // namespace

Kernel find_dot_products(const Kernel& kernel, int lanes) {
  const auto cuts_field = [&](const ir::Inst& inst) {
    return (inst.op == Op::shift_right || inst.op == Op::extract) && ir::is_integer(inst.type.elem);
  };
  if (lanes < 4 || !contains(kernel, cuts_field)) return kernel;
  DotFinder finder(kernel, lanes);
  const Kernel result = finder.run();
  return finder.changed ? remove_dead_code(checked(result, "find_dot_products")) : kernel;
}

}  // namespace cubelet::passes
