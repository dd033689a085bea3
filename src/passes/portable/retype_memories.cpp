// Chooses the type that each memory holds, and writes every access in terms of that.
//
//   load i: f32, of words      =>    bitcast (load i)
//   load i: u8x8, of words     =>    w = load (i / 4): u32x2; compose(w[0], w[0] >> 8, ...)
//   store i, x: u8, of words   =>    s = i % 4 * 8; atomic_and i / 4, ~(0xff << s) | x << s; atomic_or i / 4, x << s
//
// Those two atomics change only the bits that must change, so they leave the neighbours alone, and units that write one
// value to one byte never show another.
#include <algorithm>
#include <bit>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "passes/portable/steps.hpp"
#include "passes/portable/term.hpp"
#include "support/fail.hpp"

namespace cubelet::passes::portable {
namespace {

using ir::Inst;
using ir::none;
using ir::Op;
using ir::Space;
using ir::Type;
using ir::Value;

constexpr int word_bytes = 4;

int log2_of(int power) { return std::countr_zero(static_cast<unsigned>(power)); }

/// How many scalars of `elem` an access with that alignment moves at once.
int width_for(Elem elem, int alignment) { return std::clamp(alignment / ir::size_of(elem), 1, 4); }

/// What the accesses to one memory have in common.
struct Usage {
  std::optional<Elem> elem, atomic_elem;  ///< Unsigned where they differ.
  bool sizes_differ = false;
  int alignment = 16, store_alignment = 16;
};

class Retyper final : public ir::Rewriter {
 public:
  Retyper(const Kernel& from, const Target& target)
      : Rewriter(from), target_(target), is_widened_(from.memories.size()) {
    std::vector<Usage> usages(from.memories.size());
    walk(from, [&](Value value) {
      if (ir::is_access(from[value].op)) note(from[value], usages[from[value].immediate]);
    });
    for (std::size_t memory = 0; memory < usages.size(); ++memory) choose_type(memory, usages[memory]);
  }

 private:
  /// What holds this type in memory, if nothing else is in the way.
  Elem stored_as(Elem elem) const {
    const Elem plain = elem == Elem::boolean ? Elem::u8 : elem;
    return has_type(target_, plain) ? plain : Elem::u32;
  }

  void note(const Inst& access, Usage& usage) const {
    const Type type = source.accessed_type(access);
    const auto meet = [&](std::optional<Elem>& common) {
      common = common.value_or(type.elem) == type.elem ? type.elem : ir::unsigned_of_size(ir::size_of(type.elem));
    };
    if (usage.elem && ir::size_of(*usage.elem) != ir::size_of(type.elem)) usage.sizes_differ = true;
    meet(usage.elem);
    if (ir::is_atomic(access.op)) meet(usage.atomic_elem);
    const int alignment = alignment_of(source.memories[access.immediate], type);
    usage.alignment = std::min(usage.alignment, alignment);
    if (access.op == Op::store) usage.store_alignment = std::min(usage.store_alignment, alignment);
  }

  void choose_type(std::size_t number, const Usage& usage) {
    ir::Memory& memory = kernel.memories[number];
    const Elem accessed = usage.elem.value_or(memory.type.elem);
    Type type = {stored_as(memory.type.elem), has_vectors(target_) ? memory.type.width : 1};
    const bool is_array = typing_of(target_, memory.space) == Typing::one_type;
    if (is_array) {
      const bool keeps_atomics =
          usage.atomic_elem && (ir::is_integer(*usage.atomic_elem) || usage.atomic_elem == accessed);
      const Elem elem = usage.sizes_differ ? Elem::u32 : stored_as(keeps_atomics ? *usage.atomic_elem : accessed);
      type = {elem, usage.atomic_elem || !usage.elem ? 1 : width_for(elem, usage.alignment)};
    }
    std::int64_t bytes = memory.bytes();
    // No other unit sees a local array, so one that would need a word to be taken apart is simply made larger.
    if (memory.space == Space::local && !usage.sizes_differ && usage.store_alignment < word_bytes &&
        ir::size_of(stored_as(accessed)) > ir::size_of(accessed)) {
      is_widened_[number] = true;
      type = Elem::u32;
      bytes *= word_bytes / ir::size_of(accessed);
    }
    if (memory.space != Space::global) memory.count = std::max<std::int64_t>((bytes - 1) / ir::size_of(type) + 1, 1);
    memory.type = type;
    if (is_array) memory.alignment = std::max(memory.alignment, ir::size_of(type));
    if (memory.space == Space::constant) memory.data.resize(memory.bytes());
  }

  Value rewrite(Value old) override {
    if (!ir::is_access(source[old].op)) return copy(old);
    access_ = translated(old);
    const Type accessed = kernel.accessed_type(access_);
    const ir::Memory& memory = kernel.memories[access_.immediate];
    const bool is_array = typing_of(target_, memory.space) == Typing::one_type || is_widened_[access_.immediate];
    alignment_ = alignment_of(source.memories[access_.immediate], accessed);
    held_ = is_array ? memory.type : Type(stored_as(accessed.elem), width_for(stored_as(accessed.elem), alignment_));
    if (!is_array && has_vectors(target_)) held_.width = accessed.width;
    address_ = {this, access_.operands[0]};
    if (!has_type(target_, address_.type().elem) || ir::size_of(address_.type()) < 4) address_ = address_.to(Elem::i32);
    access_.operands[0] = address_.value;

    if (held_ == accessed) return append(access_);
    if (ir::is_atomic(access_.op)) return rewrite_atomic(accessed.elem);
    if (access_.op == Op::load) return rewrite_load(accessed).value;
    rewrite_store({this, access_.operands[2]});
    return none;
  }

  Value rewrite_atomic(Elem elem) {
    if (ir::size_of(elem) == ir::size_of(held_)) return emit_atomic_as(*this, access_, held_.elem);
    fail(ErrorKind::unsupported, kernel.where(location),
         "kernel \"{}\" has an atomic of 64 bits on memory that it also reaches in other sizes, which this device "
         "cannot do.\nGive \"{}\" a buffer or an array of its own.",
         kernel.settings.name, kernel.memories[access_.immediate].name);
  }

  /// Of a scalar of `elem` in memory.
  int bytes_of(Elem elem) const { return is_widened_[access_.immediate] ? word_bytes : ir::size_of(elem); }
  /// Whether the access covers scalars of the memory only in part.
  bool is_within_words(Elem elem) const { return std::max(alignment_, bytes_of(elem)) < ir::size_of(held_.elem); }

  /// The address, in scalars of the memory, of the one that holds a component.
  Term address_of(Elem elem, int component) const {
    const int larger = log2_of(bytes_of(elem)) - log2_of(ir::size_of(held_.elem));
    const Term own = address_ + component;
    return larger >= 0 ? own * (1 << larger) : own >> -larger;
  }
  Term shift_of(Elem elem, int component) const {
    return ((address_ + component).to(Elem::u32) & (word_bytes / bytes_of(elem) - 1)) * (8 * bytes_of(elem));
  }

  Term emit(Op op, Type type, Term address, Value value = none) {
    std::vector<Value> operands = {address.value, access_.operands[1]};
    if (value != none) operands.push_back(value);
    return {this, append(op, type, std::move(operands), access_.immediate)};
  }

  Term rewrite_load(Type type) {
    const int size = bytes_of(type.elem), held_size = ir::size_of(held_.elem);
    if (is_within_words(type.elem)) {
      Term word;
      return each_component(type.width, [&](int i) {
        if (i * size % alignment_ == 0) word = emit(Op::load, held_, address_of(type.elem, i));
        return from_bits(word >> shift_of(type.elem, i), type.elem);
      });
    }
    std::vector<Term> scalars;
    const Term first = address_of(type.elem, 0);
    while (std::ssize(scalars) * held_size < type.width * size) {
      const Term loaded = emit(Op::load, held_, first + scalars.size());
      for (int i = 0; i < held_.width; ++i) scalars.push_back(loaded.component(i));
    }
    return each_component(type.width, [&](int i) {
      const Term bits = scalars[i * size / held_size].bits();
      return from_bits(size > held_size ? join_words(bits, scalars[2 * i + 1]) : bits >> (i * size % held_size * 8),
                       type.elem);
    });
  }

  /// The bits of `count` components, the first lowest.
  Term pack(Term vector, int first, int count) const {
    const Elem word = ir::unsigned_of_size(ir::size_of(held_.elem));
    Term packed = to_bits(vector.component(first), word);
    for (int i = 1; i < count; ++i) {
      packed = packed | to_bits(vector.component(first + i), word) << (i * 8 * bytes_of(vector.type().elem));
    }
    return packed;
  }

  void rewrite_store(Term value) {
    const Type type = value.type();
    const int size = bytes_of(type.elem), held_size = ir::size_of(held_.elem);
    if (is_within_words(type.elem)) {
      for (int i = 0; i < type.width; i += alignment_ / size) store_within_word(value, i, alignment_ / size);
      return;
    }
    const auto scalar = [&](int position) {
      if (size > held_size) return (value.component(position / 2).bits() >> (position % 2 * 32)).to(Elem::u32);
      return pack(value, position * held_size / size, held_size / size).as(held_.elem);
    };
    const Term first = address_of(type.elem, 0);
    for (int done = 0; done * held_size < type.width * size; done += held_.width) {
      const Term stored = each_component(held_.width, [&](int i) { return scalar(done + i); });
      emit(Op::store, {}, first + done, stored.value);
    }
  }

  void store_within_word(Term vector, int first, int count) {
    const Elem elem = vector.type().elem;
    const Term address = address_of(elem, first), shift = shift_of(elem, first);
    const Term bits = pack(vector, first, count) << shift;
    const Term others = ~(bits.like((1 << 8 * alignment_) - 1) << shift);
    if (kernel.memories[access_.immediate].space == Space::local) {
      emit(Op::store, {}, address, ((emit(Op::load, held_, address) & others) | bits).value);
    } else {
      emit(Op::atomic_and, held_, address, (others | bits).value);
      emit(Op::atomic_or, held_, address, bits.value);
    }
  }

  const Target& target_;
  std::vector<bool> is_widened_;  ///< Whether each element has a word to itself.

  // The access that is being rewritten.
  Inst access_;
  Term address_;
  Type held_;  ///< What the new accesses move.
  int alignment_ = 1;
};

}  // namespace

int alignment_of(const ir::Memory& memory, Type accessed) {
  const int size = ir::size_of(accessed.elem), own = std::min(size << log2_of(accessed.width), 16);
  return memory.space == Space::global ? std::clamp(memory.alignment, size, own) : own;
}

Kernel retype_memories(const Kernel& kernel, const Target& target) {
  return checked(Retyper(kernel, target).run(), "retype_memories");
}

}  // namespace cubelet::passes::portable
