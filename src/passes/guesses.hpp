// What a kernel's guards and clamps most likely do for the units that are far from the edges of the data.
//
// A wrong guess changes no result. It fails the interior's test, and so sends those units to the slower edge.
#pragma once

#include <set>

#include "passes/passes.hpp"

namespace cubelet::passes {

/// In a cube at least this wide, the units that run together share their y and z.
inline constexpr std::int64_t wide_cube = 16;

class Guesses {
 public:
  /// For a kernel that was optimised, and an extent other than the launch.
  Guesses(const Kernel& kernel, Extent extent, Guards guards);

  /// What a comparison gives.
  std::optional<bool> verdict(ir::Value test) const { return verdicts_[test]; }
  /// The operand that a `min` or a `max` lets through, or `none`.
  ir::Value winner(ir::Value clamp) const { return winners_[clamp]; }
  /// Whether a guard keeps the position below the size.
  bool is_below(ir::Value position, ir::Value size) const { return extents_.contains({position, size}); }
  /// Whether a guard keeps some position along x below a size.
  bool guards_x() const;
  /// Whether it is the same for the whole launch.
  bool is_fixed(ir::Value value) const { return origins_[value] == 0; }
  /// Whether a constant is where positions start, rather than a size.
  bool is_first_position(ir::Value edge) const;

 private:
  /// Whose condition is being guessed, if it is a branch's.
  struct Branch {
    ir::Value value = ir::none;
    bool skips = false;  ///< Its other side has little to do.
  };

  std::uint8_t origin_of(const ir::Inst& inst) const;
  bool meets_edge(ir::Value position, ir::Value edge) const;
  bool meet_on_diagonal(ir::Value a, ir::Value b) const;
  bool is_last_position(ir::Value edge) const;
  std::size_t choose_guards(ir::RegionId region);
  void guess(ir::Value condition, bool value, Branch branch, int depth = 0);
  void drop_guards_of_parts();
  void choose_position(const ir::Inst& choice);
  bool has_lone_border() const;
  bool is_far(ir::Value factor) const;
  void choose_winner(ir::Value clamp);
  void obey(const ir::Inst& test);
  void choose_taps(const ir::Inst& loop);

  const Kernel& kernel_;
  Extent extent_;
  Guards guards_;
  std::vector<std::uint8_t> origins_;
  std::vector<bool> follows_x_, is_formula_;
  std::vector<std::optional<bool>> verdicts_;
  std::vector<ir::Value> winners_;
  std::set<std::pair<ir::Value, ir::Value>> extents_;  ///< Positions, and the sizes that guards keep them below.
  std::set<ir::Value> loop_ends_;  ///< A counter that goes as far as an edge takes every position across it.
  std::set<std::pair<ir::Value, ir::Value>> upper_guards_;  ///< Branches, and their tests that gave an extent.
};

}  // namespace cubelet::passes
