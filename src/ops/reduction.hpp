// The skeleton of whatever combines the elements of lines: reductions, and products with a vector. A long line is cut
// into chunks, whose results are the lines of another stage. The order depends on the shapes and the plan alone.
#pragma once

#include "ops/lines.hpp"

namespace cubelet::library {

struct ReductionForm {
  bool by_cube;
  int items;      ///< A unit's partial results for a line, or without `by_cube` its lines.
  int lines = 1;  ///< With `by_cube`: of a cube.

  bool operator==(const ReductionForm&) const = default;
};

struct ReductionStage {
  ReductionForm form;
  Grid grid;
  std::int64_t chunk_length;

  std::int64_t chunks() const { return grid.cubes.y; }
};

const Strategies& reduction_strategies();
/// `lines` gives the shape and the strides.
ReductionStage plan_stage(const Call& call, const Plan& plan, const AnyBuffer& lines);

template <class T>
struct Partial {
  Var<T> value;
  Index position = {};
};

template <class T>
struct Reduction {
  Partial<T> identity;
  bool has_positions;
  std::function<Partial<T>(const Partial<T>&, const Partial<T>&)> combine;
  std::function<Partial<T>(const Position& outer, const Index& along, const Index& inner)> load;
  std::function<void(const Position& outer, const Index& chunk, const Index& inner, const Partial<T>&)> store;
  /// The same as `combine`, where all of the first comes before all of the second.
  std::function<Partial<T>(const Partial<T>&, const Partial<T>&)> append = combine;

  /// The body of a kernel. `out` has the axes (outer…, chunks, inner).
  void run(const AnyTensor& out, ReductionForm form, const Index& length, const Index& chunk_length) const {
    const int step = form.by_cube ? cube_dim() : 1;  // This tells the compiler that a chunk starts on a multiple of it.
    const Index begin = cube_pos_y() * (chunk_length / step) * step, end = begin + min(chunk_length, length - begin);
    form.by_cube ? along(out, form, begin, end) : across(out, form.items, begin, end);
  }

 private:
  /// Room for partial results, of which the positions may be left out.
  class Partials {
   public:
    Partials(bool is_shared, int count, bool has_positions) : has_positions_(has_positions) {
      values_ = is_shared ? shared<T>(count) : local<T>(count);
      if (has_positions) positions_ = is_shared ? shared<index_t>(count) : local<index_t>(count);
    }
    Partial<T> get(const Index& i) const { return {values_[i], has_positions_ ? positions_[i] : Index()}; }
    void set(const Index& i, const Partial<T>& partial) const {
      values_[i] = partial.value;
      if (has_positions_) positions_[i] = partial.position;
    }

   private:
    bool has_positions_;
    Array<T> values_;
    Array<index_t> positions_;
  };

  /// The cube is a whole number of planes. Its first unit gets the result.
  Partial<T> across_cube(Partial<T> mine) const {
    for (int mask = plane_dim() / 2; mask > 0; mask /= 2) {
      mine = combine(mine, {plane::shuffle_xor(mine.value, mask),
                            has_positions ? plane::shuffle_xor(mine.position, mask) : Index()});
    }
    const int planes = cube_dim() / plane_dim();
    if (planes == 1) return mine;
    const Partials of_planes(true, planes, has_positions);
    if_ (unit_pos_plane() == 0) of_planes.set(plane_pos(), mine);
    sync_cube();
    if_ (unit_pos() == 0) {
      for (const Index& other : range(1, planes)) mine = combine(mine, of_planes.get(other));
    }
    return mine;
  }

  /// A cube's lines are far apart, and the next cube's follow each, so that a CPU reads a few long runs of memory.
  void along(const AnyTensor& out, ReductionForm form, const Index& begin, const Index& end) const {
    const Line line(out, true);
    const auto inner = [&](int k) { return line.inner + k * cube_count_x(); };
    std::vector partials(form.lines, std::vector<Partial<T>>(form.items, identity));
    line.each(begin, end, form.items, [&](const Index& i, int way) {
      for (int k = 0; k < form.lines; ++k) {
        const Index existing = k == 0 ? line.inner : min(inner(k), out.shape(-1) - 1);
        partials[k][way] = append(partials[k][way], load(line.outer, i, existing));
      }
    });
    for (int k = 0; k < form.lines; ++k) {
      const Partial<T> total = across_cube(combine_all<Partial<T>>(partials[k], combine));
      if_ ((unit_pos() == 0) & (inner(k) < out.shape(-1))) store(line.outer, line.chunk, inner(k), total);
    }
  }

  /// A unit has several lines, so that a CPU reads long runs of memory, and it takes a few steps along each at a time.
  /// Where their order is free, those lie far apart, so that each run goes on in the next round.
  void across(const AnyTensor& out, int items, const Index& begin, const Index& end) const {
    const bool lie_apart = items > 1 && !has_positions;
    const int steps = lie_apart ? 4 : 8;
    const Position outer = out.unravel(cube_pos_z(), out.rank() - 2);
    const Index left = cube_pos_x() * (cube_dim() * items), lines = out.shape(-1) - left;
    const Partials partials(false, items, has_positions);
    const auto each_line = [&](const auto& body) {
      const auto visit = [&](const Index& item) { body(item, left + item * cube_dim() + unit_pos()); };
      if (items == 1) return visit(0);
      const Index whole = min(lines / cube_dim(), items);
      for (const Index& item : range(whole)) visit(item);
      if_ ((whole < items) & (whole * cube_dim() + unit_pos() < lines)) visit(whole);
    };
    const auto take = [&](const Index& first, int count, const Index& gap) {
      each_line([&](const Index& item, const Index& inner) {
        std::vector<Partial<T>> loaded;
        for (int step = 0; step < count; ++step) loaded.push_back(load(outer, first + step * gap, inner));
        partials.set(item, append(partials.get(item), combine_all<Partial<T>>(loaded, append)));
      });
    };

    if (items == 1) {
      if_ (unit_pos() >= lines) return_();
    }
    each_line([&](const Index& item, const Index& /*inner*/) { partials.set(item, identity); });
    const Index rounds = (end - begin) / steps, whole = begin + rounds * steps;
    if (lie_apart) {
      for (const Index& first : range(begin, begin + rounds)) take(first, steps, rounds);
    } else {
      for (const Index& first : range(begin, whole, steps)) take(first, steps, 1);
    }
    for (const Index& first : range(whole, end)) take(first, 1, 1);
    each_line([&](const Index& item, const Index& inner) { store(outer, cube_pos_y(), inner, partials.get(item)); });
  }
};

/// The greater or the lesser, or NaN if either is.
template <class T>
Var<T> extreme(bool is_greatest, const Var<T>& a, const Var<T>& b) {
  if constexpr (std::is_floating_point_v<T>) {
    return select((is_greatest ? b > a : b < a) | isnan(b), b, a);
  } else {
    return is_greatest ? max(a, b) : min(a, b);
  }
}

/// What no number lies beyond, downwards for the greatest.
template <class T>
constexpr T extreme_identity(bool is_greatest) {
  using Limits = std::numeric_limits<T>;
  if constexpr (Limits::has_infinity) return is_greatest ? -Limits::infinity() : Limits::infinity();
  return is_greatest ? Limits::lowest() : Limits::max();
}

}  // namespace cubelet::library
