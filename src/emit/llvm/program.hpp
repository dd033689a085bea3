// What the emitter is given: the versions of a kernel, and how they share its grid.
#pragma once

#include "emit/llvm/slow_path.hpp"
#include "passes/lanes/conditions.hpp"
#include "passes/lanes/find_trim.hpp"
#include "passes/lanes/make_rounds_units.hpp"
#include "passes/lanes/small_sizes.hpp"
#include "passes/tallies.hpp"

namespace cubelet::cpu {

/// How many units along x of fused cubes run at once. Zeros if they were not fused.
struct Spans {
  std::int64_t longest = 0;
  std::int64_t worthwhile = 0;  ///< A thread is given fewer only if there are too few to go round.
  bool overlaps = false;        ///< Whether one may end within a gang, which then moves back.
};

/// The code of one cube, cut into gangs.
struct Cut {
  ir::Kernel kernel;
  int lanes = 1;
  Spans spans = {};
  std::int64_t cubes = 1;  ///< If its lanes are cubes, how many along x it runs at once.
};

struct Program {
  Cut general;
  /// Without bounds checks, for the part of a row of cubes for which `holds` of `test` is true, if there is one.
  std::optional<Cut> interior = {};
  ir::Kernel test = {};
  ir::Value holds = ir::none;
  passes::Extent extent = passes::Extent::cube;  ///< Of one test.
  std::optional<passes::Strides> strides = {};   ///< If it has them, its units are the rounds of the grid's.
  std::optional<passes::Trim> trim = {};
  int axis = 0;                    ///< Of the launch, which the entry is given as x.
  std::int64_t cube_width = 1;     ///< As it is launched.
  std::int64_t item_width = 1;     ///< The entry counts x in so many units: a cube's, unless they were fused.
  std::int64_t fewest_groups = 0;  ///< Of cubes, in a grid that runs an interior whose lanes are cubes.
  std::vector<passes::Tally> tallies = {};
  std::vector<passes::SmallSize> small_sizes = {};
  passes::Conditions conditions = {};
  SlowPathObserver observer = {};

  const Cut& main() const { return interior ? *interior : general; }
  bool is_fused() const { return general.spans.longest > 0; }
};

}  // namespace cubelet::cpu
