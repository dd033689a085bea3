#include "ops/lines.hpp"

#include <bit>

namespace cubelet::library {

bool suits_whole_cubes(const AnyBuffer& lines) {
  constexpr std::int64_t shortest = 24, fewest_side_by_side = 16;
  return lines.shape(-2) >= shortest && (lines.stride(-2) <= lines.stride(-1) || lines.shape(-1) < fewest_side_by_side);
}

int units_along(const Call& call, const Plan& plan, std::int64_t length) {
  const auto needed = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(divide_up(length, plan.items)));
  return static_cast<int>(
      std::min<std::int64_t>(plan.units, std::max<std::int64_t>(needed, call.properties().plane_dim)));
}

Grid grid_of_lines(const AnyBuffer& lines, bool by_cube, int units, std::int64_t chunks, int items) {
  const std::int64_t outer = product_of(part_of(lines.shape(), 0, -2)), inner = lines.shape(-1);
  if (by_cube) return {.cubes = {divide_up(inner, items), chunks, outer}, .units = units};
  return {.cubes = {divide_up(inner, std::int64_t{units} * items), chunks, outer}, .units = units};
}

std::optional<AnyBuffer> lines_of_vectors(const AnyBuffer& lines, int width) {
  const AnyBuffer rows = transposed(lines);
  bool fits = rows.stride(-1) == 1 && rows.shape(-1) % width == 0;
  for (int axis = 0; axis + 1 < rows.rank(); ++axis)
    fits = fits && (rows.shape(axis) == 1 || rows.stride(axis) % width == 0);
  return fits ? std::optional(transposed(rows.vectorized(width))) : std::nullopt;
}

Line::Line(const AnyTensor& lines, bool whole_cube)
    : by_cube(whole_cube),
      units(by_cube ? cube_dim() : 1),
      member(by_cube ? unit_pos() : Index(0)),
      outer(lines.unravel(cube_pos_z(), lines.rank() - 2)),
      inner(by_cube ? cube_pos_x() : absolute_pos_x()),
      chunk(cube_pos_y()) {
  if (by_cube) return;
  if_ (inner >= lines.shape(-1)) return_();
}

void Line::each(const Index& begin, const Index& end, int ways,
                const std::function<void(const Index&, int)>& body) const {
  const int step = units * ways;
  // Each way has a stretch of its own, since a CPU fetches several runs of memory sooner than one.
  const Index stretch = (end - begin) / step * units, whole = begin + stretch * ways;
  for (const Index& first : range(begin, begin + stretch, units)) {
    for (int way = 0; way < ways; ++way) body(first + way * stretch + member, way);
  }
  if (step == 1) return;
  for (const Index& first : range(whole, end, units)) {
    if_ (member < end - first) body(first + member, 0);  // The sum may wrap past the end.
  }
}

}  // namespace cubelet::library
