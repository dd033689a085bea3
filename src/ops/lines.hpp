// Working along the lines of tensors with the axes (outer…, along, inner), which `as_lines` gives.
#pragma once

#include "ops/strategies.hpp"

namespace cubelet::library {

/// Whether the units of a cube should lie along one line, rather than each take a line of its own.
bool suits_whole_cubes(const AnyBuffer& lines);
/// `plan.units`, or fewer if a line is too short for so many.
int units_along(const Call& call, const Plan& plan, std::int64_t length);
/// For `chunks` pieces of each line. A cube takes `items` lines, or without `by_cube` each unit does.
Grid grid_of_lines(const AnyBuffer& lines, bool by_cube, int units, std::int64_t chunks = 1, int items = 1);

/// The same lines cut into vectors, if they are contiguous and aligned to those.
std::optional<AnyBuffer> lines_of_vectors(const AnyBuffer& lines, int width);

/// In a kernel on such a grid: the line of this cube, or of this unit. A unit that has none returns.
class Line {
 public:
  Line(const AnyTensor& lines, bool by_cube);

  Element operator()(const AnyTensor& lines, const Index& i, SourceLine where = this_line()) const {
    return lines(outer, {i, inner}, where);
  }

  /// Calls `body(i, way)` for this unit's share of the positions. The `ways` are independent, for a unit's partial
  /// sums.
  void each(const Index& begin, const Index& end, int ways, const std::function<void(const Index&, int)>& body) const;

  /// Over the units of the line.
  template <class T>
  Var<T> sum(const Var<T>& mine) const {
    return !by_cube ? mine : is_one_plane() ? plane::sum(mine) : cube::sum(mine);
  }
  template <class T>
  Var<T> max(const Var<T>& mine) const {
    return !by_cube ? mine : is_one_plane() ? plane::max(mine) : cube::max(mine);
  }
  /// With `by_cube`: which of the grid's lines this is.
  static Index number() { return cube_pos_z() * cube_count_x() + cube_pos_x(); }
  static bool is_one_plane() { return cube_dim() == plane_dim(); }

  const bool by_cube;
  const int units;     ///< That work on the line.
  const Index member;  ///< Which of them this is.
  const Position outer;
  const Index inner, chunk;
};

/// The elements combined pairwise, which keeps rounding errors small.
template <class Value, class Combine>
Value combine_all(std::span<const Value> values, const Combine& combine) {
  if (values.size() == 1) return values[0];
  const Value first = combine_all(values.first(values.size() / 2), combine);
  return combine(first, combine_all(values.subspan(values.size() / 2), combine));
}

}  // namespace cubelet::library
