// A radix sort, a byte at a time from the lowest. Each round counts the digits in each chunk, scans the counts, and
// moves each chunk's keys to their places, so no cube waits for another. In a short line, each key counts those before
// it.
#include <cubelet/ops/sort.hpp>

#include "ops/gpu/look_back.hpp"
#include "ops/lines.hpp"
#include "ops/scan.hpp"
#include "ops/select_keys.hpp"
#include "ops/sort_rounds.hpp"

namespace cubelet {
namespace library {
namespace {

/// Without `values`, a key's position is its value. Either result may be absent.
struct Mover {
  const Line& line;
  const Source& values;
  const Sink &out_keys, &out_values;

  void operator()(const Element& key, const Index& from, const Index& to) const {
    if (out_keys.exists()) line(out_keys, to).set(key);
    if (out_values.exists()) line(out_values, to).set(values.exists() ? line(values, from) : Element(from));
  }
};

template <class Bits>
void sort_by_counting(const Source& keys, const Source& values, const Sink& out_keys, const Sink& out_values,
                      Comptime<Order> order, Comptime<bool> by_cube) {
  const Line line(keys, *by_cube);
  line.each(0, keys.shape(-2), 1, [&](const Index& i, int /*way*/) {
    const Var<Bits> key = line(keys, i).as<Bits>(), rank = order->rank_of(key);
    Index before = 0;
    for (const Index& j : range(keys.shape(-2))) {
      const Var<Bits> other = order->rank_of(line(keys, j).as<Bits>());
      before += Index((other < rank) | ((other == rank) & (j < i)));
    }
    Mover{line, values, out_keys, out_values}(key, i, before);
  });
}

/// Along each line, `counts` has the chunks of digit 0, then those of digit 1, and so on.
template <class Bits>
void count_digits(const Source& keys, const Sink& counts, Comptime<Order> order, const U32& shift,
                  const Index& chunk_length) {
  const Line line(keys, true);
  const Array<int> found = shared<int>(digits);
  line.each(0, digits, 1, [&](const Index& digit, int /*way*/) { found[digit] = 0; });
  sync_cube();
  const Index begin = line.chunk * chunk_length;
  line.each(begin, begin + min(chunk_length, keys.shape(-2) - begin), 1, [&](const Index& i, int /*way*/) {
    atomic::add(found[digit_of(*order, line(keys, i).as<Bits>(), shift)], 1);
  });
  sync_cube();
  line.each(0, digits, 1, [&](const Index& digit, int /*way*/) {
    line(counts, digit * cube_count_y() + line.chunk).set(found[digit]);
  });
}

/// A cube is one plane, or one unit.
template <class Bits>
void move_by_digit(const Source& keys, const Source& values, const Source& places, const Sink& out_keys,
                   const Sink& out_values, Comptime<Order> order, const U32& shift, const Index& chunk_length) {
  const Line line(keys, true);
  const Array<int> next = shared<int>(digits);
  line.each(0, digits, 1, [&](const Index& digit, int /*way*/) {
    next[digit] = line(places, digit * cube_count_y() + line.chunk).as<int>();
  });
  sync_cube();
  const Index begin = line.chunk * chunk_length;
  line.each(begin, begin + min(chunk_length, keys.shape(-2) - begin), 1, [&](const Index& i, int /*way*/) {
    const Var<Bits> key = line(keys, i).as<Bits>();
    Mover{line, values, out_keys, out_values}(key, i, take_place(next, digit_of(*order, key, shift)));
  });
}

constexpr int tile_items = 8, tile_keys = digits * tile_items;

/// For a GPU, which is slow to write scattered keys. A cube has a unit for each digit. It sorts a tile of its chunk by
/// the digit in shared memory, so that neighbouring units then write neighbours.
template <class Bits>
void move_tiles_by_digit(const Source& keys, const Source& values, const Source& places, const Sink& out_keys,
                         const Sink& out_values, Comptime<Order> order, const U32& shift, const Index& chunk_length) {
  const Line line(keys, true);
  const int planes = digits / plane_dim();
  const Array<int> counts = shared<int>(std::int64_t{planes} * digits), distances = shared<int>(digits);
  const Array<int> origins = shared<int>(tile_keys), own_counts = counts.slice(plane_pos() * digits, counts.size());
  const Array<Bits> tile = shared<Bits>(tile_keys);
  const Index begin = line.chunk * chunk_length, length = min(chunk_length, keys.shape(-2) - begin), digit = unit_pos();
  I32 next = line(places, digit * cube_count_y() + line.chunk).as<int>();

  for (const Index& done : range(0, length, tile_keys).unroll(1)) {
    // A plane's keys follow each other, and come after those of the planes before it.
    const auto each_key = [&](const auto& body) {
      for (int item = 0; item < tile_items; ++item) {
        const Index i = (plane_pos() * tile_items + item) * plane_dim() + unit_pos_plane();
        if_ (i < length - done) body(item, i);
      }
    };
    std::vector<Var<Bits>> own(tile_items);
    std::vector<Index> ranks(tile_items);
    each_key([&](int item, const Index& i) { own[item] = line(keys, begin + done + i).as<Bits>(); });
    for (int plane = 0; plane < planes; ++plane) counts[plane * digits + digit] = 0;
    sync_cube();
    each_key([&](int item, const Index& /*i*/) {
      ranks[item] = take_place(own_counts, digit_of(*order, own[item], shift));
    });
    sync_cube();

    std::vector<I32> before = {I32(0)};
    for (int plane = 0; plane < planes; ++plane) before.push_back(before.back() + counts[plane * digits + digit]);
    const I32 start = cube::exclusive_sum(before.back());
    for (int plane = 0; plane < planes; ++plane) counts[plane * digits + digit] = start + before[plane];
    distances[digit] = next - start;
    next += before.back();
    sync_cube();

    each_key([&](int item, const Index& i) {
      const Index place = Index(own_counts[digit_of(*order, own[item], shift)]) + ranks[item];
      tile[place] = own[item];
      if (out_values.exists()) origins[place] = I32(i);
    });
    sync_cube();
    each_key([&](int /*item*/, const Index& i) {
      const Var<Bits> key = tile[i];
      const Index from = out_values.exists() ? Index(begin + done + Index(origins[i])) : i;
      Mover{line, values, out_keys, out_values}(key, from, Index(distances[digit_of(*order, key, shift)]) + i);
    });
  }
}

bool has_room_for_tiles(const Call& call, int key_bytes) {
  const DeviceProperties& device = call.properties();
  const std::int64_t bytes = (digits / device.plane_dim + 2) * digits * 4 + tile_keys * (key_bytes + 4);
  return !is_like_cpu(call) && device.plane_dim >= 16 && device.max_units_per_cube >= digits &&
         bytes <= device.max_shared_memory;
}

/// `lines` are the keys, the values, and the results for each.
template <class Bits>
void sort_lines(const Call& call, const Plan& plan, Order order, const Buffers& lines) {
  constexpr std::int64_t longest_short_line = 256;
  const AnyBuffer &keys = lines[0], &values = lines[1], &out_keys = lines[2], &out_values = lines[3];
  const std::int64_t length = keys.shape(-2);
  const int plane = call.properties().plane_dim;
  if (length <= longest_short_line) {
    const bool by_cube = suits_whole_cubes(keys);
    return call.launch<sort_by_counting<Bits>>(grid_of_lines(keys, by_cube, std::max(plane, 32)), keys, values,
                                               out_keys, out_values, order, by_cube);
  }

  const std::int64_t chunks_wanted = divide_up<std::int64_t>(enough_cubes(call) * plan.items, keys.size() / length);
  const std::int64_t chunk_length = round_up(divide_up(length, chunks_wanted), plan.depth);
  const std::int64_t chunks = divide_up(length, chunk_length);
  const AnyBuffer counts = call.empty_lines(keys, digits * chunks, Elem::i32);
  for_each_round(call, lines, [&](int round, const Buffers& now) {
    const unsigned shift = round * digit_bits;
    call.launch<count_digits<Bits>>(grid_of_lines(keys, true, plan.units, chunks), now[0], counts, order, shift,
                                    chunk_length);
    scan_lines(call, {}, counts, counts);
    const auto move = [&]<auto Kernel>(int units) {
      call.launch<Kernel>(grid_of_lines(keys, true, units, chunks), now[0], now[1], counts, now[2], now[3], order,
                          shift, chunk_length);
    };
    const bool takes_tiles = plan.units == digits && has_room_for_tiles(call, sizeof(Bits));
    takes_tiles ? move.template operator()<move_tiles_by_digit<Bits>>(digits)
                : move.template operator()<move_by_digit<Bits>>(is_like_cpu(call) ? 1 : plane);
  });
}

/// `lines` are as for `sort_lines`. The results' may be shorter, and then take the first elements.
void sort_or_select(const Call& call, Order order, Buffers lines) {
  // `depth` is the shortest chunk, and `items` says how many there are.
  static const Strategies strategies("sort", {{.depth = 65536}, {.units = 1, .depth = 16384}},
                                     {{.units = 256, .items = 2, .depth = 2048},
                                      {.units = 128, .items = 1, .depth = 4096},
                                      {.units = 256, .depth = 8192}});
  const Buffers results(lines.begin() + 2, lines.end());
  const std::int64_t count = results[results[0].exists() ? 0 : 1].shape(-2);
  select_keys(call, order, count, lines[0], lines[1]);
  const std::int64_t length = lines[0].shape(-2);
  for (int i = 0; i < 2 && count < length; ++i) lines[2 + i] = call.empty_lines(lines[0], length, results[i].elem);
  if (!sort_with_look_back(call, order, lines)) {
    strategies.run(call, lines, [&](const Call& on, const Plan& plan) {
      (bytes_of(order.elem) == 8 ? sort_lines<std::uint64_t> : sort_lines<std::uint32_t>)(on, plan, order, lines);
    });
  }
  for (int i = 0; i < 2 && count < length; ++i)
    copy_elements(call, sliced(lines[2 + i], lines[0].rank() - 2, 0, count), results[i]);
}

}  // namespace
}  // namespace library

std::pair<detail::RawBuffer, detail::RawBuffer> detail::sort_buffers(const SortJob& job, const Destination& keys,
                                                                     const Destination& values) {
  using namespace library;
  const Destination& first = keys.stream != nullptr ? keys : values;
  const Call call(job.name, first, job.carried == Carried::values ? Buffers{job.keys, job.values} : Buffers{job.keys});
  const Shape& shape = job.keys.shape();
  const int axis = call.axis_of(shape, job.options.axis);
  if (job.values.exists() && job.values.shape() != shape) {
    call.refuse("the keys have the shape {}, but the values {}.", shape, job.values.shape());
  }
  if (shape[axis] > INT32_MAX) call.refuse("a line has under 2^31 elements, but axis {} of {} has more.", axis, shape);
  const std::int64_t count = job.count.value_or(shape[axis]);
  if (count < 0 || count > shape[axis]) call.refuse("axis {} of the shape {} has no {} elements.", axis, shape, count);

  std::optional<Result> results[2];
  if (job.carried != Carried::positions || job.count) results[0].emplace(call, keys, with_size(shape, axis, count));
  if (job.carried != Carried::nothing) results[1].emplace(call, values, with_size(shape, axis, count));
  if (job.keys.size() > 0 && count > 0) {
    const AnyBuffer out_keys = results[0] ? results[0]->buffer : AnyBuffer();
    const AnyBuffer out_values = results[1] ? results[1]->buffer : AnyBuffer();
    const Buffers buffers = {as_bits(job.keys), as_bits(job.values), as_bits(out_keys),
                             job.carried == Carried::values ? as_bits(out_values) : out_values};
    sort_or_select(call, {job.keys.elem, job.options.descending}, as_lines(buffers, axis));
  }
  return {results[0] ? results[0]->finish() : RawBuffer(), results[1] ? results[1]->finish() : RawBuffer()};
}

}  // namespace cubelet
