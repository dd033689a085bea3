// Stockham's algorithm, whose passes each read one array in order and write another.
//
// After passes whose radices multiply to `span`, point `k` of transform `m` lies at `m * span + k`. While the span is
// short, that scatters the lanes of a CPU. So there the first passes keep it at `k * pitch + m`, with the lanes along
// `m`. One transposition then turns the line, and the lanes lie along `k`.
#pragma once

#include "ops/butterfly.hpp"
#include "ops/fourier_tables.hpp"
#include "ops/layout.hpp"

namespace cubelet::library {

struct Turn {
  int units;
  int early;  ///< The passes before the line is turned, or 0 if it never is.

  /// The numbers in each of the four arrays that a line of that length goes through.
  std::int64_t room_for(std::int64_t length) const;
};

/// For a CPU: the one that leaves the fewest lanes idle.
Turn plan_turn(std::int64_t length, int most_units);

template <class T>
struct Stockham {
  using Point = Complex<Var<T>>;
  using Read = std::function<Point(const Index&)>;
  /// Takes the first position, and the distance to each next.
  using Write = std::function<void(const Index&, std::int64_t, const Points<T>&)>;

  const Source& twiddles;
  std::int64_t length;
  bool by_cube;   ///< Or else each unit has a line of its own.
  int early = 0;  ///< As in `Turn`.

  static Point look_up(const Source& table, const Index& i) {
    return {table({}, {0, i}).as<T>(), table({}, {1, i}).as<T>()};
  }

  /// Calls `body` with each unit's share of so many positions.
  void each(std::int64_t count, const std::function<void(const Index&)>& body) const {
    const int units = by_cube ? cube_dim() : 1;
    const Index member = by_cube ? unit_pos() : Index(0);
    const std::int64_t whole = count / units * units;
    for (const Index& first : range(0, whole, units).unroll(1)) body(first + member);
    if (whole == count) return;
    if_ (member < count - whole) body(whole + member);
  }

  void run(const Read& read, const Write& write) const {
    const std::vector<int> radices = *radices_of(length);
    const int last = static_cast<int>(radices.size()) - 1;
    const std::int64_t room = Turn{cube_dim(), early}.room_for(length);
    Parts from, to;  // They take turns.
    if (last > 0) to = allocate(room);
    if (last > 1 || early > 0) from = allocate(room);
    const Read fetch = [&](const Index& i) { return Point{from[0][i], from[1][i]}; };
    const Write keep = [&](const Index& first, std::int64_t distance, const Points<T>& points) {
      keep_part(to[0], &Point::re, first, distance, points);
      keep_part(to[1], &Point::im, first, distance, points);
    };
    const auto hand_over = [&] {
      if (by_cube) sync_cube();
      std::swap(from, to);
    };
    // A CPU does not foresee several short runs within a page, so such a line is copied in and out in order.
    const std::size_t bytes = length * 2 * sizeof(T);
    const bool is_copied = early > 0 && bytes > 512 && bytes <= 8192;
    if (is_copied) {
      each(length, [&](const Index& i) { keep(i, 1, {read(i)}); });
      hand_over();
    }
    std::int64_t span = 1;
    for (int number = 0; number <= last; span *= radices[number++]) {
      if (number > 0 && number == early) {
        turn(span, from, to);
        hand_over();
      }
      pass(radices[number], span, number < early, number == 0 && !is_copied ? read : fetch,
           number == last && !is_copied ? write : keep);
      if (number < last || is_copied) hand_over();
    }
    if (is_copied) each(length, [&](const Index& i) { write(i, 1, {fetch(i)}); });
  }

 private:
  using Parts = std::array<Array<T>, 2>;  ///< The real and the imaginary ones.

  Parts allocate(std::int64_t count) const {
    const auto one = [&] { return by_cube ? shared<T>(count) : local<T>(count); };
    return {one(), one()};
  }
  std::int64_t pitch(std::int64_t span) const { return round_up(length / span, cube_dim()); }

  /// Neighbours go as one vector.
  void keep_part(const Array<T>& array, Var<T> Point::* part, const Index& first, std::int64_t distance,
                 const Points<T>& points) const {
    const int radix = static_cast<int>(points.size());
    if (distance > 1 || !by_cube || radix % 2 != 0) {
      for (int r = 0; r < radix; ++r) array[first + r * distance] = points[r].*part;
      return;
    }
    Var<Vec<T>> all = splat(Var<T>(), radix);
    for (int r = 0; r < radix; ++r) all[r] = points[r].*part;
    array.vectorized(radix)[first / radix] = all;
  }

  /// Joins each `radix` transforms of `span` points.
  void pass(int radix, std::int64_t span, bool is_early, const Read& read, const Write& write) const {
    const std::int64_t count = length / radix, rest = count / span;
    const auto join = [&](const Index& first, std::int64_t distance, const Index& k) {
      Points<T> points = {read(first)};
      for (int r = 1; r < radix; ++r) {
        const Point point = read(first + r * distance);
        points.push_back(span == 1 ? point : point * look_up(twiddles, k + (r * span - 1)));
      }
      return butterfly(points);
    };
    if (early == 0) {
      return each(count,
                  [&](const Index& j) { write(j / span * (span * radix) + j % span, span, join(j, count, j % span)); });
    }
    for (const Index& outer : range(is_early ? span : rest).unroll(1)) {
      each(is_early ? rest : span, [&](const Index& inner) {
        if (!is_early) return write(outer * (span * radix) + inner, span, join(outer * span + inner, count, inner));
        const std::int64_t next_pitch = pitch(span * radix);
        write(outer * next_pitch + inner, span * next_pitch, join(outer * pitch(span) + inner, rest, outer));
      });
    }
  }

  /// Each unit takes four neighbours at once. The last of them may be padding.
  void turn(std::int64_t span, const Parts& from, const Parts& to) const {
    for (const Index& four : range(divide_up(length / span, 4)).unroll(1)) {
      each(span, [&](const Index& k) {
        for (int part = 0; part < 2; ++part) {
          const Var<Vec<T>> points = from[part].vectorized(4)[k * (pitch(span) / 4) + four];
          for (int i = 0; i < 4; ++i) to[part][(four * 4 + i) * span + k] = points[i];
        }
      });
    }
  }
};

}  // namespace cubelet::library
