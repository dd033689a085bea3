// Turns the code of one unit into a loop over the planes of a whole cluster. Each cube gets a part of every shared
// memory, and each unit a part of every local one. The waits stay, for `take_turns`.
//
//   tile[unit_pos] = cube_pos    =>    for plane { cube = plane / 2
//                                                  tile[cube * 64 + plane % 2 * 32 + lane] = cube_pos + cube }
#include "ir/rewriter.hpp"
#include "passes/gpu/gpu.hpp"
#include "passes/transfers/transfers.hpp"

namespace cubelet::passes {
namespace {

using namespace ir;

class PlaneLoop final : public Rewriter {
 public:
  explicit PlaneLoop(const Kernel& from)
      : Rewriter(from),
        lanes_(from.settings.device.plane_dim),
        cubes_(from.settings.cluster_dim.product()),
        planes_((from.settings.cube_dim.product() + lanes_ - 1) / lanes_) {
    for (Memory& memory : kernel.memories) {
      if (memory.space != Space::shared && memory.space != Space::local) continue;
      const std::int64_t parts = memory.space == Space::shared ? cubes_ : cubes_ * planes_ * lanes_;
      memory.count = (part_bytes(memory) * parts + size_of(memory.type) - 1) / size_of(memory.type);
      memory.space = Space::shared;
    }
    cube_cell_ = add_memory({.space = Space::shared, .type = from.index(), .count = 1, .name = "cube"});
  }

 private:
  /// Whole scalars of any type.
  static std::int64_t part_bytes(const Memory& memory) { return (memory.bytes() + 7) / 8 * 8; }
  Value number(std::int64_t value) { return integer(source.index(), value); }
  Value scaled(Value value, std::int64_t factor) { return natural(Op::mul, value, number(factor)); }

  void rewrite_body(RegionId old) override {
    if (old != Kernel::body) {
      cube_ = none;
      return visit_region(old);
    }
    const Value zero = number(0), count = number(cubes_ * planes_);
    for_range(zero, count, number(1), [&](Value plane) {
      const Value lane = append(Op::lane, source.index(), {}, lanes_);
      cube_ = cubes_ == 1 ? zero : apply_integer(Op::div, plane, planes_);
      slot_ = natural(Op::add, scaled(plane, lanes_), lane);
      unit_ = cubes_ == 1 ? slot_ : natural(Op::add, scaled(apply_integer(Op::rem, plane, planes_), lanes_), lane);
      const std::int64_t units = source.settings.cube_dim.product();
      if (units % lanes_ == 0) return visit_region(old);
      if_then(apply_integer(Op::lt, unit_, units), [&] { visit_region(old); });
    });
  }

  /// A called function learns its cube from memory.
  Value cube() { return cubes_ == 1 ? number(0) : cube_ != none ? cube_ : load(cube_cell_, source.index(), number(0)); }

  Value relocate(Value address, const Memory& memory, int scalar_bytes) {
    if (memory.window_on != none) {
      const Memory& origin = source.memories[memory.window_on];
      const Value owner = apply_integer(Op::div, address, std::max<std::int64_t>(origin.bytes() / scalar_bytes, 1));
      return apply(Op::add, address,
                   apply_integer(Op::mul, owner, (part_bytes(origin) - origin.bytes()) / scalar_bytes));
    }
    if (memory.space != Space::shared && memory.space != Space::local) return address;
    return apply(Op::add, address,
                 scaled(memory.space == Space::local ? slot_ : cube(), part_bytes(memory) / scalar_bytes));
  }

  Value rewrite(Value old) override {
    const Inst& inst = source[old];
    const int axis = static_cast<int>(inst.immediate);
    if (inst.op == Op::unit_pos) return emit_on_axis(*this, unit_, source.settings.cube_dim, axis);
    if (inst.op == Op::cube_pos) {
      const Value first = copy(old);
      return natural(Op::add, first, emit_on_axis(*this, cube_, source.settings.cluster_dim, axis));
    }
    if (inst.op == Op::call && cube_ != none) store(cube_cell_, number(0), cube_);
    if (!is_access(inst.op) && inst.op != Op::barrier_wait) return copy(old);
    Inst access = translated(old);
    const Memory& memory = source.memories[field(inst, 0)];
    const int scalar_bytes = inst.op == Op::barrier_wait ? 8 : size_of(source.accessed_type(inst).elem);
    access.operands[0] = relocate(access.operands[0], memory, scalar_bytes);
    if (memory.window_on != none) access.immediate = memory.window_on;
    return append(std::move(access));
  }

  int lanes_;
  std::int64_t cubes_, planes_;
  std::uint32_t cube_cell_ = none;
  Value cube_ = none, unit_ = none, slot_ = none;
};

}  // namespace

Kernel loop_over_planes(const Kernel& kernel) { return PlaneLoop(kernel).run(); }

}  // namespace cubelet::passes
