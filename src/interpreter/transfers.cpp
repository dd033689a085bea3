#include "interpreter/transfers.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "interpreter/launch.hpp"
#include "ir/transfer.hpp"

namespace cubelet::interpreter {
namespace {

using detail::TileFormat;
using detail::TileKind;
using ir::field;
using ir::Op;
using Position = std::array<std::int64_t, detail::max_map_rank>;

/// From the first element of a tile's row to that of the next.
void next_row(const TileFormat& format, const Position& start, const Position& shape, Position& row) {
  const bool is_tiled = format.kind == TileKind::tiled;
  for (int axis = format.rank - 2; axis >= 0; --axis) {
    if (!is_tiled && axis > 0 && !format.is_spatial(axis)) continue;
    row[axis] += format.steps[axis];
    if (axis == 0 || row[axis] < (is_tiled ? start[axis] + format.box[axis] : shape[axis] + format.upper[axis])) return;
    row[axis] = is_tiled ? start[axis] : format.lower[axis];
  }
}

void combine_element(Op store, Elem elem, const std::byte* in_tile, std::byte* in_tensor) {
  const int size = ir::size_of(elem);
  ir::Bits given = 0, old = 0;
  std::memcpy(&given, in_tile, size);
  std::memcpy(&old, in_tensor, size);
  given = ir::info(ir::combiner_of(ir::atomic_of(store))).fold(elem, elem, old, given, 0);
  std::memcpy(in_tensor, &given, size);
}

}  // namespace

Transfers::Counter& Transfers::counter(int cube, std::uint32_t memory, std::int64_t position) {
  const ir::Memory& named = launch_.kernel.memories[memory];
  if (named.window_on == ir::none) {
    const Counter fresh{cube, memory, position, named.arrivals, named.arrivals};
    return counters_.try_emplace({cube, memory, position}, fresh).first->second;
  }
  const std::int64_t each = launch_.kernel.memories[named.window_on].count;
  return counter(static_cast<int>(position / each), named.window_on, position % each);
}

void Transfers::count(Counter& counter, int arrivals, std::int64_t bytes) {
  counter.missing -= arrivals;
  counter.bytes += bytes;
  if (counter.missing != 0 || counter.bytes != 0) return;
  if (launch_.observer != nullptr) launch_.observer->end_phase(counter);
  counter.missing = counter.arrivals;
  ++counter.phase;
}

void Transfers::issue(Copy copy, std::int64_t unit) {
  const ir::Inst& inst = *copy.inst;
  const std::vector<std::int64_t>& operands = copy.operands;
  const int cube = copy.cube;
  if (ir::is_barrier_operation(inst.op)) {
    return count(counter(cube, field(inst, 0), operands[0]), inst.op == Op::barrier_arrive ? 1 : 0,
                 inst.op == Op::barrier_complete ? -operands[1] : operands[1]);
  }
  if (counts_on_barrier(inst.op)) return loads_.push_back(std::move(copy));
  Groups& own = groups_[{cube, unit, is_of_chunks(inst.op)}];
  if (ir::is_transfer(inst.op)) return own.open.push_back(std::move(copy));
  if (inst.op != Op::wait_stores) own.groups.push_back(std::exchange(own.open, {}));
  if (inst.op != Op::commit_stores) complete_groups(own, inst.immediate);
}

bool Transfers::complete_a_load() {
  if (loads_.empty()) return false;
  complete(loads_.front());
  loads_.pop_front();
  return true;
}

void Transfers::complete_groups(Groups& own, std::size_t left) {
  for (; own.groups.size() > left; own.groups.pop_front()) {
    for (const Copy& copy : own.groups.front()) complete(copy);
  }
}

void Transfers::finish() {
  for (auto& [unit, own] : groups_) {
    own.groups.push_back(std::move(own.open));
    complete_groups(own, 0);
  }
  groups_.clear();
  loads_.clear();
  counters_.clear();
}

bool Transfers::reaches(const Copy& copy, int cube) {
  const std::int64_t mask = copy.inst->op == Op::tile_load ? copy.operands[2] : 0;
  return mask == 0 ? cube == copy.cube : (mask >> cube & 1) != 0;
}

std::int64_t Transfers::bytes_of(const Copy& load) const {
  const ir::Memory& buffer = launch_.kernel.memories[field(*load.inst, 0)];
  return load.inst->op == Op::bulk_load ? load.operands[3] : buffer.map->size() * ir::size_of(buffer.type);
}

void Transfers::complete(const Copy& copy) {
  const Op op = copy.inst->op;
  const ir::Memory& buffer = launch_.kernel.memories[field(*copy.inst, 0)];
  const ir::Bits filling = buffer.map && buffer.map->fill == Fill::nan ? ir::from_double(buffer.type.elem, NAN) : 0;
  const auto move = [&](std::byte* in_tile, std::byte* in_buffer, std::int64_t bytes) {
    if (is_load(op)) {
      std::copy_n(in_buffer != nullptr ? in_buffer : reinterpret_cast<const std::byte*>(&filling), bytes, in_tile);
    } else if (in_buffer != nullptr && (op == Op::tile_store || op == Op::bulk_store)) {
      std::copy_n(in_tile, bytes, in_buffer);
    } else if (in_buffer != nullptr) {
      combine_element(op, buffer.type.elem, in_tile, in_buffer);
    }
  };
  for (int cube = 0; cube < launch_.cubes; ++cube) {
    if (!reaches(copy, cube)) continue;
    for_each_piece(copy, cube, move);
    if (counts_on_barrier(op) && bytes_of(copy) > 0) {
      count(counter(cube, field(*copy.inst, 2), copy.operands[1]), 0, -bytes_of(copy));
    }
  }
}

void Transfers::for_each_piece(const Copy& copy, int cube, const VisitPiece& visit) {
  const ir::Inst& inst = *copy.inst;
  std::byte* const tile = launch_.shared_in(cube, field(inst, 1)) + copy.operands[0];
  if (ir::is_tile_copy(inst.op)) return for_each_element(copy, tile, visit);
  const std::span<const std::int64_t> part = std::span(copy.operands).last(2);  // Where in the buffer, and how much.
  if (part[1] > 0) visit(tile, launch_.base_of(field(inst, 0), nullptr) + part[0], part[1]);
  const int size = ir::size_of(launch_.kernel.memories[field(inst, 0)].type.elem);
  for (std::int64_t byte = part[1]; inst.op == Op::chunk_load && byte < 16; byte += size)
    visit(tile + byte, nullptr, size);
}

void Transfers::for_each_element(const Copy& copy, std::byte* tile, const VisitPiece& visit) {
  const Op op = copy.inst->op;
  const std::uint32_t memory = field(*copy.inst, 0);
  const TileFormat& format = *launch_.kernel.memories[memory].map;
  const Elem elem = launch_.kernel.memories[memory].type.elem, index = launch_.kernel.index();
  const int size = ir::size_of(elem), last = format.rank - 1, first = ir::first_coordinate(op);
  Position start = {}, shift = {}, shape = {}, strides = {};
  for (int axis = 0; axis <= last; ++axis) {
    const auto read = [&](Op what) {
      return ir::to_integer(index, launch_.read_info({what, index, {}, std::uint64_t{memory} * 8 + axis}));
    };
    start[axis] = copy.operands[first + axis];
    shape[axis] = read(Op::shape);
    strides[axis] = read(Op::stride);
  }
  const std::span<const std::int64_t> offsets = std::span(copy.operands).subspan(first + format.rank);
  std::ranges::copy(offsets, shift.begin() + last - offsets.size());

  Position row = start;
  for (std::int64_t i = 0; i < format.size(); ++i) {
    shift[last] = i % format.box[last];
    if (i > 0 && shift[last] == 0) next_row(format, start, shape, row);
    bool is_inside = true;
    std::int64_t element = 0;
    for (int axis = 0; axis <= last && is_inside; ++axis) {
      const std::int64_t coordinate = row[axis] + shift[axis];
      is_inside = coordinate >= 0 && coordinate < shape[axis];
      if (is_inside) element += coordinate * strides[axis];
    }
    // A chunk of 16 bytes moves within its row, by the number of its line of 128 bytes.
    const std::int64_t byte = i * size, line = byte / 128 % (format.span() / 16);
    visit(tile + (byte ^ line * 16), is_inside ? launch_.base_of(memory, nullptr) + element * size : nullptr, size);
  }
}

}  // namespace cubelet::interpreter
