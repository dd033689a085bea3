// A cube's planes take turns, each running up to its next barrier.
#include "backends/reference/interpreter.hpp"

#include <deque>

#include "backends/reference/plane.hpp"

namespace cubelet::reference {
namespace {

using ir::Bits;
using ir::none;
using ir::Op;
using ir::Value;

/// Gives the planes that have met at a `cube_` operation one component of its result.
void combine_planes(const ir::Inst& inst, Value value, int component, std::span<Plane* const> planes,
                    bool is_whole_cube) {
  const Combiner combiner{static_cast<Op>(inst.immediate), inst.type.elem};
  Bits before = combiner.identity();  // Over the planes so far.
  for (Plane* const plane : planes) {
    const std::span<Bits> given = plane->lanes(inst.operands[0], component), result = plane->lanes(value, component);
    const Mask active = plane->active();
    if (inst.op == Op::cube_reduce) {
      const Bits total = combiner.reduce(given, active);
      before = plane == planes.front() ? total : combiner(before, total);
      continue;
    }
    const Lanes inclusive = combiner.inclusive(given, active);
    const Lanes own = inst.op == Op::cube_inclusive ? inclusive : combiner.exclusive(given, active);
    for_each_lane(active, [&](int lane) { result[lane] = combiner(before, own[lane]); });
    before = combiner(before, inclusive[given.size() - 1]);
  }
  if (inst.op != Op::cube_reduce) return;
  if (!is_whole_cube) before = combiner(before, combiner.identity());  // For the planes that have returned.
  for (Plane* const plane : planes) {
    for_each_lane(plane->active(), [&](int lane) { plane->lanes(value, component)[lane] = before; });
  }
}

class Cube {
 public:
  explicit Cube(Launch& launch) : launch_(launch) {}

  void run(Dim3 position) {
    launch_.start_cube(position);
    for (std::int64_t unit = 0; unit < launch_.kernel.settings.cube_dim.product(); unit += launch_.plane_dim) {
      Plane& plane = idle_plane();
      plane.start(unit);
      resume(plane);
    }
    // Once no plane can run, all go on, even if a faulty kernel has left them at different barriers.
    while (!waiting_.empty()) {
      released_.swap(waiting_);
      waiting_.clear();
      for (std::size_t first = 0; first < released_.size(); ++first) meet(first);
      for (const Waiting& stopped : released_) resume(*stopped.plane);
    }
  }

 private:
  struct Waiting {
    Plane* plane;
    Value barrier;  ///< `none` once it has its result.
  };

  /// A plane that has returned makes room for the next, so a kernel without barriers needs only one.
  Plane& idle_plane() {
    if (idle_.empty()) return planes_.emplace_back(launch_);
    Plane& plane = *idle_.back();
    idle_.pop_back();
    return plane;
  }

  void resume(Plane& plane) {
    const Value barrier = plane.resume();
    if (barrier == none) return idle_.push_back(&plane);
    waiting_.push_back({&plane, barrier});
  }

  /// Carries out the barrier of one released plane, with those after it that stand at the same one.
  void meet(std::size_t first) {
    const Value barrier = released_[first].barrier;
    if (barrier == none || launch_.kernel[barrier].op == Op::sync_cube) return;
    met_.clear();
    for (Waiting& stopped : std::span(released_).subspan(first)) {
      if (stopped.barrier != barrier) continue;
      met_.push_back(stopped.plane);
      stopped.barrier = none;
    }
    const ir::Inst& inst = launch_.kernel[barrier];
    const bool is_whole_cube = std::ssize(met_) * launch_.plane_dim >= launch_.kernel.settings.cube_dim.product();
    for (int i = 0; i < inst.type.width; ++i) combine_planes(inst, barrier, i, met_, is_whole_cube);
  }

  Launch& launch_;
  std::deque<Plane> planes_;
  std::vector<Plane*> idle_, met_;
  std::vector<Waiting> waiting_, released_;
};

}  // namespace

void interpret(const ir::Kernel& kernel, std::span<void* const> buffers, const void* info, Dim3 cube_count,
               const Report& report) {
  if (cube_count.x <= 0 || cube_count.y <= 0 || cube_count.z <= 0) return;
  Launch launch(kernel, buffers, info, cube_count, report);
  Cube cube(launch);
  for (std::int64_t z = 0; z < cube_count.z; ++z) {
    for (std::int64_t y = 0; y < cube_count.y; ++y) {
      for (std::int64_t x = 0; x < cube_count.x; ++x) cube.run({x, y, z});
    }
  }
}

}  // namespace cubelet::reference
