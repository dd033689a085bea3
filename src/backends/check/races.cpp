#include "backends/check/races.hpp"

#include <algorithm>

namespace cubelet::check {
namespace {

/// How many of a cell's accesses of one use are kept from earlier clusters, where fences may order some but not others.
constexpr int kept_with_fences = 16;

bool writes(Use use) { return use == Use::write || use == Use::atomic_write; }
bool is_atomic(Use use) { return use == Use::atomic_read || use == Use::atomic_write; }
bool conflict(Use a, Use b) { return (writes(a) || writes(b)) && !(is_atomic(a) && is_atomic(b)); }

Unit unit_of(const Access& access, Mask lanes) {
  return {access.cluster, access.cube, static_cast<std::uint16_t>(access.first_unit + std::countr_zero(lanes))};
}

std::string deed_of(const Access& access) {
  constexpr const char* deeds[] = {"reads it", "writes it", "reads it atomically", "changes it atomically"};
  return fmt::format("{}{}", access.is_copy() ? "starts a copy that " : "", deeds[static_cast<int>(access.use)]);
}

const char* advice_for(const Access& earlier, const Access& later) {
  if (earlier.cluster != later.cluster) {
    return "Cubes run in no order. Use atomics or two launches, or pass the data on with atomic::fence() before an "
           "atomic in one cube, and after it in the other.";
  }
  if (earlier.cube != later.cube) return "Put sync_cluster() or a Barrier between the two.";
  if (earlier.first_unit != later.first_unit) return "Put sync_cube() between the two, or make both atomic.";
  return "Put sync_cube() between the two (sync_plane() if only one plane shares the element), or make both atomic.";
}

/// The largest power of 2 that divides the size and the distance of all accesses to what overlaps `memory`.
int cell_bytes(const Scene& scene, std::uint32_t memory) {
  const ir::Kernel& kernel = scene.kernel;
  std::uintptr_t all = 8;
  for (std::uint32_t other = 0; other < kernel.memories.size(); ++other) {
    if (!kernel.may_overlap(memory, other)) continue;
    all |= ir::size_of(kernel.memories[other].type.elem);
    all |= scene.launch.base_of(other, nullptr) - scene.launch.base_of(memory, nullptr);
  }
  ir::walk(kernel, [&](Value value) {
    const ir::Inst& inst = kernel[value];
    if (ir::is_access(inst.op) && kernel.may_overlap(memory, inst.immediate)) {
      all |= ir::size_of(kernel.accessed_type(inst).elem);
    }
  });
  return 1 << std::countr_zero(all);
}

}  // namespace

Races::Races(Scene& scene, Order& order) : scene_(scene), order_(order) {
  const ir::Kernel& kernel = scene.kernel;
  for (std::uint32_t memory = 0; memory < kernel.memories.size(); ++memory) {
    std::uint32_t first = 0;
    while (!kernel.may_overlap(first, memory)) ++first;
    if (kernel.memories[memory].space == ir::Space::local || kernel.is_invariant(memory)) {
      histories_.emplace_back();
    } else {
      histories_.push_back(first < memory ? histories_[first] : std::make_shared<History>(cell_bytes(scene, memory)));
    }
  }
}

void Races::start_cluster() {
  for (std::size_t memory = 0; memory < histories_.size(); ++memory) {
    if (histories_[memory] && scene_.kernel.memories[memory].space == ir::Space::shared) histories_[memory]->clear();
  }
}

Access Races::access_by(const Plane& plane, Value inst, Use use, Stamp stamp) const {
  const Unit first = scene_.unit_of(plane, 0);
  return {
      stamp.lanes, stamp.time, stamp.actor, first.cluster, inst, first.position, static_cast<std::uint8_t>(first.cube),
      use};
}

void Races::touch(Plane& plane, const interpreter::Touch& touch) {
  const ir::Inst& inst = scene_.kernel[touch.access];
  if (!histories_[inst.immediate]) return;
  const Bytes bytes{static_cast<std::uint32_t>(inst.immediate), touch.address, touch.offset, touch.size};
  const bool only_reads = inst.op == Op::atomic_load || (inst.op == Op::atomic_compare_exchange &&
                                                         touch.before != plane.lanes(inst.operands[2])[touch.lane]);
  const Use use = inst.op == Op::load    ? Use::read
                  : inst.op == Op::store ? Use::write
                  : only_reads           ? Use::atomic_read
                                         : Use::atomic_write;
  record({plane, touch.lane, access_by(plane, touch.access, use, order_.stamp(plane, touch.lane)), bytes,
          use == Use::write && touch.before == touch.after});
  if (is_atomic(use)) {
    order_.atomic(plane, touch.lane, touch.address, is_shared(bytes), inst.op != Op::atomic_store, !only_reads);
  }
}

void Races::copy(const Plane& plane, int lane, Value inst, Use use, const Bytes& bytes, Stamp done) {
  done.lanes = lane_bit(lane);
  if (histories_[bytes.memory]) record({plane, lane, access_by(plane, inst, use, done), bytes, false});
}

void Races::record(const Current& current) {
  History& history = *histories_[current.bytes.memory];
  const Access& now = current.access;
  const std::uint32_t line = scene_.kernel[now.inst].location;
  for (std::int64_t byte = 0; byte < current.bytes.size; byte += history.cell_bytes) {
    std::uint32_t& cell = history.cell(current.bytes.address + byte);
    bool is_kept = false;
    int room = order_.has_fences ? kept_with_fences : 1;
    history.sweep(cell, [&](Access& earlier) {
      compare(current, earlier, byte);
      if (earlier.use != now.use) return;
      if (earlier.cluster != now.cluster) {
        if (--room < 0) earlier.lanes = 0;
      } else if (earlier.actor == now.actor && earlier.time == now.time && !now.is_copy() &&
                 scene_.kernel[earlier.inst].location == line) {
        earlier.lanes |= now.lanes;
        is_kept = true;
      }
    });
    if (!is_kept) history.push(cell, now);
  }
}

/// Reports a race between the two, and takes from `earlier` the lanes that the current access stands for from now on:
/// what would race with one of the same use that is ordered before it, races with it too.
void Races::compare(const Current& current, Access& earlier, std::int64_t byte) {
  const Access& now = current.access;
  const bool is_harmless = current.changes_nothing && earlier.use == Use::write && !earlier.is_copy();
  const bool conflicts = conflict(earlier.use, now.use) && !is_harmless;
  if (!conflicts && (earlier.use != now.use || earlier.cluster != now.cluster)) return;

  const Mask unordered = earlier.lanes & ~order_.ordered(current.plane, current.lane, earlier.cluster, earlier.stamp());
  if (conflicts && unordered != 0) {
    const std::byte* const address = current.bytes.address + byte;
    const auto follows_atomics_of = [&](std::uintptr_t size) {
      const std::byte* const first = address - (current.bytes.offset + byte) % size;
      return order_.follows_atomics(current.plane, current.lane, first, is_shared(current.bytes));
    };
    if (earlier.use != Use::atomic_write || earlier.is_copy() ||
        !follows_atomics_of(ir::size_of(scene_.kernel.accessed_type(scene_.kernel[earlier.inst])))) {
      report_race(current, earlier, unordered, byte);
    }
  } else if (conflicts && now.is_copy() && now.use == Use::read && !earlier.is_copy() && is_shared(current.bytes)) {
    const Mask unseen = earlier.lanes & ~order_.seen_by_copies(current.plane, current.lane, earlier.stamp());
    if (unseen != 0) report_missing_fence(current, earlier, unseen, byte);
  }
  // Those who wait for a copy learn nothing of what came before it.
  if (earlier.use == now.use || (now.is_copy() && now.use == Use::write)) earlier.lanes = conflicts ? 0 : unordered;
}

void Races::report_race(const Current& current, const Access& earlier, Mask lanes, std::int64_t byte) {
  const Access& now = current.access;
  if (!scene_.is_new(Mistake::race, now.inst, earlier.inst)) return;
  const ir::Kernel& kernel = scene_.kernel;
  const ir::Inst& other = kernel[earlier.inst];
  const std::string element = scene_.element(current.bytes.memory, current.bytes.offset + byte);
  std::string what = "there is a race on " + element, advice = advice_for(earlier, now), deed = deed_of(earlier);

  if (earlier.is_copy() && earlier.cluster == now.cluster) {
    const bool loads = interpreter::is_load(other.op);
    const char* const verb = writes(now.use) ? "overwritten" : "read";
    what += writes(earlier.use)
                ? fmt::format(", which is {} before a copy to it has landed", verb)
                : fmt::format(", which is overwritten before a {} has read it", loads ? "load" : "store");
    advice = other.op == Op::chunk_load ? "Every unit must call wait_loads() first, and the cube must then meet."
             : loads
                 ? "Wait for the phase of the copy's Barrier first."
                 : "The unit that started the store must call commit_stores() and wait_stores() first, and any other "
                   "must then meet it at a barrier.";
  }
  const std::uint32_t through = earlier.is_copy() ? ir::field(other, 0) : static_cast<std::uint32_t>(other.immediate);
  if (!is_shared(current.bytes) && through != current.bytes.memory) {
    deed += fmt::format(" through \"{}\", which overlaps", kernel.memories[through].name);
  }
  scene_.add(Mistake::race, now.inst, earlier.inst,
             fmt::format("{}.{}{}\n{}", what, scene_.side(earlier.inst, unit_of(earlier, lanes), deed),
                         scene_.side(now.inst, unit_of(now, now.lanes), deed_of(now)), advice),
             current.bytes.memory);
}

void Races::report_missing_fence(const Current& current, const Access& earlier, Mask lanes, std::int64_t byte) {
  const Access& now = current.access;
  if (!scene_.is_new(Mistake::fence, now.inst, earlier.inst)) return;
  scene_.add(Mistake::fence, now.inst, earlier.inst,
             fmt::format("a store may not see {}, since no fence_async() follows its write.{}{}\n"
                         "Each unit that wrote the tile calls it, before the barrier that precedes the store.",
                         scene_.element(current.bytes.memory, current.bytes.offset + byte),
                         scene_.side(earlier.inst, unit_of(earlier, lanes), deed_of(earlier)),
                         scene_.side(now.inst, unit_of(now, now.lanes), deed_of(now))));
}

}  // namespace cubelet::check
