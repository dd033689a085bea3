// A cube scans its tile in registers, and then adds what the tiles before it hold.
//
// The board has the total of each tile, of each 32 tiles, of each 32 of those, and so on, where a plane has 32 units.
// The tiles before one are fewer than 32 entries of each level, which the digits of its number name. So the order of
// the arithmetic never depends on which cube is quicker, and no total waits for a chain of others.
#include <algorithm>

#include "ops/gpu/look_back.hpp"
#include "ops/gpu/wide_lines.hpp"
#include "ops/lines.hpp"

namespace cubelet::library {
namespace {

/// A line's part starts with its tickets. Then each word has 32 bits of an entry, and above them the mark.
template <class T>
class Totals {
 public:
  static std::int64_t words_for(std::int64_t tiles, int plane) { return 1 + (tiles + tiles / (plane - 1)) * words; }

  Totals(const Array<std::uint64_t>& board, const Index& each_line)
      : board_(board), first_(Line::number() * each_line) {}

  Index take_tile() const { return take_ticket(board_[first_]); }

  /// A whole plane calls this with the total of its cube's tile, and gets that of the tiles before it.
  Var<T> look_back(ScanRule rule, const Index& tile, const Index& tiles, Var<T> total) const {
    const Index lane = unit_pos_plane();
    Var<T> before = rule.identity<T>();
    Index position = tile, level = 0, entries = tiles;
    Bool ends_entry = true;
    if_ (lane == 0) post(tile, total);
    while_ (position > 0) {
      const Index digit = position % plane_dim();
      const Var<T> mine = await(level + position - digit + lane, lane < digit, rule.identity<T>());
      const Var<T> part = rule.multiplies ? plane::product(mine) : plane::sum(mine);
      before = rule(part, before);
      total = rule(part, total);
      ends_entry &= digit == plane_dim() - 1;
      level += entries;
      entries /= plane_dim();
      position /= plane_dim();
      if_ (ends_entry & (lane == 0)) post(level + position, total);
    }
    return before;
  }

 private:
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int words = sizeof(T) / 4;
  static constexpr std::uint64_t mark = std::uint64_t{1} << 32;

  U64& word(const Index& entry, int k) const { return board_[first_ + 1 + entry * words + k]; }

  void post(const Index& entry, const Var<T>& value) const {
    const U64 bits(reinterpret<Bits>(value));
    for (int k = 0; k < words; ++k) atomic::store(word(entry, k), (bits >> 32 * k & (mark - 1)) | mark);
  }

  /// A unit that wants none gets `value`.
  Var<T> await(const Index& entry, Bool wants, Var<T> value) const {
    while_ (plane::any(wants)) {
      if_ (wants) {
        U64 bits = 0, marks = mark;
        for (int k = 0; k < words; ++k) {
          const U64 posted = atomic::load(word(entry, k));
          bits |= (posted & (mark - 1)) << 32 * k;
          marks &= posted;
        }
        value = reinterpret<T>(Var<Bits>(bits));
        wants = marks == 0;
      }
    }
    return value;
  }

  Array<std::uint64_t> board_;
  Index first_;
};

/// A plane's vectors follow each other, and come after those of the planes before it. No more planes than a plane has
/// units.
template <class T>
void scan_tiles(const Source& x, Array<std::uint64_t> board, const Sink& out, Comptime<ScanRule> rule,
                Comptime<int> vectors, const Index& words_of_a_line) {
  const Line line(x, true);
  const Totals<T> totals(board, words_of_a_line);
  const int width = x.width(), planes = cube_dim() / plane_dim();
  const Index tile = totals.take_tile(), begin = tile * (cube_dim() * *vectors), lane = unit_pos_plane();
  const Index own = plane_pos() * (plane_dim() * *vectors) + lane, left = x.shape(-2) - begin - own;
  const auto at = [&](const AnyTensor& lines, int k) { return line(lines, begin + own + k * plane_dim()); };

  // What lies past the line's end changes only what comes after it.
  std::vector<Element> loaded;
  for (int k = 0; k < *vectors; ++k) {
    loaded.push_back(at(x, k).zeros());
    if_ (k * plane_dim() < left) loaded[k].set(at(x, k));
  }
  std::vector<Var<T>> scanned;
  Var<T> of_plane = rule->identity<T>();
  for (const Element& vector : loaded) {
    std::vector<Var<T>> running = {vector.component(0).as<T>()};
    for (int k = 1; k < width; ++k) running.push_back((*rule)(running.back(), vector.component(k).as<T>()));
    const Var<T> start = rule->before_in_plane(running.back(), of_plane);
    if (!rule->is_inclusive) scanned.push_back(start);
    for (int k = 0; k < width - (rule->is_inclusive ? 0 : 1); ++k) scanned.push_back((*rule)(start, running[k]));
  }

  const Array<T> starts = shared<T>(planes);
  if_ (lane == 0) starts[plane_pos()] = of_plane;
  sync_cube();
  if_ (plane_pos() == 0) {
    Var<T> of_tile = rule->identity<T>();
    const Var<T> within =
        rule->before_in_plane(only_if<T>(lane < planes, [&] { return starts[lane]; }, of_tile), of_tile);
    const Var<T> before = totals.look_back(*rule, tile, cube_count_y(), of_tile);
    if_ (lane < planes) starts[lane] = (*rule)(before, within);
  }
  sync_cube();
  const Var<T> start = starts[plane_pos()];
  for (int k = 0; k < *vectors; ++k) {
    const Element vector = at(out, k).zeros();
    for (int part = 0; part < width; ++part) vector.component(part).set((*rule)(start, scanned[k * width + part]));
    if_ (k * plane_dim() < left) at(out, k).set(vector);
  }
}

}  // namespace

bool scan_with_look_back(const Call& call, ScanRule rule, const AnyBuffer& x, const AnyBuffer& out) {
  constexpr std::int64_t longest_short_line = 8192;
  constexpr int most_vectors = 16;
  // `items` are the words that a unit holds.
  static const Strategies strategies(
      "scan with look-back", {{.units = 256, .items = 32}, {.units = 128, .items = 16}, {.units = 512, .items = 32}});
  if (!cubes_may_wait(call) || x.shape(-2) <= longest_short_line || !suits_whole_cubes(x)) return false;
  const bool is_alike = bytes_of(x.elem) == bytes_of(out.elem);
  const Buffers lines = (is_alike ? in_vectors(call, {x, out}) : std::nullopt).value_or(Buffers{x, out});
  const int plane = call.properties().plane_dim;
  with_widened(out.elem, [&]<class T>() {
    strategies.run(call, {x, out}, [&](const Call& on, const Plan& plan) {
      const int units = std::min(plan.units, plane * plane);
      const int vectors = std::min(plan.items * 4 / static_cast<int>(sizeof(T)) / lines[0].width(), most_vectors);
      const std::int64_t tiles = divide_up(lines[0].shape(-2), std::int64_t{units} * vectors);
      const std::int64_t words = Totals<T>::words_for(tiles, plane);
      const AnyBuffer board = on.empty(x.size() / x.shape(-2) * words, Elem::u64);
      on.zero(board);
      on.launch<scan_tiles<T>>(grid_of_lines(x, true, units, tiles), lines[0], Buffer<std::uint64_t>(board.raw),
                               lines[1], rule, vectors, words);
    });
  });
  return true;
}

}  // namespace cubelet::library
