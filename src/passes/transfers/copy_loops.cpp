// Copies as loops of the unit that starts them, 16 bytes at a time.
//
//   tile_load map, tile, y, x    =>    for row { for chunk {
//                                      if (inside) tile[chunk] = map[..] else each element or 0 } }
#include <cmath>

#include "passes/transfers/transfers.hpp"

namespace cubelet::passes {
namespace {

using namespace ir;
using detail::TileKind;

constexpr Type chunk_type = {Elem::u32, 4};

class CopyLoops {
 public:
  CopyLoops(Builder& out, const Inst& copy, std::uint32_t array, Value address, bool by_chunks)
      : out_(out),
        copy_(copy),
        buffer_(field(copy, 0)),
        array_(array),
        address_(address),
        by_chunks_(by_chunks),
        loads_(copy.op == Op::tile_load || copy.op == Op::bulk_load || copy.op == Op::chunk_load),
        elem_(out.kernel.memories[buffer_].type.elem),
        size_(size_of(elem_)),
        format_(out.kernel.memories[buffer_].map.value_or(detail::TileFormat())),
        last_(format_.rank - 1) {}

  void emit_bulk() {
    const Value start = copy_.operands[copy_.operands.size() - 2], bytes = copy_.operands.back();
    const auto by = [&](int step, const auto& move) {
      out_.for_range(number(0), bytes, number(step), [&](Value byte) {
        const Value in_array = add(address_, byte);
        move(in_array, with(Op::div, add(start, byte), size_));
      });
    };
    const auto by_elements = [&] {
      by(size_, [&](Value byte, Value element) { move_element(byte, element, out_.boolean(true)); });
    };
    if (out_.kernel.memories[buffer_].alignment < 16) return by_elements();
    const Value all_bits = out_.apply(Op::bit_or, out_.apply(Op::bit_or, start, bytes), address_);
    out_.if_else(
        with(Op::eq, with(Op::bit_and, all_bits, 15), 0),
        [&] { by(16, [&](Value byte, Value element) { move_chunk(byte, element); }); }, by_elements);
  }

  void emit_chunk() {
    const Value element = with(Op::div, copy_.operands[1], size_), bytes = copy_.operands[2];
    const auto in_part = [&] {
      const Value zero = number(0), end = number(16 / size_), one = number(1);
      const Value i =
          out_.open({.op = Op::for_, .type = out_.kernel.index(), .operands = {zero, end, one}, .immediate = 1});
      out_.inside(out_.kernel[i].regions[0], [&] {
        const Value byte = with(Op::mul, i, size_), in_array = add(address_, byte), in_buffer = add(element, i);
        move_element(in_array, in_buffer, out_.apply(Op::lt, byte, bytes));
      });
    };
    out_.if_else(with(Op::eq, bytes, 16), [&] { move_chunk(address_, element); }, in_part);
  }

  void emit_tile() {
    std::vector<Value> pixel;  // Where im2col's filter is.
    for (int axis = 0; axis < last_ && format_.kind != TileKind::tiled; ++axis) {
      pixel.push_back(out_.variable(coordinate(axis)));
    }
    count_to(format_.size() / format_.box[last_], [&](Value row) {
      Value is_inside = out_.boolean(true), first = number(0);
      for (int axis = 0; axis < last_; ++axis) {
        const Value at = pixel.empty() ? tiled_position(row, axis) : shifted(out_.get(pixel[axis]), axis);
        is_inside = both(is_inside, is_on_axis(at, axis));
        first = add(first, out_.apply(Op::mul, at, extent(Op::stride, axis)));
      }
      emit_row(row, is_inside, first);
      if (!pixel.empty()) advance(pixel, last_ - 1);
    });
  }

 private:
  Value number(std::int64_t value) { return out_.integer(out_.kernel.index(), value); }
  Value with(Op op, Value value, std::int64_t other) { return out_.apply_integer(op, value, other); }
  Value add(Value first, Value second) { return out_.apply(Op::add, first, second); }
  Value both(Value first, Value second) { return out_.apply(Op::bit_and, first, second); }
  Value extent(Op op, int axis) { return out_.append(op, out_.kernel.index(), {}, std::uint64_t{buffer_} * 8 + axis); }
  Value coordinate(int axis) const { return copy_.operands[first_coordinate(copy_.op) + axis]; }
  Value is_on_axis(Value at, int axis) {
    const Value is_natural = out_.apply(Op::le, number(0), at);
    return both(is_natural, out_.apply(Op::lt, at, extent(Op::shape, axis)));
  }
  template <class Body>
  void count_to(std::int64_t end, Body body) {
    const Value zero = number(0), stop = number(end);
    out_.for_range(zero, stop, number(1), body);
  }

  Value tiled_position(Value row, int axis) {
    std::int64_t inner_rows = 1;
    for (int inner = axis + 1; inner < last_; ++inner) inner_rows *= format_.side(inner);
    const Value own = with(Op::rem, with(Op::div, row, inner_rows), format_.side(axis));
    return add(coordinate(axis), with(Op::mul, own, format_.steps[axis]));
  }

  Value shifted(Value at, int axis) {
    const bool has_offset = loads_ && format_.is_spatial(axis);
    return has_offset ? add(at, copy_.operands[copy_.operands.size() - (last_ - axis)]) : at;
  }

  void advance(const std::vector<Value>& pixel, int axis) {
    const Value next = with(Op::add, out_.get(pixel[axis]), format_.steps[axis]);
    out_.set(pixel[axis], next);
    if (axis == 0) return;
    out_.if_then(out_.apply(Op::le, with(Op::add, extent(Op::shape, axis), format_.upper[axis]), next), [&] {
      out_.set(pixel[axis], number(format_.lower[axis]));
      advance(pixel, format_.is_spatial(axis - 1) ? axis - 1 : 0);
    });
  }

  void emit_row(Value row, Value row_is_inside, Value first) {
    const int per_chunk = 16 / size_, chunks = format_.box[last_] / per_chunk;
    const auto each_chunk = [&](const auto& move) {
      count_to(chunks, [&](Value chunk) {
        const Value plain = with(Op::mul, add(with(Op::mul, row, chunks), chunk), 16);
        const Value line = with(Op::bit_and, with(Op::shift_right, plain, 3), format_.span() - 16);
        const Value byte = add(address_, out_.apply(Op::bit_xor, plain, line));
        move(byte, add(coordinate(last_), with(Op::mul, chunk, per_chunk)));
      });
    };
    const auto whole = [&] { each_chunk([&](Value byte, Value column) { move_chunk(byte, add(first, column)); }); };
    const auto in_part = [&] {
      each_chunk([&](Value byte, Value column) {
        count_to(per_chunk, [&](Value i) {
          const Value at = add(column, i), is_inside = both(row_is_inside, is_on_axis(at, last_));
          const Value element = add(first, at);
          move_element(add(byte, with(Op::mul, i, size_)), element, is_inside);
        });
      });
    };
    if (copy_.op > Op::tile_store) return in_part();
    const Value starts_inside = both(row_is_inside, is_on_axis(coordinate(last_), last_));
    const Value end = with(Op::add, coordinate(last_), format_.box[last_] - 1);
    out_.if_else(both(starts_inside, is_on_axis(end, last_)), whole, in_part);
  }

  void move_chunk(Value byte, Value element) {
    if (by_chunks_ && loads_) {
      const Value from = with(Op::mul, element, size_);
      out_.append(Op::chunk_load, {}, {byte, from, number(16)}, pack_fields(buffer_, array_));
      return;
    }
    const Value in_array = with(Op::shift_right, byte, 2);
    const Value in_buffer = with(Op::shift_right, with(Op::mul, element, size_), 2);
    if (loads_) return out_.store(array_, in_array, out_.load(buffer_, chunk_type, in_buffer));
    out_.store(buffer_, in_buffer, out_.load(array_, chunk_type, in_array));
  }

  void move_element(Value byte, Value element, Value is_inside) {
    const Value in_array = with(Op::div, byte, size_);
    const Elem bits = unsigned_of_size(size_);
    if (loads_) {
      const bool fills_nan = copy_.op == Op::tile_load && format_.fill == Fill::nan;
      const Value loaded = out_.append(Op::load, bits, {element, is_inside}, buffer_);
      const Value filling = out_.constant(bits, fills_nan ? from_double(elem_, NAN) : 0);
      out_.store(array_, in_array, fills_nan ? out_.apply(Op::select, is_inside, loaded, filling) : loaded);
    } else if (copy_.op == Op::tile_store || copy_.op == Op::bulk_store) {
      out_.append(Op::store, {}, {element, is_inside, out_.load(array_, bits, in_array)}, buffer_);
    } else if (size_ >= 4) {
      out_.append(atomic_of(copy_.op), elem_, {element, is_inside, out_.load(array_, elem_, in_array)}, buffer_);
    } else {
      out_.if_then(is_inside, [&] { combine_half(element, out_.load(array_, elem_, in_array)); });
    }
  }

  /// No atomic has 16 bits, so this exchanges the word that holds the element.
  void combine_half(Value element, Value given) {
    const Value word = with(Op::shift_right, element, 1), always = out_.boolean(true);
    const Value shift = out_.convert(with(Op::mul, with(Op::bit_and, element, 1), 16), Elem::u32);
    const Value seen = out_.variable(out_.append(Op::atomic_load, Elem::u32, {word, always}, buffer_));
    out_.loop([&] {
      const Value expected = out_.get(seen),
                  old = out_.convert(out_.apply(Op::shift_right, expected, shift), Elem::u16);
      const Value combined = out_.apply(combiner_of(atomic_of(copy_.op)), out_.bitcast(old, elem_), given);
      const Value change = out_.convert(out_.apply(Op::bit_xor, old, out_.bitcast(combined, Elem::u16)), Elem::u32);
      const Value desired = out_.apply(Op::bit_xor, expected, out_.apply(Op::shift_left, change, shift));
      const Value found =
          out_.append(Op::atomic_compare_exchange, Elem::u32, {word, always, expected, desired}, buffer_);
      out_.break_if(out_.apply(Op::eq, found, expected));
      out_.set(seen, found);
    });
  }

  Builder& out_;
  const Inst& copy_;
  std::uint32_t buffer_, array_;
  Value address_;
  bool by_chunks_, loads_;
  Elem elem_;
  int size_;
  detail::TileFormat format_;
  int last_;
};

}  // namespace

void emit_copy_loops(Builder& out, const Inst& copy, std::uint32_t array, Value address, bool by_chunks) {
  CopyLoops loops(out, copy, array, address, by_chunks);
  if (is_tile_copy(copy.op)) return loops.emit_tile();
  copy.op == Op::chunk_load ? loops.emit_chunk() : loops.emit_bulk();
}

}  // namespace cubelet::passes
