// Starts the barriers, and writes out the operations that the target lacks. A copy is then complete when it has been
// started, and a barrier is one word that atomics add to.
//
//   tile_load map, tile, barrier    =>    loops; fence; if (atomic_add(word, -bytes) ended the phase) start the next
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "passes/transfers/transfers.hpp"
#include "support/fail.hpp"

namespace cubelet::passes {
namespace {

using namespace ir;

// A word is a sum: the bytes that are expected, which may be negative, the missing arrivals, a bit that those two can
// borrow from, and the phase's parity on top.
struct WordFormat {
  Elem elem;
  Bits one_arrival, spare, parity_bit;
};
constexpr WordFormat long_word = {Elem::u64, Bits{1} << 22, Bits{1} << 44, Bits{1} << 63};
constexpr WordFormat short_word = {Elem::u32, Bits{1} << 19, Bits{1} << 30, Bits{1} << 31};
/// What leaves room in a short word for `max_barrier_count` bytes.
constexpr int most_short_arrivals = 2046;

/// Whether a unit writes to a buffer that the engine reaches too. If not, a `fence_async` is `#1`: for shared memory
/// alone, which does not wait for the whole device.
bool writes_what_is_copied(const Kernel& kernel) {
  return contains(kernel, [&](const Inst& copy) {
    if (!is_tile_copy(copy.op) && copy.op != Op::bulk_load && copy.op != Op::bulk_store) return false;
    return contains(kernel, [&](const Inst& access) {
      if (!is_access(access.op) || access.op == Op::load) return false;
      return kernel.memories[access.immediate].window_on != none ||
             kernel.may_overlap(access.immediate, field(copy, 0));
    });
  });
}

class TransferLowering final : public Rewriter {
 public:
  TransferLowering(const Kernel& from, TransferSupport support) : Rewriter(from), support_(support) {
    for (Memory& memory : kernel.memories) {
      if (memory.map) memory.alignment = 16;
    }
  }

 private:
  Value number(std::int64_t value) { return integer(source.index(), value); }
  bool is_clustered() const { return source.settings.cluster_dim.product() > 1; }

  void sync_all() {
    if (is_clustered()) kernel.messages.push_back({MessageKind::assertion, {"deadlock"}});
    append(Op::sync_cube, {}, {}, is_clustered() ? kernel.messages.size() : 0);
  }

  /// Another cube's shared memory exists only while that cube runs, and a store reads its own until it is complete.
  void rewrite_body(RegionId old) override {
    if (old != Kernel::body) return visit_region(old);
    const std::vector<std::uint32_t> used = memories_used(source, old);
    const bool is_reached = is_clustered() && std::ranges::any_of(source.memories, [](const Memory& memory) {
                              return memory.window_on != none;
                            });
    if (start_barriers(used) || is_reached) sync_all();
    visit_region(old);
    if (!support_.engine) return;
    if (contains(source, [](const Inst& inst) { return is_tile_store(inst.op) || inst.op == Op::bulk_store; })) {
      append(Op::commit_stores, {});
      append(Op::wait_stores, {});
    }
    if (is_reached) sync_all();
  }

  bool start_barriers(std::vector<std::uint32_t> memories) {
    std::erase_if(memories, [&](std::uint32_t memory) { return source.memories[memory].arrivals == 0; });
    if (memories.empty()) return false;
    Value any_axis = number(0);
    for (int axis = 0; axis < 3; ++axis) {
      any_axis = apply(Op::bit_or, any_axis, append(Op::unit_pos, source.index(), {}, axis));
    }
    if_then(apply_integer(Op::eq, any_axis, 0), [&] {
      for (const std::uint32_t memory : memories) {
        const Value zero = number(0), count = number(source.memories[memory].count);
        for_range(zero, count, number(1), [&](Value barrier) {
          if (!support_.engine) return start_word(memory, barrier);
          append(Op::barrier_init, {}, {barrier}, memory);
        });
      }
      if (support_.engine) append(Op::fence_async, {}, {}, 1);
    });
    return true;
  }

  const WordFormat& format() const { return support_.short_words ? short_word : long_word; }
  Value word_address(Value barrier) {
    return support_.short_words ? apply_integer(Op::add, apply_integer(Op::mul, barrier, 2), 1) : barrier;
  }

  void start_word(std::uint32_t memory, Value barrier) {
    const Memory& barriers = source.memories[memory];
    if (support_.short_words && barriers.arrivals > most_short_arrivals) {
      fail(ErrorKind::limit, source.where(barriers.location),
           "a barrier of kernel \"{}\" takes {} arrivals, but with this device's atomics it can count only {}.",
           source.settings.name, barriers.arrivals, most_short_arrivals);
    }
    const Value address = word_address(barrier);
    store(memory, address, constant(format().elem, format().spare + barriers.arrivals * format().one_arrival));
  }

  void count(Op op, std::uint32_t barriers, Value position, Value bytes) {
    const std::uint32_t origin = kernel.memories[barriers].window_on;
    if (op == Op::barrier_complete || !support_.engine)
      append(Op::fence, {}, {}, is_clustered() && support_.engine ? 1 : 0);
    if (support_.engine) {
      append(op, {}, {position, bytes}, barriers);
      return;
    }
    const WordFormat& word = format();
    Value change = convert(bytes, word.elem);
    if (op == Op::barrier_complete) change = apply(Op::neg, change);
    if (op == Op::barrier_arrive) change = apply(Op::sub, change, constant(word.elem, word.one_arrival));
    const auto add = [&](Value guard, Value value) {
      return append(Op::atomic_add, word.elem, {word_address(position), guard, value}, barriers);
    };
    const Value after = apply(Op::add, add(boolean(true), change), change);
    const Value ends = apply_integer(Op::eq, apply(Op::bit_and, after, constant(word.elem, word.spare - 1)), 0);
    const int arrivals = kernel.memories[origin == none ? barriers : origin].arrivals;
    if_then(ends, [&] {
      append(Op::fence, {});
      const Value always = boolean(true);
      add(always, constant(word.elem, word.parity_bit + arrivals * word.one_arrival));
    });
  }

  std::uint32_t window_on(std::uint32_t origin) {
    const auto found = std::ranges::find(kernel.memories, origin, &Memory::window_on);
    if (found != kernel.memories.end()) return static_cast<std::uint32_t>(found - kernel.memories.begin());
    return add_memory({.space = Space::shared, .type = kernel.memories[origin].type, .window_on = origin});
  }

  void load_by_loops(const Inst& load) {
    const std::uint32_t array = field(load, 1), barriers = field(load, 2);
    const Memory& tensor = source.memories[field(load, 0)];
    const bool is_tile = load.op == Op::tile_load;
    const Value bytes = is_tile ? number(tensor.map->size() * size_of(tensor.type)) : load.operands[3];
    if (!is_tile || kernel.constant(load.operands[2]) == 0) {
      emit_copy_loops(*this, load, array, load.operands[0], support_.chunks);
      if (support_.chunks) append(Op::wait_chunks, {});
      if_then(apply_integer(Op::ne, bytes, 0), [&] { count(Op::barrier_complete, barriers, load.operands[1], bytes); });
      return;
    }
    const Value zero = number(0), cubes = number(source.settings.cluster_dim.product());
    for_range(zero, cubes, number(1), [&](Value cube) {
      const Value bit = apply_integer(Op::bit_and, apply(Op::shift_right, load.operands[2], cube), 1);
      if_then(apply_integer(Op::ne, bit, 0), [&] {
        const auto there = [&](Value here, std::int64_t each) {
          return apply(Op::add, here, apply_integer(Op::mul, cube, each));
        };
        emit_copy_loops(*this, load, window_on(array), there(load.operands[0], source.memories[array].bytes()), false);
        count(Op::barrier_complete, window_on(barriers), there(load.operands[1], source.memories[barriers].count),
              bytes);
      });
    });
  }

  void copy_by_loops(const Inst& copy) {
    if (copy.op == Op::tile_load || copy.op == Op::bulk_load) return load_by_loops(copy);
    emit_copy_loops(*this, copy, field(copy, 1), copy.operands[0], false);
  }

  /// The engine moves whole, aligned chunks.
  void lower_bulk(const Inst& copy) {
    if (!support_.engine || kernel.memories[field(copy, 0)].alignment < 16) return copy_by_loops(copy);
    const Value bytes = copy.operands.back(), in_buffer = copy.operands[copy.operands.size() - 2];
    const Value all_bits = apply(Op::bit_or, apply(Op::bit_or, copy.operands[0], in_buffer), bytes);
    if_else(
        apply_integer(Op::eq, apply_integer(Op::bit_and, all_bits, 15), 0),
        [&] { if_then(apply_integer(Op::ne, bytes, 0), [&] { append(copy); }); }, [&] { copy_by_loops(copy); });
  }

  /// The engine's stores write whole chunks of 16 bytes, even the one in which a row ends.
  void keep_tile_copy(const Inst& copy) {
    if (!is_tile_store(copy.op)) {
      append(copy);
      return;
    }
    const Memory& tensor = source.memories[field(copy, 0)];
    const int last = tensor.map->rank - 1;
    const Value row = append(Op::shape, source.index(), {}, std::uint64_t{field(copy, 0)} * 8 + last);
    const Value ends_on_chunk = apply_integer(Op::eq, apply_integer(Op::rem, row, 16 / size_of(tensor.type)), 0);
    const Value start = copy.operands[first_coordinate(copy.op) + last];
    const Value ends_within_row = apply(Op::le, start, apply_integer(Op::sub, row, tensor.map->box[last]));
    if_else(
        apply(Op::bit_or, ends_on_chunk, ends_within_row), [&] { append(copy); },
        [&] {
          copy_by_loops(copy);
          walk(kernel, region, [&](Value value) {  // This is rare, and should stay short.
            if (kernel[value].op == Op::for_) kernel[value].immediate = 1;
          });
        });
  }

  Value rewrite(Value old) override {
    const Op op = source[old].op;
    if (op == Op::fence_async && support_.engine) return append(op, {}, {}, writes_what_is_copied(source) ? 0 : 1);
    if (op >= Op::fence_async && op <= Op::wait_stores) return support_.engine ? copy(old) : none;
    if (op == Op::wait_chunks) return support_.chunks ? copy(old) : none;
    if (!is_transfer(op) || op == Op::barrier_wait || (op == Op::chunk_load && support_.chunks)) return copy(old);
    if (op == Op::barrier_arrive && support_.engine) return copy(old);
    const Inst inst = translated(old);
    if (is_barrier_operation(op)) {
      count(op, field(inst, 0), inst.operands[0], inst.operands[1]);
    } else if (op == Op::chunk_load) {
      copy_by_loops(inst);
    } else if (!is_tile_copy(op)) {
      lower_bulk(inst);
    } else if (support_.copies(source.memories[field(inst, 0)].map->kind)) {
      keep_tile_copy(inst);
    } else {
      copy_by_loops(inst);
    }
    return none;
  }

  TransferSupport support_;
};

}  // namespace

Value emit_has_passed(Builder& out, const Inst& wait) {
  const Value word = out.load(field(wait, 0), Elem::u64, wait.operands[0]);
  const Value parity = out.convert(out.apply_integer(Op::shift_right, word, 63), out.kernel.index());
  return out.apply(Op::ne, parity, wait.operands[1]);
}

Kernel lower_transfers(const Kernel& kernel, TransferSupport support) {
  if (!uses_transfers(kernel)) return kernel;
  const Kernel prepared = support.engine ? remove_returns(kernel) : kernel;
  return clean_up(checked(TransferLowering(prepared, support).run(), "lower_transfers"));
}

}  // namespace cubelet::passes
