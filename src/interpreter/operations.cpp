// What each operation other than control flow does to a plane's active units.
#include <cstring>

#include "interpreter/plane.hpp"
#include "ir/transfer.hpp"
#include "support/fail.hpp"

namespace cubelet::interpreter {
namespace {

using ir::Bits;
using ir::Op;
using ir::Value;

template <class Word>
Bits read_word(const std::byte* address) {
  Word word;
  std::memcpy(&word, address, sizeof word);
  return word;
}

Bits read_scalar(const std::byte* address, Elem elem) {
  switch (ir::size_of(elem)) {
    case 1:
      return elem == Elem::boolean ? *address != std::byte{0} : read_word<std::uint8_t>(address);
    case 2:
      return read_word<std::uint16_t>(address);
    case 4:
      return read_word<std::uint32_t>(address);
    default:
      return read_word<std::uint64_t>(address);
  }
}

/// What a write leaves where `old` was. Only a compare-exchange has a `second` value.
Bits written(Op op, Elem elem, Bits old, Bits first, Bits second) {
  if (op == Op::store || op == Op::atomic_store || op == Op::atomic_exchange) return first;
  if (op == Op::atomic_compare_exchange) return old == first ? second : old;
  return Combiner{ir::combiner_of(op), elem}(old, first);
}

}  // namespace

void Plane::execute(Value value) {
  const ir::Inst& inst = kernel_[value];
  if (ir::info(inst.op).fold != nullptr) return map(value);
  if (ir::is_access(inst.op)) return access(value);
  if (ir::InfoLayout::reads_info(inst.op)) return fill(value, launch_.read_info(inst));
  if (ir::info(inst.op).rule == ir::Rule::shuffle) return shuffle(value);
  if (ir::info(inst.op).rule == ir::Rule::transfer) return transfer(value);
  switch (inst.op) {
    case Op::constant:
      return fill(value, inst.immediate);
    case Op::unit_pos:
    case Op::cube_pos:
    case Op::cube_count:
    case Op::absolute_pos:
      return for_each_lane(active_, [&, to = lanes(value)](int lane) {
        to[lane] = ir::from_integer(inst.type.elem, launch_.position(inst, first_unit_ + lane));
      });
    case Op::var:
    case Op::get:
      return copy(value, inst.operands[0]);
    case Op::set:
      return copy(inst.operands[0], inst.operands[1]);
    case Op::splat:
    case Op::compose:
      for (int i = 0; i < inst.type.width; ++i)
        copy_component(value, i, inst.operands[inst.op == Op::splat ? 0 : i], 0);
      return;
    case Op::extract:
      return copy_component(value, 0, inst.operands[0], static_cast<int>(inst.immediate));
    case Op::wait_chunks:
    case Op::commit_stores:
    case Op::wait_stores:
      return transfer(value);
    case Op::fence:
    case Op::fence_async:
    case Op::sync_plane:
      return;
    case Op::plane_reduce:
    case Op::plane_inclusive:
    case Op::plane_exclusive:
      return combine(value);
    case Op::plane_elect:
      fill(value, 0);
      lanes(value)[std::countr_zero(active_)] = 1;
      return;
    case Op::plane_ballot:
      return fill(value, where_true(inst.operands[0]));
    case Op::report:
      return report(value, active_);
    default:
      fail_internal("the interpreter cannot run {}", ir::info(inst.op).name);
  }
}

void Plane::fill(Value to, Bits bits) {
  for (int i = 0; i < kernel_.type_of(to).width; ++i) {
    for_each_lane(active_, [&, result = lanes(to, i)](int lane) { result[lane] = bits; });
  }
}

void Plane::copy(Value to, Value from) {
  for (int i = 0; i < kernel_.type_of(to).width; ++i) copy_component(to, i, from, i);
}

void Plane::copy_component(Value to, int to_component, Value from, int from_component) {
  const std::span<Bits> result = lanes(to, to_component), source = lanes(from, from_component);
  for_each_lane(active_, [&](int lane) { result[lane] = source[lane]; });
  if (observer_ != nullptr) observer_->move(*this, to, to_component, from, from_component);
}

void Plane::map(Value value) {
  const ir::Inst& inst = kernel_[value];
  const ir::Fold fold = ir::info(inst.op).fold;
  const Elem to = inst.type.elem, from = kernel_.type_of(inst.operands[0]).elem;
  // An operation ignores the operands that it does not have.
  const auto operand = [&](std::size_t i) { return inst.operands[i < inst.operands.size() ? i : 0]; };
  for (int i = 0; i < inst.type.width; ++i) {
    const auto result = lanes(value, i), a = lanes(operand(0), i), b = lanes(operand(1), i), c = lanes(operand(2), i);
    for_each_lane(active_, [&](int lane) { result[lane] = fold(to, from, a[lane], b[lane], c[lane]); });
  }
  const bool checks = inst.op == Op::in_range && inst.immediate != ir::silent;
  if (checks && kernel_.settings.mode == Mode::validate) report(value, active_ & ~where_true(value));
}

void Plane::access(Value value) {
  const ir::Inst& inst = kernel_[value];
  const ir::Type type = kernel_.accessed_type(inst);
  const Elem address_elem = kernel_.type_of(inst.operands[0]).elem;
  const int size = ir::size_of(type.elem);
  const std::span<const Bits> address = lanes(inst.operands[0]);
  const bool gives = !inst.type.is_void(), writes = inst.operands.size() > 2;
  std::byte* const base = launch_.base_of(inst.immediate, local_.data());
  const std::size_t per_lane = kernel_.memories[inst.immediate].space == ir::Space::local ? launch_.local_bytes : 0;
  if (gives) fill(value, 0);
  for_each_lane(where_true(inst.operands[1]), [&](int lane) {
    for (int i = 0; i < type.width; ++i) {
      const std::int64_t offset = (ir::to_integer(address_elem, address[lane]) + i) * size;
      std::byte* const scalar = base + lane * per_lane + offset;
      const Bits old = read_scalar(scalar, type.elem);
      if (gives) lanes(value, i)[lane] = old;
      Bits bits = writes ? written(inst.op, type.elem, old, lanes(inst.operands[2], i)[lane],
                                   lanes(inst.operands.back(), i)[lane])
                         : old;
      if (observer_ != nullptr) {
        Touch touch{value, lane, i, scalar, offset, size, old, bits};
        observer_->touch(*this, touch);
        bits = touch.after;
      }
      if (writes) std::memcpy(scalar, &bits, size);
    }
  });
}

void Plane::combine(Value value) {
  const ir::Inst& inst = kernel_[value];
  const Combiner combiner{static_cast<Op>(inst.immediate), inst.type.elem};
  for (int i = 0; i < inst.type.width; ++i) {
    const std::span<Bits> given = lanes(inst.operands[0], i), result = lanes(value, i);
    Lanes combined;
    if (inst.op == Op::plane_reduce) {
      combined.fill(combiner.reduce(given, active_));
    } else {
      combined =
          inst.op == Op::plane_inclusive ? combiner.inclusive(given, active_) : combiner.exclusive(given, active_);
    }
    for_each_lane(active_, [&](int lane) { result[lane] = combined[lane]; });
  }
}

void Plane::shuffle(Value value) {
  const ir::Inst& inst = kernel_[value];
  const std::span<const Bits> argument = lanes(inst.operands[1]);
  for_each_lane(active_, [&](int lane) {
    const int source = shuffle_source(inst.op, lane, ir::to_integer(Elem::i32, argument[lane]), launch_.plane_dim);
    const bool is_active = (active_ & lane_bit(source)) != 0;
    for (int i = 0; i < inst.type.width; ++i) {
      lanes(value, i)[lane] = is_active ? lanes(inst.operands[0], i)[source] : ir::all_ones(inst.type.elem);
    }
  });
}

void Plane::transfer(Value value) {
  const ir::Inst& inst = kernel_[value];
  for_each_lane(active_, [&](int lane) {
    Transfers::Copy copy{&inst, cube_, {}};
    copy.operands.reserve(inst.operands.size());
    for (const Value operand : inst.operands) {
      copy.operands.push_back(ir::to_integer(kernel_.index(), lanes(operand)[lane]));
    }
    if (observer_ != nullptr) observer_->issue(*this, lane, value, copy);
    launch_.transfers.issue(std::move(copy), first_unit_ + lane);
  });
}

const Transfers::Counter& Plane::awaited(int lane) {
  const ir::Inst& wait = kernel_[stopped_at_];
  const std::int64_t position = ir::to_integer(kernel_.index(), lanes(wait.operands[0])[lane]);
  return launch_.transfers.counter(cube_, ir::field(wait, 0), position);
}

bool Plane::has_passed() {
  const std::span<const Bits> parity = lanes(kernel_[stopped_at_].operands[1]);
  bool all = true;
  for_each_lane(active_, [&](int lane) { all = all && awaited(lane).has_passed(parity[lane]); });
  return all;
}

/// Reports the operands of a `report` or an `in_range`, as the types that its message has.
void Plane::report(Value value, Mask units) {
  const ir::Inst& inst = kernel_[value];
  for_each_lane(units, [&](int lane) {
    const std::vector<Elem>& types = kernel_.messages[inst.immediate].arguments;
    arguments_.clear();
    for (std::size_t i = 0; i < types.size(); ++i) {
      const Value operand = inst.operands[i];
      arguments_.push_back(
          ir::info(Op::convert).fold(types[i], kernel_.type_of(operand).elem, lanes(operand)[lane], 0, 0));
    }
    if (observer_ != nullptr) return observer_->report(*this, lane, value, arguments_);
    launch_.report(static_cast<std::uint32_t>(inst.immediate), arguments_);
  });
}

Mask Plane::where_true(Value condition) {
  Mask holds = 0;
  for_each_lane(active_, [&, values = lanes(condition)](int lane) { holds |= values[lane] << lane; });
  return holds;
}

}  // namespace cubelet::interpreter
