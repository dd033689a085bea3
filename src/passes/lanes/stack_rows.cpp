// A cube that is one row high has no rows to take in step. Every fourth can do the work of the next three too.
//
//   f(cube_pos y)    =>    row = cube_pos y + unit_pos y
//                          if (cube_pos y % 4 == 0 && row < cube_count y) f(row)
#include "ir/rewriter.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/lanes/premise.hpp"
#include "passes/ranges.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr std::int64_t rows = 4;

class Stacker final : public ir::Rewriter {
 public:
  explicit Stacker(const Kernel& from) : Rewriter(from) { kernel.settings.cube_dim.y = rows; }

 private:
  Value on_y(Op op) { return append(op, source.index(), {}, 1); }

  void rewrite_body(ir::RegionId old) override {
    const Value first = on_y(Op::cube_pos);
    if_then(apply_integer(Op::eq, apply_integer(Op::bit_and, first, rows - 1), 0), [&] {
      row_ = natural(Op::add, first, on_y(Op::unit_pos));
      // A second `row < n`, which the kernel may have, would be taken for the test of a part of the data.
      if_then(apply(Op::le, apply_integer(Op::add, row_, 1), on_y(Op::cube_count)), [&] { visit_region(old); });
    });
  }

  Value rewrite(Value old) override {
    return source[old].op == Op::cube_pos && source[old].immediate == 1 ? row_ : copy(old);
  }

  Value row_ = ir::none;
};

}  // namespace

std::optional<Assumed> stack_rows(const Kernel& kernel) {
  const Dim3 dim = kernel.settings.cube_dim;
  if (dim.x != dim.product() || !has_op(kernel, Op::for_) || !kernel.functions.empty() || !asks_for_rows(kernel) ||
      contains(kernel, is_barrier) || uses_space(kernel, ir::Space::shared)) {
    return std::nullopt;
  }
  Kernel stacked = clean_up(checked(Stacker(kernel).run(), "stack_rows"));
  const std::optional<Kernel> fused = may_jam_rows(stacked) ? fuse_cubes(stacked) : std::nullopt;
  const std::optional<Assumed> inside = fused ? assume_checks(*fused, Extent::units, Guards::all) : std::nullopt;
  if (!inside || !jam_rows(inside->kernel)) return std::nullopt;

  // An `Index` must still be able to count the units along each axis.
  const auto most = static_cast<std::int64_t>(Range::of_type(kernel.index()).high / (dim.x * rows));
  Premise test(kernel);
  for (const std::uint64_t axis : {0, 1, 2}) test.require(test.apply_integer(Op::le, test.cube_count(axis), most));
  return test.behind(std::move(stacked));
}

}  // namespace cubelet::passes
