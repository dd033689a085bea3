// Host twins of PTX's barriers, asynchronous copies and cluster instructions. A copy happens as late as it may, and
// what would be an illegal instruction on a GPU is a fault.
#include <algorithm>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "../halves.hpp"
#include "../units.hpp"
#include "descriptor.hpp"

namespace shim {
namespace {

using Word = unsigned long long;
using Operands = std::vector<Word>;
using Copy = std::function<void()>;

/// What a tile holds while a load is on its way to it.
constexpr int spoilt = 0x7f;

/// The 64 bits of an mbarrier.
struct Barrier {
  std::int64_t bytes : 22, missing : 21;
  std::uint64_t arrivals : 20, parity : 1;
};
static_assert(sizeof(Barrier) == 8);

struct Groups {
  std::deque<std::vector<Copy>> closed;
  std::vector<Copy> open;

  void commit() { closed.push_back(std::exchange(open, {})); }
  void wait(std::size_t left) {
    for (; closed.size() > left; closed.pop_front()) {
      for (const Copy& copy : closed.front()) copy();
    }
  }
};

struct UnitCopies {
  Groups stores, chunks;
};

struct Pending {
  std::deque<Copy> loads;
  std::map<unsigned, UnitCopies> by_unit;
};
Pending& pending = *new Pending();  // Kernels may run while the process exits.

/// A shared address has its cube's number plus 1 above its offset. Without one it is in the running cube.
struct Place {
  unsigned cube, offset;

  explicit Place(Word address)
      : cube(address >> 24 == 0 ? running_cube() : (address >> 24) - 1), offset(address & 0xffffff) {}
  Place in(unsigned other) const { return Place(Word{other + 1} << 24 | offset); }
  unsigned char* bytes() const { return shared_memory_of(cube) + offset; }
};

void require(bool holds, const char* what) {
  if (!holds) stop(Fault::undefined, what);
}

void count(Place place, int arrivals, std::int64_t bytes) {
  Barrier& barrier = *reinterpret_cast<Barrier*>(place.bytes());
  barrier.missing -= arrivals;
  barrier.bytes += bytes;
  if (barrier.missing != 0 || barrier.bytes != 0) return;
  barrier.missing = barrier.arrivals;
  barrier.parity ^= 1;
}

Word on_barrier(std::string_view opcode, const Operands& operands) {
  const auto has = [&](std::string_view part) { return opcode.find(part) != opcode.npos; };
  const Place place(operands[0]);
  require(place.offset % 8 == 0, "a barrier is not aligned");
  require(place.cube == running_cube() || has("shared::cluster"), "another cube's barrier is used as an own one");
  Barrier& barrier = *reinterpret_cast<Barrier*>(place.bytes());
  if (has(".init")) return barrier = {0, static_cast<std::int64_t>(operands[1]), operands[1], 0}, 0;
  if (has(".try_wait.parity")) return barrier.parity != operands[1] ? 1 : (doze(), 0);
  const auto bytes = static_cast<std::int64_t>(has("_tx") ? operands[1] : 0);
  require(bytes < 1 << 20 && (!has(".arrive") || barrier.missing > 0), "a barrier's count is out of range");
  return count(place, has(".arrive") ? 1 : 0, has(".complete_tx") ? -bytes : bytes), 0;
}

template <class T>
void reduce_as(std::string_view how, unsigned char* to, const unsigned char* from) {
  T &a = *reinterpret_cast<T*>(to), b = *reinterpret_cast<const T*>(from);
  if constexpr (std::is_integral_v<T>) {
    const Word x = a, y = b;
    a = how == "min"   ? std::min(a, b)
        : how == "max" ? std::max(a, b)
                       : T(how == "add"   ? x + y
                           : how == "and" ? x & y
                           : how == "or." ? x | y
                                          : x ^ y);
  } else {
    a += b;
  }
}

template <class Format>
void reduce_halves(std::string_view how, unsigned char* to, const unsigned char* from) {
  Half &a = *reinterpret_cast<Half*>(to), b = *reinterpret_cast<const Half*>(from);
  a = how == "add" ? Format::add(a, b) : how == "min" ? Format::min(a, b) : Format::max(a, b);
}

/// By the driver's number for a type.
constexpr void (*reducers[])(std::string_view, unsigned char*, const unsigned char*) = {nullptr,
                                                                                        nullptr,
                                                                                        reduce_as<unsigned>,
                                                                                        reduce_as<int>,
                                                                                        reduce_as<Word>,
                                                                                        reduce_as<long long>,
                                                                                        reduce_halves<Format<10>>,
                                                                                        reduce_as<float>,
                                                                                        nullptr,
                                                                                        reduce_halves<Format<7>>};

/// The address in the tensor of each element of a tile, or null.
std::vector<unsigned char*> elements_of(const Map& map, std::vector<std::int64_t> at, const Operands& offsets) {
  std::vector<unsigned char*> found;
  const auto add_row = [&](const std::vector<std::int64_t>& first) {
    for (int channel = 0; channel < map.box[0]; ++channel) {
      unsigned char* address = map.address;
      for (int i = 0; i < map.rank && address != nullptr; ++i) {
        const std::uint64_t c = first[i] + (i == 0 ? channel : 0);
        address = c < map.sizes[i] ? address + c * map.strides[i] : nullptr;
      }
      found.push_back(address);
    }
  };
  if (map.kind == Map::tiled) {
    const auto visit = [&](const auto& self, int axis, std::vector<std::int64_t> first) -> void {
      if (axis == 0) return add_row(first);
      for (; first[axis] < at[axis] + map.box[axis]; first[axis] += map.steps[axis]) self(self, axis - 1, first);
    };
    return visit(visit, map.rank - 1, at), found;
  }
  const int spatial = map.kind == Map::wide ? 1 : map.rank - 2;
  const auto is_past = [&](int i) { return at[i] >= static_cast<std::int64_t>(map.sizes[i]) + map.upper[i]; };
  for (int i = 1; i <= spatial; ++i) require(at[i] >= map.lower[i] && !is_past(i), "a filter is outside its box");
  for (int pixel = 0; pixel < map.box[1]; ++pixel) {
    std::vector<std::int64_t> first = at;
    for (std::size_t i = 0; i < offsets.size(); ++i) first[i + 1] += static_cast<std::int64_t>(offsets[i]);
    add_row(first);
    int i = 1;
    for (; i <= spatial && (at[i] += map.steps[i], is_past(i)); ++i) at[i] = map.lower[i];
    if (i > spatial) ++at[map.rank - 1];
  }
  return found;
}

/// The pattern follows the address in shared memory, and not the position in the tile.
unsigned char* in_tile(const Map& map, Place tile, std::size_t element) {
  const std::size_t address = tile.offset + element * map.element_bytes();
  return shared_memory_of(tile.cube) + (address ^ (address >> 7 & ((1 << map.swizzle) - 1)) << 4);
}

void start_tile(std::string_view opcode, const Operands& operands, Groups& stores) {
  const auto has = [&](std::string_view part) { return opcode.find(part) != opcode.npos; };
  const bool loads = has("shared::cluster.global");
  auto next = operands.begin() + (loads ? 1 : 0);
  require(*next % 64 == 0, "a descriptor is not aligned");
  Map map;
  std::memcpy(&map, reinterpret_cast<const void*>(*next++), sizeof map);
  require(map.kind == (has("im2col::w") ? Map::wide
                       : has("im2col")  ? Map::im2col
                                        : Map::tiled) &&
              has("." + std::to_string(map.rank) + "d."),
          "an instruction does not suit its descriptor");
  std::vector<std::int64_t> at(map.rank);
  for (std::int64_t& coordinate : at) coordinate = static_cast<int>(*next++);
  const Place tile(loads ? operands[0] : *next);
  require(tile.offset % 128 == 0, "a tile is not aligned");
  require(at[0] * map.element_bytes() % 16 == 0, "an innermost coordinate is no multiple of 16 bytes");

  if (!loads) {
    require(std::ranges::min(at) >= 0, "a store has a negative coordinate");
    require(map.sizes[0] * map.element_bytes() % 16 == 0 || std::uint64_t{map.box[0]} + at[0] <= map.sizes[0],
            "a store overwrites what follows a row, up to a multiple of 16 bytes");
    const std::string_view how = has("cp.reduce") ? opcode.substr(opcode.find("cta.") + 4, 3) : "";
    require(how.empty() || reducers[map.type] != nullptr, "a reduction of a type that has none");
    return stores.open.push_back([=, elements = elements_of(map, at, {})] {
      for (std::size_t i = 0; i < elements.size(); ++i) {
        if (elements[i] != nullptr && how.empty()) std::memcpy(elements[i], in_tile(map, tile, i), map.element_bytes());
        if (elements[i] != nullptr && !how.empty()) reducers[map.type](how, elements[i], in_tile(map, tile, i));
      }
    });
  }
  const Place barrier(*next++);
  const Word cubes = has(".multicast") ? operands.back() : Word{1} << running_cube();
  require(cubes != 0 && cubes >> cluster_cubes() == 0, "a multicast names no cube, or one that does not exist");
  if (map.kind == Map::wide) require(*next++ == 0, "the shim has no halo");
  const Operands offsets(next, operands.end() - (has(".multicast") ? 1 : 0));
  const std::vector<unsigned char*> elements = elements_of(map, at, offsets);
  for (unsigned cube = 0; cube < cluster_cubes(); ++cube) {
    if ((cubes >> cube & 1) != 0) std::memset(tile.in(cube).bytes(), spoilt, elements.size() * map.element_bytes());
  }
  pending.loads.push_back([=] {
    const Word filling = map.fills_nan != 0 ? 0x7ff77ff77ff77ff7 : 0;
    for (unsigned cube = 0; cube < cluster_cubes(); ++cube) {
      if ((cubes >> cube & 1) == 0) continue;
      for (std::size_t i = 0; i < elements.size(); ++i) {
        std::memcpy(in_tile(map, tile.in(cube), i),
                    elements[i] != nullptr ? static_cast<const void*>(elements[i]) : &filling, map.element_bytes());
      }
      count(barrier.in(cube), 0, -std::ssize(elements) * map.element_bytes());
    }
  });
}

void start_copy(std::string_view opcode, const Operands& operands, UnitCopies& own) {
  require((operands[0] | operands[1] | operands[2]) % 16 == 0 && operands[2] != 0, "a copy is not of whole chunks");
  const std::size_t bytes = operands[2];
  if (opcode.ends_with("bulk_group")) {
    return own.stores.open.push_back(
        [=, from = Place(operands[1])] { std::memcpy(reinterpret_cast<void*>(operands[0]), from.bytes(), bytes); });
  }
  const Place to(operands[0]);
  const void* const from = reinterpret_cast<const void*>(operands[1]);
  if (opcode.starts_with("cp.async.cg")) {
    std::memset(to.bytes(), spoilt, bytes);
    return own.chunks.open.push_back([=] { std::memcpy(std::memset(to.bytes(), 0, bytes), from, operands[3]); });
  }
  pending.loads.push_back([=, barrier = Place(operands[3])] {
    std::memcpy(to.bytes(), from, bytes);
    count(barrier, 0, -static_cast<std::int64_t>(bytes));
  });
}

}  // namespace

Word run_instruction(const char* text, const Word* given, unsigned given_count) {
  const std::string_view opcode = text;
  const Operands operands(given, given + given_count);
  if (opcode.starts_with("mbarrier.")) return on_barrier(opcode, operands);
  if (opcode.starts_with("mapa.")) {
    require(operands[1] < cluster_cubes(), "a cube that does not exist is reached");
    if (opcode != "mapa.u64") return (operands[1] + 1) << 24 | operands[0];
    const auto offset = reinterpret_cast<unsigned char*>(operands[0]) - shared_memory_of(running_cube());
    return reinterpret_cast<Word>(shared_memory_of(operands[1]) + offset);
  }
  if (opcode == "nanosleep") return doze(), 0;
  if (opcode == "barrier.cluster.wait") return meet_cluster(), 0;
  if (opcode == "barrier.cluster.arrive" || opcode == "fence.proxy.async") return 0;

  UnitCopies& own = pending.by_unit[running_unit()];
  Groups& groups = opcode.starts_with("cp.async.bulk.") ? own.stores : own.chunks;
  if (opcode == "cp.async.wait_all") {
    groups.commit();
    groups.wait(0);
  } else if (opcode.ends_with(".commit_group")) {
    groups.commit();
  } else if (opcode.ends_with(".wait_group")) {
    groups.wait(operands[0]);
  } else if (opcode.find(".tensor.") != opcode.npos) {
    start_tile(opcode, operands, own.stores);
  } else {
    require(opcode.starts_with("cp.async."), "an instruction that the shim does not know");
    start_copy(opcode, operands, own);
  }
  return 0;
}

bool complete_a_load() {
  if (pending.loads.empty()) return false;
  pending.loads.front()();
  pending.loads.pop_front();
  return true;
}

void forget_copies() {
  pending.loads.clear();
  pending.by_unit.clear();
}

}  // namespace shim
