// A long line is cut into chunks. One kernel sums each, and the next scans each from the sum of those before it. A CPU
// does both in one kernel, while the chunk is in its cache. Either way, no cube waits for another.
#include "ops/scan.hpp"

#include <cubelet/ops/reduce.hpp>

#include "ops/gpu/look_back.hpp"
#include "ops/gpu/wide_lines.hpp"
#include "ops/lines.hpp"
#include "ops/processor.hpp"

namespace cubelet {
namespace library {
namespace {

template <class T>
struct Scanner {
  ScanRule rule;
  const Line& line;

  Var<T> identity() const { return rule.identity<T>(); }
  Var<T> operator()(const Var<T>& a, const Var<T>& b) const { return rule(a, b); }

  Var<T> over_cube(const Var<T>& mine) const { return rule.multiplies ? cube::product(mine) : line.sum(mine); }

  Var<T> total(const AnyTensor& x, const Index& begin, const Index& end, int ways) const {
    std::vector<Var<T>> parts(ways, identity());
    line.each(begin, end, ways, [&](const Index& i, int way) {
      const Element vector = line(x, i).copy();
      for (int k = 0; k < x.width(); ++k) parts[way] = (*this)(parts[way], vector.component(k).template as<T>());
    });
    return over_cube(combine_all<Var<T>>(parts, *this));
  }

  /// Gives what the units before this one have, and adds what all have to `carry`.
  Var<T> before(const Var<T>& mine, Var<T>& carry) const {
    const Var<T> start = carry;
    if (!line.by_cube) {
      carry = (*this)(start, mine);
      return start;
    }
    if (!Line::is_one_plane()) {
      carry = (*this)(start, over_cube(mine));
      return (*this)(start, rule.multiplies ? cube::exclusive_product(mine) : cube::exclusive_sum(mine));
    }
    return rule.before_in_plane(mine, carry);
  }

  /// The same with this unit's too, in a cube that is one plane.
  Var<T> up_to(const Var<T>& mine, Var<T>& carry) const {
    const Var<T> start = carry, ours = rule.multiplies ? plane::inclusive_product(mine) : plane::inclusive_sum(mine);
    carry = (*this)(start, plane::broadcast(ours, plane_dim() - 1));
    return (*this)(start, ours);
  }
};

template <class T>
void sum_chunks(const Source& x, const Sink& totals, Comptime<ScanRule> rule, const Index& chunk_length) {
  const Line line(x, true);
  const Index begin = line.chunk * chunk_length;
  const Var<T> total = Scanner<T>{*rule, line}.total(x, begin, begin + min(chunk_length, x.shape(-2) - begin), 4);
  if_ (unit_pos() == 0) line(totals, line.chunk).set(total);
}

/// Each unit takes `items` neighbours at a time. `beside` is called with the start of each whole block of them.
template <class T>
void scan_part(const Scanner<T>& scanner, const Source& x, const Sink& out, int items, const Index& begin,
               const Index& end, Var<T> carry, const std::function<void(const Index&)>& beside = {}) {
  const Line& line = scanner.line;
  const int width = x.width();
  const auto scan_block = [&](const Index& first, bool is_whole) {
    const Index own = first + line.member * items;
    const auto exists = [&](int k) { return is_whole ? Bool(true) : own + k < end; };
    std::vector<Var<T>> running = {scanner.identity()};
    for (int k = 0; k < items; ++k) {
      const Element vector = line(x, own + k).zeros();
      if_ (exists(k)) vector.set(line(x, own + k));
      for (int part = 0; part < width; ++part) {
        const Var<T> next = select(exists(k), vector.component(part).as<T>(), scanner.identity());
        running.push_back(running.size() == 1 ? next : scanner(running.back(), next));
      }
    }
    if (running.size() == 2 && scanner.rule.is_inclusive && line.by_cube && Line::is_one_plane()) {
      const Var<T> result = scanner.up_to(running.back(), carry);
      if_ (exists(0)) line(out, own).set(result);
      return;
    }
    const Var<T> start = scanner.before(running.back(), carry);
    for (int k = 0; k < items; ++k) {
      const Element vector = line(out, own + k).zeros();
      for (int part = 0; part < width; ++part) {
        const int taken = k * width + part + (scanner.rule.is_inclusive ? 1 : 0);
        vector.component(part).set(taken == 0 ? start : scanner(start, running[taken]));
      }
      if_ (exists(k)) line(out, own + k).set(vector);
    }
  };
  const int step = line.units * items;
  const Index whole = begin + (end - begin) / step * step;
  for (const Index& first : range(begin, whole, step)) {
    if (beside) beside(first);
    scan_block(first, true);
  }
  if_ (whole < end) scan_block(whole, false);
}

template <class T>
void scan_chunks(const Source& x, const Source& totals, const Sink& out, Comptime<ScanRule> rule,
                 Comptime<bool> by_cube, Comptime<int> items, const Index& chunk_length) {
  const Line line(x, *by_cube);
  const Scanner<T> scanner{*rule, line};
  const Index begin = line.chunk * chunk_length;
  scan_part(scanner, x, out, *items, begin, begin + min(chunk_length, x.shape(-2) - begin),
            totals.exists() ? scanner.total(totals, 0, line.chunk, 1) : scanner.identity());
}

/// A cube is one plane, and takes the next free chunk until none is left. It posts each one's total. If one that it
/// needs has not been posted yet, it works that out as well, to the same bits. It sums one chunk while it scans the
/// last but one that it took, so that reads from memory overlap writes, and the total is posted well before anyone
/// needs it.
///
/// For each line, `board` has the number of chunks taken, and then two words for each word of a total: its halves, each
/// marked as posted by the bit above it. All start as 0.
template <class T>
void scan_in_one_pass(const Source& x, Array<std::uint32_t> board, const Sink& out, Comptime<ScanRule> rule,
                      const Index& chunk_length, const Index& chunks) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  constexpr int words = sizeof(T) / 2;
  constexpr std::uint32_t posted = 1 << 16;
  const Line line(x, true);
  const Scanner<T> scanner{*rule, line};
  const Index own = Line::number() * (1 + chunks * words);
  const auto by_first = [&](const auto& get) {
    return plane::broadcast(only_if<std::uint32_t>(unit_pos() == 0, get), 0);
  };
  const auto take = [&] { return Index(by_first([&] { return atomic::add(board[own], 1); })); };
  const auto total_of = [&](const Index& chunk) {
    return scanner.total(x, chunk * chunk_length, (chunk + 1) * chunk_length, 1);
  };

  Var<T> carry = scanner.identity();
  Index carried = 0, chunk = -1, next = -1;
  while_ (chunk < chunks) {
    const Index taken = take();
    const Bool needs_total = taken < chunks - 1;  // The last, which alone may be short, needs none.
    for (const Index& earlier : range(carried, chunk)) {
      Var<Bits> bits = 0;
      Bool is_posted = true;
      for (int k = 0; k < words; ++k) {
        const U32 word = by_first([&] { return atomic::load(board[own + 1 + earlier * words + k]); });
        bits |= Var<Bits>(word & 0xffff) << 16 * k;
        is_posted &= word >= posted;
      }
      carry = scanner(carry, only_if<T>(!is_posted, [&] { return total_of(earlier); }, reinterpret<T>(bits)));
    }
    Var<T> total = scanner.identity();
    if_ (chunk >= 0) {
      carried = chunk;
      const Index begin = chunk * chunk_length, ahead = select(needs_total, taken - chunk, 0) * chunk_length;
      scan_part(scanner, x, out, 1, begin, begin + min(chunk_length, x.shape(-2) - begin), carry,
                [&](const Index& first) { total = scanner(total, line(x, first + ahead + line.member).as<T>()); });
      total = scanner.over_cube(total);
    } else {
      if_ (needs_total) total = total_of(taken);
    }
    if_ (needs_total & (unit_pos() == 0)) {
      for (int k = 0; k < words; ++k)
        atomic::store(board[own + 1 + taken * words + k], U32(reinterpret<Bits>(total) >> 16 * k & 0xffff) | posted);
    }
    chunk = next;
    next = taken;
  }
}

/// `plan.depth` is the KiB of a chunk that is scanned in one pass, or 0 for two passes.
template <class T>
void launch_scan(const Call& call, const Plan& plan, ScanRule rule, const AnyBuffer& x, const AnyBuffer& out) {
  const std::int64_t shortest_chunk = 16384 / x.raw.layout.width, most_chunks = 4096;
  const bool by_cube = suits_whole_cubes(x);
  const std::int64_t length = x.shape(-2), lines = x.size() / length;
  const int units = by_cube ? units_along(call, plan, length) : plan.units;
  const auto grid = [&](std::int64_t chunks) { return grid_of_lines(x, by_cube, units, chunks); };
  if (!by_cube || length <= shortest_chunk || lines >= enough_cubes(call) / 4)
    return call.launch<scan_chunks<T>>(grid(1), x, AnyBuffer(), out, rule, by_cube, by_cube ? plan.items : 1, length);

  // In place, a chunk that another cube is scanning cannot be summed again.
  if (plan.depth > 0 && x.raw.address() != out.raw.address()) {
    const std::int64_t chunk_length = round_up(divide_up(length, 4 * most_chunks), plan.depth * 1024 / sizeof(T));
    const std::int64_t chunks = divide_up(length, chunk_length);
    const AnyBuffer board = call.empty(lines * (1 + chunks * static_cast<int>(sizeof(T) / 2)), Elem::u32);
    call.zero(board);
    return call.launch<scan_in_one_pass<T>>(grid(std::min<std::int64_t>(chunks, processor_of(call).threads)), x,
                                            Buffer<std::uint32_t>(board.raw), out, rule, chunk_length, chunks);
  }
  const std::int64_t chunk_length = round_up(divide_up(length, most_chunks), shortest_chunk);
  const std::int64_t chunks = divide_up(length, chunk_length);
  const AnyBuffer totals = call.empty_lines(x, chunks, elem_of<T>());
  call.launch<sum_chunks<T>>(grid(chunks), x, totals, rule, chunk_length);
  call.launch<scan_chunks<T>>(grid(chunks), x, totals, out, rule, true, plan.items, chunk_length);
}

}  // namespace

void scan_lines(const Call& call, ScanRule rule, const AnyBuffer& x, const AnyBuffer& out) {
  static const Strategies strategies(
      "scan", {{.depth = 64}, {.depth = 16}, {}},
      {{.units = 256, .items = 4}, {.units = 128, .items = 8}, {.units = 512, .items = 2}});
  if (scan_with_look_back(call, rule, x, out)) return;
  with_widened(out.elem, [&]<class T>() {
    strategies.run(call, {x, out}, [&](const Call& on, Plan plan) {
      const bool suits_vectors =
          x.shape(-2) >= shortest_wide_line && bytes_of(x.elem) == bytes_of(out.elem) && plan.depth == 0;
      const Buffers lines = (suits_vectors ? in_vectors(on, {x, out}) : std::nullopt).value_or(Buffers{x, out});
      plan.items = static_cast<int>(divide_up(plan.items, lines[0].raw.layout.width));
      launch_scan<T>(on, plan, rule, lines[0], lines[1]);
    });
  });
}

}  // namespace library

detail::RawBuffer detail::scan_buffer(Combiner combiner, bool is_inclusive, const AnyBuffer& x, int axis,
                                      const Destination& to) {
  using namespace library;
  constexpr const char* names[2][2] = {{"exclusive_sum", "inclusive_sum"}, {"exclusive_product", "inclusive_product"}};
  const ScanRule rule{combiner == Combiner::product, is_inclusive};
  const Call call(names[rule.multiplies][is_inclusive], to, {x});
  const int along = call.axis_of(x.shape(), axis);
  const Result result(call, to, x.shape(), Result::may_replace_input);
  if (x.size() == 0) return result.finish();
  const Buffers lines = as_lines({x, result.buffer}, along);
  scan_lines(call, rule, lines[0], lines[1]);
  return result.finish();
}

}  // namespace cubelet
