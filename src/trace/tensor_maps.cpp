// Recording the copies of a tensor map. The rules of the instructions become bounds checks around them, so that no
// device ever sees a copy that breaks one.
#include <cubelet/lang/staging.hpp>
#include <numeric>

#include "trace/transfers.hpp"

namespace cubelet::detail {
namespace {

using trace::ViewData;

class TileCopy : public trace::TransferTrace {
 public:
  TileCopy(const View& map_view, const View& tile_view, Location where)
      : TransferTrace(where),
        map(trace.resolve(map_view)),
        tile(trace.resolve(tile_view)),
        format(format_of(map_view, where)),
        allowed(trace.integer(Elem::boolean, 1)) {
    expose(tile, format.alignment());
    if (memory(tile.memory).bytes() < bytes()) {
      trace.fail("a tile has {} bytes, but \"{}\" has {}. Size it with map.tile_size().", bytes(),
                 memory(tile.memory).name, memory(tile.memory).bytes());
    }
    address = with(Op::mul, offset_of(tile), tile.element_bytes());
  }

  std::int64_t bytes() const { return format.size() * tile.element_bytes(); }

  /// Whether the slice of shared memory can take a tile.
  ir::Value check_tile() { return holds_tile(tile, format.size(), format.alignment(), "a copy's"); }

  std::vector<ir::Value> check_coordinates(const TileCoordinates& at, bool stores) {
    if (at.count != static_cast<std::size_t>(format.rank)) {
      trace.fail("the map has rank {}, but the number of coordinates is {}.", format.rank, at.count);
    }
    std::vector<ir::Value> coordinates;
    for (int axis = 0; axis < format.rank; ++axis) {
      const ir::Value given = coordinates.emplace_back(trace.resolve(at.values[axis]));
      const auto demand = [&](ir::Value holds, const std::string& fault) {
        allowed = both(allowed, rule(holds, given, "a copy's coordinate", fmt::format("on axis {} {}", axis, fault)));
      };
      demand(between(given, stores ? 0 : INT32_MIN, INT32_MAX),
             stores ? "is negative or too large for a store" : "does not fit in 32 bits");
      if (axis == format.rank - 1) {
        demand(is_multiple(given, 16 / tile.element_bytes()), "is no multiple of 16 bytes");
      } else if (format.is_spatial(axis)) {
        const ir::Value after_lower = trace.apply(Op::le, number(format.lower[axis]), given);
        demand(both(after_lower, trace.apply(Op::lt, given, with(Op::add, map.shape[axis], format.upper[axis]))),
               "is not between the map's corners");
      }
    }
    return coordinates;
  }

  std::vector<ir::Value> check_offsets(const TileCoordinates& offsets) {
    if (offsets.count != static_cast<std::size_t>(format.spatial_axes())) {
      trace.fail("a load from this map takes {} offsets, not {}.", format.spatial_axes(), offsets.count);
    }
    const int most = format.kind == TileKind::im2col_wide ? 31 : (1 << ir::corner_bits(format)) - 1;
    std::vector<ir::Value> values;
    for (const Value offset : std::span(offsets.values, offsets.count)) {
      const ir::Value given = values.emplace_back(trace.resolve(offset));
      allowed =
          both(allowed, rule(between(given, 0, most), given, "a copy's offset", fmt::format("is not 0 to {}", most)));
    }
    return values;
  }

  /// A coordinate that keeps the rules, of a tile that lies outside the tensor.
  int outside(int axis) const { return axis == format.rank - 1 ? -256 : format.lower[axis]; }

  /// Whether the whole tile at these coordinates lies in the tensor.
  ir::Value is_inside(const std::vector<ir::Value>& at) {
    ir::Value inside = allowed;
    for (int axis = 0; axis < format.rank; ++axis) {
      const ir::Value last = with(Op::sub, map.shape[axis], format.box[axis]);
      inside = both(inside, both(trace.apply(Op::le, number(0), at[axis]), trace.apply(Op::le, at[axis], last)));
    }
    return inside;
  }

  /// Neighbouring units take neighbouring chunks of 16 bytes. From one round to the next a unit's addresses most often
  /// move by constants, which stay apart so that the compiler sees it.
  void load_shares(const std::vector<ir::Value>& at, bool may_overhang) {
    const std::int64_t units = trace.builder.kernel.settings.cube_dim.product(), chunks = bytes() / 16;
    const std::int64_t period = std::lcm(format.alignment() / 16, chunks_per_row());
    const ir::Value unit = trace.emit(Op::unit_pos, Elem::index, false, {}, ir::all_axes);
    for (std::int64_t first = 0; first < chunks; first += units) {
      const auto load = [&] {
        load_chunk(at, with(Op::add, unit, first % period), first - first % period, may_overhang);
      };
      first + units <= chunks ? load() : branch(with(Op::lt, unit, chunks - first), load);
    }
  }

  const ViewData map, tile;
  const TileFormat format;
  ir::Value address = ir::none;
  ir::Value allowed;  ///< Whether the coordinates and the offsets keep their rules.

 private:
  int chunks_per_row() const { return format.box[format.rank - 1] * tile.element_bytes() / 16; }

  /// The chunk is number `own + further` of the tile.
  void load_chunk(const std::vector<ir::Value>& at, ir::Value own, std::int64_t further, bool may_overhang) {
    const int last = format.rank - 1, size = tile.element_bytes();
    const ir::Value row = with(Op::add, with(Op::div, own, chunks_per_row()), further / chunks_per_row());
    ir::Value element = trace.apply(Op::add, at[last], with(Op::mul, with(Op::rem, own, chunks_per_row()), 16 / size));
    const ir::Value left = trace.apply(Op::sub, map.shape[last], element);
    const ir::Value count = with(Op::min, with(Op::max, left, 0), 16 / size);
    ir::Value inside = both(allowed, trace.apply(Op::le, number(0), element));
    const std::int64_t rows = format.size() / format.box[last];
    std::int64_t inner = 1;
    for (int axis = last - 1; axis >= 0; inner *= format.side(axis--)) {
      ir::Value position = inner == rows ? number(0) : with(Op::div, row, inner);
      if (inner * format.side(axis) < rows) position = with(Op::rem, position, format.side(axis));
      position = trace.apply(Op::add, at[axis], with(Op::mul, position, format.steps[axis]));
      inside =
          both(inside, both(trace.apply(Op::le, number(0), position), trace.apply(Op::lt, position, map.shape[axis])));
      element = trace.apply(Op::add, element, trace.apply(Op::mul, position, map.strides[axis]));
    }
    const ir::Value in_tile = with(Op::add, swizzled(with(Op::mul, own, 16), format.span(), 1), further * 16);
    const ir::Value to = trace.apply(Op::add, address, in_tile), from = with(Op::mul, element, size);
    const ir::Value brought = may_overhang ? either(inside, with(Op::mul, count, size), 0) : number(16);
    trace.emit_statement(Op::chunk_load, {to, from, brought}, ir::pack_fields(map.memory, tile.memory));
  }
};

}  // namespace

TileFormat format_of(const View& map, Location where) {
  trace::TransferTrace in(where);
  const ir::Memory& tensor = in.memory(in.trace.resolve(map).memory);
  if (!tensor.map) in.trace.fail("\"{}\" is no tensor map.", tensor.name);
  return *tensor.map;
}

int tile_side(const View& map, int axis, Location where) {
  const TileFormat format = format_of(map, where);
  const int rank = format.kind == TileKind::tiled ? format.rank : 2;
  if (axis < -rank || axis >= rank) trace::Trace::at(where).fail("a tile has {} axes, and so no axis {}.", rank, axis);
  const int counted = (axis + rank) % rank;
  return format.side(counted == rank - 1 ? format.rank - 1 : counted);
}

Value swizzle_index(const View& map, Value index, Location where) {
  trace::TransferTrace in(where);
  const int span = format_of(map, where).span();
  return in.trace.handle(in.swizzled(in.trace.resolve(index), span, in.trace.resolve(map).element_bytes()));
}

void load_tile(const View& map, const View& tile, const TileCoordinates& at, const TileCoordinates& offsets,
               const View& barrier, const Value* cubes, Location where) {
  TileCopy copy(map, tile, where);
  trace::Trace& trace = copy.trace;
  const ViewData counter = copy.own_barrier(barrier);
  const ir::Value position = copy.offset_of(counter), fits = copy.check_tile();
  const std::vector<ir::Value> coordinates = copy.check_coordinates(at, false), shifts = copy.check_offsets(offsets);

  ir::Value wanted = copy.exists(counter), mask = copy.number(0);
  const bool spreads = cubes != nullptr && copy.cluster_cubes() > 1;
  if (cubes != nullptr) {
    const int all = (1 << copy.cluster_cubes()) - 1;
    const ir::Value given = trace.resolve(*cubes);
    const ir::Value is_known = copy.rule(copy.between(given, 0, all), given, "a multicast's mask",
                                         fmt::format("names more than the cluster's {} cubes", copy.cluster_cubes()));
    wanted = copy.both(copy.both(wanted, is_known), copy.with(Op::ne, given, 0));
    if (spreads) mask = given;
  }
  const std::uint32_t counters = spreads ? copy.window_on(counter.memory) : counter.memory;
  if (spreads) copy.window_on(copy.tile.memory);

  const auto load = [&] {
    std::vector<ir::Value> operands = {copy.address, position, mask};
    for (int axis = 0; axis < copy.format.rank; ++axis) {
      operands.push_back(copy.either(copy.allowed, coordinates[axis], copy.outside(axis)));
    }
    for (const ir::Value shift : shifts) operands.push_back(copy.either(copy.allowed, shift, 0));
    trace.emit_statement(Op::tile_load, std::move(operands),
                         ir::pack_fields(copy.map.memory, copy.tile.memory, counter.memory));
  };
  // Those that wait for a load that is dropped must still go on.
  const auto complete = [&](int cube) {
    const ir::Value there = copy.with(Op::add, position, cube * copy.memory(counter.memory).count);
    trace.emit_statement(Op::barrier_complete, {there, copy.number(copy.bytes())}, counters);
  };
  const auto drop = [&] {
    if (!spreads) return complete(0);
    for (int cube = 0; cube < copy.cluster_cubes(); ++cube) {
      copy.branch(copy.with(Op::ne, copy.with(Op::bit_and, mask, 1 << cube), 0), [&] { complete(cube); });
    }
  };
  copy.branch(wanted, [&] { copy.branch(fits, load, drop); });
}

void load_tile_together(const View& map, const View& tile, const TileCoordinates& at, Location where) {
  TileCopy copy(map, tile, where);
  if (copy.format.fill != Fill::zero) copy.trace.fail("cube::load_tile fills with zeros, and the map with NaN.");
  const ir::Value fits = copy.check_tile();
  const std::vector<ir::Value> coordinates = copy.check_coordinates(at, false);
  const auto whole = [&] { copy.load_shares(coordinates, false); };
  const auto in_part = [&] { copy.load_shares(coordinates, true); };
  copy.branch(fits, [&] { copy.branch(copy.is_inside(coordinates), whole, in_part); });
}

void store_tile(Op op, const View& map, const View& tile, const TileCoordinates& at, Location where) {
  TileCopy copy(map, tile, where);
  if (op != Op::tile_store && !ir::can_reduce(op, copy.map.type.elem)) {
    copy.trace.fail("a tensor map of {} has no store_{}.", ir::name_of(copy.map.type.elem),
                    ir::info(op).name.substr(5));
  }
  for (int axis = 0; axis < copy.format.rank; ++axis) {
    if (copy.format.lower[axis] >= 0 && copy.format.upper[axis] <= 0) continue;
    copy.trace.fail("a store needs corners inside the tensor, but those on axis {} are {} and {}.", axis,
                    copy.format.lower[axis], copy.format.upper[axis]);
  }
  const ir::Value fits = copy.check_tile();
  std::vector<ir::Value> operands = copy.check_coordinates(at, true);
  operands.insert(operands.begin(), copy.address);
  copy.branch(copy.both(fits, copy.allowed),
              [&] { copy.trace.emit_statement(op, operands, ir::pack_fields(copy.map.memory, copy.tile.memory)); });
}

}  // namespace cubelet::detail
