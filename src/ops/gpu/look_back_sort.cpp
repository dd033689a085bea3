// A radix sort that counts the digits of all its rounds in one pass. Each round then reads and writes the keys once: a
// cube sorts a tile by the digit in shared memory, and learns from the board how many of each digit come before it.
#include <algorithm>

#include "ops/gpu/look_back.hpp"
#include "ops/gpu/wide_lines.hpp"
#include "ops/lines.hpp"
#include "ops/sort_rounds.hpp"

namespace cubelet::library {
namespace {

/// A line's part for one round has rows with a word for each digit: the line's counts, a row for the tickets, and then
/// one for each tile. A tile's word is 0, then one more than its count, and then the complement of the count up to its
/// end.
class Counts {
 public:
  static constexpr int other_rows = 2;

  /// The axes are the lines, the rounds, the rows and the digits.
  Counts(const Tensor<int>& board, const Index& round) : board_(board), line_(Line::number()), round_(round) {}

  I32& of_line(const Index& digit) const { return board_(line_, round_, 0, digit); }
  Index take_tile() const { return take_ticket(board_(line_, round_, 1, 0)); }
  void post(const Index& tile, const Index& digit, const I32& count) const {
    atomic::store(word(tile, digit), count + 1);
  }

  /// The count in the tiles before this one. Those post their own before they wait, and a few are read at a time.
  I32 look_back(const Index& tile, const Index& digit, const I32& count) const {
    constexpr int window = 4;
    I32 before = 0;
    Index unread = tile;
    while_ (unread > 0) {
      std::vector<I32> words;
      for (int k = 1; k <= window; ++k) words.push_back(atomic::load(word(max(unread - k, 0), digit)));
      Bool follows = true;
      for (const I32& found : words) {
        follows &= (found != 0) & (unread > 0);
        before += select(follows, select(found < 0, ~found, found - 1), 0);
        unread = select(follows, select(found < 0, 0, unread - 1), unread);
      }
    }
    atomic::store(word(tile, digit), ~(before + count));
    return before;
  }

 private:
  I32& word(const Index& tile, const Index& digit) const { return board_(line_, round_, other_rows + tile, digit); }

  Tensor<int> board_;
  Index line_, round_;
};

/// A cube has a unit for each digit, here and below.
template <class Bits>
void count_all_digits(const Source& keys, Tensor<int> board, Comptime<Order> order, const Index& chunk_length) {
  constexpr int ways = 4;
  const Line line(keys, true);
  const int rounds = bytes_of(order->elem);
  const Array<int> found = shared<int>(std::int64_t{rounds} * digits);
  const Index begin = line.chunk * chunk_length, length = min(chunk_length, keys.shape(-2) - begin), digit = unit_pos();
  for (int round = 0; round < rounds; ++round) found[round * digits + digit] = 0;
  sync_cube();
  const auto count = [&](const Index& first, int vectors) {
    std::vector<Element> loaded;
    for (int k = 0; k < vectors; ++k) loaded.push_back(line(keys, begin + first + k * digits).copy());
    for (const Element& vector : loaded) {
      for (int k = 0; k < keys.width(); ++k) {
        const Var<Bits> key = vector.component(k).as<Bits>();
        for (int round = 0; round < rounds; ++round)
          atomic::add(found[round * digits + digit_of(*order, key, U32(round * digit_bits))], 1);
      }
    }
  };
  const Index whole = length / (ways * digits) * (ways * digits);
  for (const Index& first : range(0, whole, ways * digits).unroll(1)) count(first + unit_pos(), ways);
  for (const Index& i : range(whole + unit_pos(), length, digits).unroll(1)) count(i, 1);
  sync_cube();
  for (int round = 0; round < rounds; ++round)
    atomic::add(Counts(board, round).of_line(digit), found[round * digits + digit]);
}

/// A cube's keys. Those of a plane follow each other, and come after those of the planes before it.
struct KeyTile {
  int items;
  Index length;

  /// Calls `body(item, i)` for each of a unit's positions. In a tile that is not whole it is a loop, and `item` is -1.
  void each(const std::function<void(int item, const Index& i)>& body, const std::function<void()>& first = {}) const {
    if_ (length == items * digits) {
      if (first) first();
      for (int item = 0; item < items; ++item) body(item, position(item));
    } else {
      for (const Index& item : range(items).unroll(1)) {
        if_ (position(item) < length) body(-1, position(item));
      }
    }
  }
  Index position(const Index& item) const { return (plane_pos() * items + item) * plane_dim() + unit_pos_plane(); }
};

/// Without `values`, a key's position is its value. Either result may be absent.
template <class Bits>
void sweep_digit(const Source& keys, const Source& values, Tensor<int> board, const Sink& out_keys,
                 const Sink& out_values, Comptime<Order> order, Comptime<int> items, const Index& round) {
  const Line line(keys, true);
  const Counts counts(board, round);
  const int planes = digits / plane_dim(), size = *items * digits;
  const Array<int> places = shared<int>(std::int64_t{planes} * digits), distances = shared<int>(digits);
  const Array<int> own_places = places.slice(plane_pos() * digits, places.size());
  const Array<Bits> sorted = shared<Bits>(size);
  std::function<Element(const Index&)> carried;
  if (values.exists()) {
    carried = values.shared_like(size);
  } else if (out_values.exists()) {
    carried = [positions = shared<int>(size)](const Index& i) { return Element(positions[i]); };
  }
  const Index digit = unit_pos();
  const auto digit_in = [&](const Var<Bits>& key) { return digit_of(*order, key, U32(round * digit_bits)); };
  for (int plane = 0; plane < planes; ++plane) places[plane * digits + digit] = 0;
  const I32 in_line = counts.of_line(digit);
  const Index number = counts.take_tile(), begin = number * size;
  const KeyTile tile{*items, min(keys.shape(-2) - begin, size)};

  std::vector<Var<Bits>> own(*items);
  const auto load = [&](const Index& i) { return line(keys, begin + i).template as<Bits>(); };
  const auto key_at = [&](int item, const Index& i) { return item < 0 ? load(i) : own[item]; };
  tile.each([&](int item, const Index& i) { atomic::add(own_places[digit_in(key_at(item, i))], 1); },
            [&] {
              for (int item = 0; item < *items; ++item) own[item] = load(tile.position(item));
            });
  sync_cube();

  std::vector<I32> before = {I32(0)};
  for (int plane = 0; plane < planes; ++plane) before.push_back(before.back() + places[plane * digits + digit]);
  const I32 in_tile = before.back();
  counts.post(number, digit, in_tile);
  const I64 starts = cube::exclusive_sum(I64(in_line) << 32 | I64(in_tile));
  const I32 start(starts & INT32_MAX);
  for (int plane = 0; plane < planes; ++plane) places[plane * digits + digit] = start + before[plane];
  sync_cube();

  std::vector<Element> own_values;
  tile.each(
      [&](int item, const Index& i) {
        const Var<Bits> key = key_at(item, i);
        const Index place = take_place(own_places, digit_in(key));
        sorted[place] = key;
        if (!carried) return;
        carried(place).set(!values.exists() ? Element(begin + i)
                           : item < 0       ? line(values, begin + i)
                                            : own_values[item]);
      },
      [&] {
        for (int item = 0; item < *items && values.exists(); ++item)
          own_values.push_back(line(values, begin + tile.position(item)).copy());
      });
  distances[digit] = I32(starts >> 32) + counts.look_back(number, digit, in_tile) - start;
  sync_cube();

  tile.each([&](int /*item*/, const Index& i) {
    const Var<Bits> key = sorted[i];
    const Index to = Index(distances[digit_in(key)]) + i;
    if (out_keys.exists()) line(out_keys, to).set(key);
    if (carried) line(out_values, to).set(carried(i));
  });
}

/// `plan.items` are the words that a unit holds.
template <class Bits>
void sort_in_sweeps(const Call& call, const Plan& plan, Order order, const Buffers& lines) {
  constexpr std::int64_t shortest_chunk = 4096;
  const DeviceProperties& device = call.properties();
  const std::int64_t length = lines[0].shape(-2), count = lines[0].size() / length;
  const int bytes = static_cast<int>(sizeof(Bits)) + (!lines[3].exists()  ? 0
                                                      : lines[1].exists() ? std::max(bytes_of(lines[1].elem), 4)
                                                                          : 4);
  const std::int64_t room = device.max_shared_memory / digits - std::int64_t{4} * (digits / device.plane_dim + 2);
  const int items = static_cast<int>(std::min<std::int64_t>(std::int64_t{4} * plan.items, room) / bytes);
  const std::int64_t tiles = divide_up(length, std::int64_t{items} * digits);
  const AnyBuffer zeros = call.empty({count, bytes_of(order.elem), Counts::other_rows + tiles, digits}, Elem::i32);
  const Buffer<int> board(zeros.raw);
  call.zero(zeros);

  const AnyBuffer wide = in_vectors(call, {lines[0]}).value_or(lines)[0];
  const std::int64_t chunks = divide_up<std::int64_t>(enough_cubes(call) / 2, count);
  const std::int64_t chunk_length = round_up(divide_up(wide.shape(-2), chunks), shortest_chunk);
  call.launch<count_all_digits<Bits>>(grid_of_lines(wide, true, digits, divide_up(wide.shape(-2), chunk_length)), wide,
                                      board, order, chunk_length);
  for_each_round(call, lines, [&](int round, const Buffers& now) {
    call.launch<sweep_digit<Bits>>(grid_of_lines(now[0], true, digits, tiles), now[0], now[1], board, now[2], now[3],
                                   order, items, round);
  });
}

}  // namespace

bool sort_with_look_back(const Call& call, Order order, const Buffers& lines) {
  constexpr std::int64_t shortest = 4096;
  static const Strategies strategies("sort with look-back", {{.items = 32}, {.items = 16}, {.items = 48}});
  if (!cubes_may_wait(call) || lines[0].shape(-2) < shortest) return false;
  strategies.run(call, lines, [&](const Call& on, const Plan& plan) {
    (bytes_of(order.elem) == 8 ? sort_in_sweeps<std::uint64_t> : sort_in_sweeps<std::uint32_t>)(on, plan, order, lines);
  });
  return true;
}

}  // namespace cubelet::library
