// The lanes lie along x, and a kernel may have made that the axis of its rows. Unless it has planes, nothing tells
// whether the cubes' axes change places.
//
//   c[pos x * n + pos y] = a[pos x * n + pos y]    =>    c[pos y * n + pos x] = a[pos y * n + pos x]
#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/rewriter.hpp"
#include "passes/guesses.hpp"
#include "passes/lanes/lanes.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"
#include "support/axes.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

/// Roughly how far each value is from that of the next unit on an axis. An integer factor that is not known is taken
/// for a pitch, and what is loaded from different places to differ by 1.
std::vector<double> guess_distances(const Kernel& kernel, std::uint64_t axis) {
  constexpr double pitch = 1000;
  std::vector<double> distances(kernel.insts.size());
  walk(kernel, Kernel::body, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    double& distance = distances[inst.op == Op::set ? inst.operands[0] : value];
    if (inst.op == Op::unit_pos && inst.immediate == axis) distance = 1;
    if (inst.op == Op::load) distance = std::min(distances[inst.operands[0]], 1.0);
    if (ir::is_access(inst.op) || inst.type.elem == Elem::boolean) return;
    for (const Value operand : inst.operands) distance = std::max(distance, distances[operand]);
    if ((inst.op != Op::mul && inst.op != Op::shift_left) || !ir::is_integer(inst.type.elem)) return;
    const std::optional<ir::Bits> bits = kernel.constant(inst.operands[1]);
    const double number = std::abs(static_cast<double>(ir::to_integer(inst.type.elem, bits.value_or(0))));
    distance = std::min(distance * (!bits                ? pitch
                                    : inst.op == Op::mul ? number
                                                         : std::exp2(std::min(number, 32.0))),
                        pitch);
  });
  return distances;
}

/// Roughly what the accesses cost if the lanes lie along an axis.
double weigh_accesses(const Kernel& kernel, std::uint64_t axis) {
  constexpr double ragged = 16, scattered = 8, shuffled = 2, most_channels = 4;
  const std::vector<double> distances = guess_distances(kernel, axis);
  const std::vector<bool> is_own_data = find_derived(
      kernel, [&](const ir::Inst& inst) { return inst.op == Op::load && distances[inst.operands[0]] > 0; });
  const std::vector<bool> is_ragged =
      find_derived(kernel, [&](const ir::Inst& inst) { return inst.op == Op::for_ && is_own_data[inst.operands[0]]; });
  double weight = 0;
  walk_weighted(kernel, Kernel::body, [&](Value value, double times) {
    const ir::Inst& inst = kernel[value];
    if (!ir::is_access(inst.op) || kernel.memories[inst.immediate].space == ir::Space::local) return;
    const double step = distances[inst.operands[0]] / kernel.accessed_type(inst).width;
    // Lanes that update one element wait for each other.
    const bool is_slow = step > most_channels || (step == 0 && inst.op != Op::load);
    weight += times * (is_ragged[inst.operands[0]] ? ragged
                       : is_slow                   ? scattered
                       : step > 1                  ? shuffled
                       : step > 0                  ? 1
                                                   : 0);
  });
  return weight;
}

}  // namespace

int choose_axis_of_lanes(const Kernel& kernel) {
  constexpr double least_gain = 2;
  const Dim3 dim = kernel.settings.cube_dim;
  if (dim.x == dim.product() || needs_planes(kernel)) return 0;
  // Cubes that share memory stay whole, and their shape then limits the gangs.
  const std::int64_t shortest = uses_space(kernel, ir::Space::shared) ? std::min(dim.x, wide_cube) : 1;
  int best = 0;
  double least = weigh_accesses(kernel, 0) / least_gain;
  for (const int axis : {1, 2}) {
    if (const double weight = dim[axis] > 1 && dim[axis] >= shortest ? weigh_accesses(kernel, axis) : least;
        weight < least)
      best = axis, least = weight;
  }
  return best;
}

Kernel turn_grid(const Kernel& kernel, int axis) {
  const auto change = [&](ir::Rewriter& out, Value old) {
    ir::Inst inst = out.translated(old);
    const bool has_axis = inst.op == Op::unit_pos || inst.op == Op::cube_pos || inst.op == Op::cube_count;
    if (has_axis && (inst.immediate == 0 || std::cmp_equal(inst.immediate, axis))) inst.immediate ^= axis;
    return out.copy_as(old, std::move(inst));
  };
  Kernel turned = ir::rewrite_each(kernel, change);
  turned.settings.cube_dim = with_axis_first(kernel.settings.cube_dim, axis);
  return checked(std::move(turned), "turn_grid");
}

}  // namespace cubelet::passes
