#include "ops/gpu/pipeline.hpp"

#include <algorithm>
#include <bit>

#include "ops/gpu/architecture.hpp"

namespace cubelet::library {
namespace {

constexpr int line_bytes = 128;  // Of the widest swizzle.
constexpr int sum_bytes = 4;

/// A plan's depth counts bytes, and its units are those that multiply. `docs/tensor-cores.md` works out the occupancy.
/// Its items are the parts of the depth. The first `defaults` are the choices of the default plan.
struct Plans {
  std::vector<Plan> all;
  std::size_t defaults;
  Strategies strategies;

  Plans(const std::string& name, std::size_t choices, std::vector<Plan> plans)
      : all(plans), defaults(choices), strategies(name, (plans.insert(plans.begin(), Plan()), plans)) {}
};

const Plans& plans_for(Feed feed) {
  static const Plans by_all("product fed by all units", 3,
                            {{.units = 256, .rows = 128, .columns = 256, .depth = 128, .stages = 3},
                             {.units = 128, .rows = 128, .columns = 128, .depth = 64, .stages = 4},
                             {.units = 128, .rows = 64, .columns = 64, .depth = 128, .stages = 4},
                             {.units = 128, .rows = 128, .columns = 128, .depth = 128, .stages = 3},
                             {.units = 256, .rows = 256, .columns = 128, .depth = 64, .stages = 4},
                             {.units = 128, .items = 4, .rows = 64, .columns = 64, .depth = 128, .stages = 4}});
  static const Plans by_one(
      "product fed by a producer", 5,
      {{.units = 256, .rows = 128, .columns = 256, .depth = 128, .stages = 3, .cluster = 2},
       {.units = 256, .rows = 128, .columns = 128, .depth = 128, .stages = 6, .cluster = 2},
       {.units = 128, .rows = 64, .columns = 128, .depth = 128, .stages = 8},
       {.units = 128, .rows = 64, .columns = 64, .depth = 128, .stages = 8},
       {.units = 256, .rows = 128, .columns = 192, .depth = 128, .stages = 4, .cluster = 2},
       {.units = 256, .rows = 128, .columns = 256, .depth = 128, .stages = 4, .cluster = 2},
       {.units = 256, .rows = 128, .columns = 256, .depth = 128, .stages = 4},
       {.units = 256, .items = 2, .rows = 128, .columns = 128, .depth = 128, .stages = 6, .cluster = 2},
       {.units = 128, .items = 4, .rows = 64, .columns = 128, .depth = 128, .stages = 8}});
  return feed == Feed::producer ? by_one : by_all;
}

class Planner {
 public:
  Planner(const Call& call, const PipelinedProduct& product)
      : product_(product),
        room_(call.properties().max_shared_memory),
        sums_are_shared_(!keeps_sums_in_registers(call)),
        processors_(std::max(processors_of(call.stream.device()), 2)) {}

  /// With fewer stages, if need be. Nothing if even two do not fit.
  std::optional<Pipeline> fit(Plan plan) const {
    // Only tests bring another device here, and it would be slow to check large tiles.
    if (sums_are_shared_)
      plan = {.units = 64,
              .items = plan.items,
              .rows = 32,
              .columns = 64,
              .depth = 64,
              .stages = 3,
              .cluster = plan.cluster};
    const bool has_producer = product_.feed == Feed::producer;
    const int planes = plan.units / 32, down = has_producer ? planes : plan.rows > 128 ? 4 : 2;
    Pipeline pipeline{
        {plan.rows, plan.columns, plan.depth / bytes_of(product_.factor)}, plan.stages, down, planes / down};
    // An odd tile's partner would only multiply zeros.
    const std::int64_t tiles_down = divide_up(product_.shape.rows, plan.rows);
    const bool shares_evenly = sums_are_shared_ || plan.columns / plan.cluster % product_.right_box == 0;
    if (shares_evenly && (tiles_down % plan.cluster == 0 || tiles_down > 16)) pipeline.cluster = plan.cluster;
    // No part is empty.
    const std::int64_t steps = divide_up(product_.shape.depth, pipeline.tile.depth);
    if (product_.may_split) pipeline.parts = static_cast<int>(divide_up(steps, divide_up(steps, plan.items)));
    const int box = staged_bytes(pipeline) == 0 ? 0 : line_bytes / staged_bytes(pipeline);
    for (; pipeline.stages >= 2; --pipeline.stages) {
      for (int pieces = 1; pieces <= 4; ++pieces) {
        pipeline.piece = box == 0 ? 0 : plan.columns / pieces;
        const bool is_whole = box == 0 || plan.columns % (pieces * box) == 0;
        if (is_whole && shared_bytes(pipeline) <= room_) return pipeline;
      }
    }
    return std::nullopt;
  }

  /// The plan that is reckoned quickest. The depth is split only where processors would be idle, and the gain is clear.
  std::optional<Pipeline> choose(std::span<const Plan> plans) const {
    constexpr int most_parts = 16;
    constexpr double doubt = 1.2;
    std::optional<Pipeline> best;
    double least = 0;
    for (Plan plan : plans) {
      for (; plan.items <= (product_.may_split ? most_parts : 1); ++plan.items) {
        const std::optional<Pipeline> other = fit(plan);
        if (!other || (other->parts > 1 && tiles(*other) > processors_)) break;
        const double cost = cycles(*other) * (other->parts > 1 ? doubt : 1);
        if (best && cost >= least) continue;
        best = other;
        least = cost;
      }
    }
    return best;
  }

  /// With a producer, the cubes stay for tile after tile, so that it loads the next while the last is being stored.
  Grid grid(const Pipeline& pipeline) const {
    if (product_.feed == Feed::all_units) return {.cubes = tiles(pipeline), .units = 32 * pipeline.planes()};
    return {.cubes = std::min(tiles(pipeline), processors_ - processors_ % pipeline.cluster),
            .units = 32 * (pipeline.planes() + 1),
            .cluster = pipeline.cluster};
  }

 private:
  /// An estimate from the H100's stated rates: a step of 128 x 256 by 128 bytes takes its tensor cores 1,024 cycles.
  /// Small tiles load more for each product. Parts cost a second launch, and their sums' way to memory and back.
  double cycles(const Pipeline& pipeline) const {
    constexpr double area_per_cycle = 60, idle_steps = 2, launch = 5000, bytes_per_cycle = 2500;
    const auto [rows, columns, depth] = pipeline.tile;
    const auto [batch, all_rows, all_columns, all_depth] = product_.shape;
    const auto bytes =
        static_cast<double>(divide_up(divide_up(all_depth, depth), pipeline.parts) * depth * bytes_of(product_.factor));
    const double each = (bytes / line_bytes + idle_steps) * (rows + 64) * (columns + 64) / area_per_cycle;
    const auto traffic = static_cast<double>(batch * all_rows * all_columns * pipeline.parts * 2 * sum_bytes);
    return static_cast<double>(divide_up(tiles(pipeline), processors_)) * each +
           (pipeline.parts > 1 ? launch + traffic / bytes_per_cycle : 0);
  }

  std::int64_t tiles(const Pipeline& pipeline) const {
    const ProductShape& shape = product_.shape;
    return shape.batch * pipeline.parts * round_up(divide_up(shape.rows, pipeline.tile.rows), pipeline.cluster) *
           divide_up(shape.columns, pipeline.tile.columns);
  }

  std::int64_t shared_bytes(const Pipeline& pipeline) const {
    const auto [rows, columns, depth] = pipeline.tile;
    const std::int64_t stage = std::int64_t{rows + columns} * depth * bytes_of(product_.factor), barriers = 1024;
    return pipeline.stages * stage + std::int64_t{rows} * pipeline.piece * staged_bytes(pipeline) + barriers;
  }

  int staged_bytes(const Pipeline& pipeline) const {
    return pipeline.parts == 1 ? product_.staged_bytes : product_.feed == Feed::producer ? sum_bytes : 0;
  }

  const PipelinedProduct& product_;
  std::int64_t room_;
  bool sums_are_shared_;
  std::int64_t processors_;
};

}  // namespace

std::optional<Feed> feed_for(const Call& call, Elem factor, const ProductShape& shape) {
  constexpr std::int64_t fewest_elements = 1024,
                         least_depth = 16;  // Below, the general kernel's small tiles waste less.
  bool has_type = false;
  with_pipeline_types(factor, [&]<class Sum, class T>() { has_type = true; });
  const bool has_vector = shape.rows == 1 || shape.columns == 1;
  if (!has_type || has_vector || shape.rows * shape.columns < fewest_elements || shape.depth < least_depth)
    return std::nullopt;
  const int architecture = architecture_of(call);
  if (architecture < (factor == Elem::e4m3 || factor == Elem::e5m2 ? 89 : 80)) return std::nullopt;
  return architecture == 90 ? Feed::producer : Feed::all_units;
}

void PipelinedProduct::run(const Call& call, const Buffers& key,
                           const std::function<void(const Call&, const Pipeline&, const Grid&)>& launch) const {
  const Plans& plans = plans_for(feed);
  const Planner planner(call, *this);
  plans.strategies.run(call, key, [&](const Call& on, const Plan& plan) {
    std::optional<Pipeline> best = plan.stages == 0 ? std::nullopt : planner.fit(plan);
    if (!best) best = planner.choose(std::span(plans.all).first(plans.defaults));
    if (!best) on.refuse("no tile fits in the device's {} bytes of shared memory.", on.properties().max_shared_memory);
    launch(on, *best, planner.grid(*best));
  });
}

bool can_be_mapped(const AnyBuffer& buffer) {
  bool can = buffer.rank() <= most_map_axes && reinterpret_cast<std::uintptr_t>(buffer.raw.address()) % 16 == 0;
  for (int axis = 0; axis < buffer.rank(); ++axis) {
    const std::int64_t stride = buffer.stride(axis);
    const bool suits = axis == buffer.rank() - 1 ? stride == 1 : stride > 0 && stride * bytes_of(buffer.elem) % 16 == 0;
    can = can && (buffer.shape(axis) == 1 || suits) && buffer.shape(axis) <= INT32_MAX - 1024;
  }
  return can;
}

AnyBuffer empty_for_map(const Call& call, const Shape& shape, Elem elem) {
  const std::int64_t length = shape[shape.rank() - 1];
  const AnyBuffer padded = call.empty(with_size(shape, -1, round_up(length, 16 / bytes_of(elem))), elem);
  return sliced(padded, shape.rank() - 1, 0, length);
}

Swizzle swizzle_of(std::int64_t row_bytes) {
  return static_cast<Swizzle>(std::countr_zero<std::uint64_t>(row_bytes / 16));
}

Tiled swizzled_tiles(const AnyBuffer& tensor, int rows, int columns) {
  Shape shape;
  for (int axis = 0; axis < tensor.rank() - 2; ++axis) shape.push_back(1);
  return {.shape = part_of(shape, 0, shape.rank(), {rows, columns}),
          .swizzle = swizzle_of(std::int64_t{columns} * bytes_of(tensor.elem)),
          .l2_promotion = L2Promotion::bytes128};
}

TileOrder::TileOrder(const AnyTensor& out, const Pipeline& pipeline)
    : out_(out),
      pipeline_(pipeline),
      down_(divide_up(out.shape(-2), std::int64_t{pipeline.tile.rows} * pipeline.cluster)),
      across_(divide_up(out.shape(-1), pipeline.tile.columns)) {}

/// The tiles go down a band of rows, and then to the next column.
void TileOrder::for_each(const std::function<void(const Corner&)>& work) const {
  constexpr int band_rows = 2048;
  const int cluster = pipeline_.cluster, band = band_rows / (pipeline_.tile.rows * cluster);
  const Index each = down_ * across_;
  Index all = each;
  for (int axis = 0; axis < out_.rank() - 2; ++axis) all *= out_.shape(axis);
  for (const Index& number : range(cube_pos_x() / cluster, all, cube_count_x() / cluster)) {
    const Index matrix = out_.rank() == 2 ? Index(0) : Index(number / each), tile = number - matrix * each;
    const Index top = tile / (across_ * band) * band, rest = tile - top * across_, height = min(down_ - top, band);
    const Index column = rest / height, row = (top + rest - column * height) * cluster + cube_pos_x() % cluster;
    work({out_.unravel(matrix, out_.rank() - 2), row * pipeline_.tile.rows, column * pipeline_.tile.columns});
  }
}

}  // namespace cubelet::library
