#include "units.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <vector>

#include "fiber.hpp"

namespace shim {
namespace {

using Word = unsigned long long;

constexpr unsigned char fresh = 0xcd;
constexpr unsigned guard_bytes = 256;

struct Unit {
  enum State { ready, at_barrier, in_plane, done } state;
  Fiber* fiber;
  const void* site;
  Word mask, value;
  Word seen[64];
};

struct Machine {
  Host host;
  const Kernel* kernel;
  void** arguments;
  unsigned plane_dim, current, count;
  Outcome outcome;
  std::vector<Unit> units = std::vector<Unit>(1024);
  std::deque<Fiber> fibers;
  std::vector<Fiber*> idle;
};
Machine& machine = *new Machine();  // Kernels may run while the process exits.

void wait(Unit::State state) {
  Unit& unit = machine.units[machine.current];
  unit.state = state;
  unit.fiber->yield();
}

void fault(Fault kind, const char* what) {
  machine.outcome = {kind, what};
  wait(Unit::done);
}

void barrier(const void* site) {
  machine.units[machine.current].site = site;
  wait(Unit::at_barrier);
}

const Word* meet(const void* site, Word mask, Word value) {
  const unsigned lane = machine.current % machine.plane_dim, first = machine.current - lane;
  Unit& self = machine.units[machine.current];
  if ((mask >> lane & 1) == 0) fault(Fault::undefined, "a unit is not in the mask that it gives");
  self.site = site;
  self.mask = mask;
  self.value = value;
  self.state = Unit::in_plane;
  const auto has_come = [&](unsigned other) {
    if (first + other >= machine.count) return false;
    const Unit& unit = machine.units[first + other];
    return unit.state == Unit::in_plane && unit.site == site && unit.mask == mask;
  };
  for (unsigned other = machine.plane_dim; other-- > 0;) {
    if ((mask >> other & 1) == 0 || has_come(other)) continue;
    wait(Unit::in_plane);
    return self.seen;
  }
  Word values[64];
  std::memset(values, fresh, sizeof values);
  for (Word left = mask; left != 0; left &= left - 1) {
    values[__builtin_ctzll(left)] = machine.units[first + __builtin_ctzll(left)].value;
  }
  for (Word left = mask; left != 0; left &= left - 1) {
    Unit& unit = machine.units[first + __builtin_ctzll(left)];
    std::memcpy(unit.seen, values, machine.plane_dim * sizeof(Word));
    unit.state = Unit::ready;
  }
  return self.seen;
}

void run_unit() {
  machine.kernel->run(&machine.host, machine.arguments);
  wait(Unit::done);
}

void resume(unsigned index) {
  Unit& unit = machine.units[index];
  if (unit.fiber == nullptr) {
    if (machine.idle.empty()) machine.idle.push_back(&machine.fibers.emplace_back());
    unit.fiber = machine.idle.back();
    machine.idle.pop_back();
    unit.fiber->start(run_unit);
  }
  const Xyz dim = machine.host.cube_dim;
  machine.current = index;
  machine.host.unit = {index % dim.x, index / dim.x % dim.y, index / dim.x / dim.y};
  unit.fiber->resume();
  if (unit.state == Unit::done) machine.idle.push_back(unit.fiber);
}

void run_cube() {
  const auto first = machine.units.begin(), last = first + machine.count;
  for (auto unit = first; unit != last; ++unit) unit->state = Unit::ready, unit->fiber = nullptr;
  while (true) {
    bool moved = false;
    for (unsigned index = 0; index < machine.count; ++index) {
      if (first[index].state != Unit::ready) continue;
      resume(index);
      if (machine.outcome.fault != Fault::none) return;
      moved = true;
    }
    if (moved) continue;
    if (std::all_of(first, last, [](const Unit& unit) { return unit.state == Unit::done; })) return;
    if (!std::all_of(first, last,
                     [&](const Unit& unit) { return unit.state == Unit::at_barrier && unit.site == first->site; })) {
      const bool in_plane = std::any_of(first, last, [](const Unit& unit) { return unit.state == Unit::in_plane; });
      machine.outcome = {Fault::undefined,
                         in_plane ? "a mask names a unit that never comes" : "not every unit reaches a barrier"};
      return;
    }
    for (auto unit = first; unit != last; ++unit) unit->state = Unit::ready;
  }
}

}  // namespace

Outcome run_grid(const Kernel& kernel, const Grid& grid, void** arguments) {
  machine.host = {{}, {}, grid.cube_dim, grid.cube_count, barrier, meet, fault};
  machine.kernel = &kernel;
  machine.arguments = arguments;
  machine.plane_dim = grid.plane_dim;
  machine.count = grid.cube_dim.x * grid.cube_dim.y * grid.cube_dim.z;
  machine.outcome = {};
  machine.idle.clear();
  for (Fiber& fiber : machine.fibers) machine.idle.push_back(&fiber);

  unsigned char* const guard = kernel.shared_memory + grid.shared_bytes;
  std::memset(guard, fresh, guard_bytes);
  Xyz& cube = machine.host.cube;
  for (cube.z = 0; cube.z < grid.cube_count.z; ++cube.z) {
    for (cube.y = 0; cube.y < grid.cube_count.y; ++cube.y) {
      for (cube.x = 0; cube.x < grid.cube_count.x; ++cube.x) {
        std::memset(kernel.shared_memory, fresh, grid.shared_bytes);
        run_cube();
        if (machine.outcome.fault != Fault::none) return machine.outcome;
      }
    }
  }
  if (std::count(guard, guard + guard_bytes, fresh) == guard_bytes) return {};
  return {Fault::undefined, "a write lies past the shared memory that the launch asked for"};
}

}  // namespace shim
