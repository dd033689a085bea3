// Flash attention for sm_90, after the scheme of FlashAttention-3. One unit starts all loads. A group of four planes
// works out one block's softmax while the tensor cores multiply the weights of the block before by its values. The
// groups take turns to start their products, so that one's softmax also falls within another's products.
#include <algorithm>
#include <cubelet/lang/ptx.hpp>

#include "ops/gpu/architecture.hpp"
#include "ops/gpu/stages.hpp"
#include "ops/gpu/tile_attention.hpp"

namespace cubelet::library {
namespace {

/// The producer and each plane go round the stages on their own.
template <class T>
class Queue {
 public:
  Queue(const Heads<T>& map, int features, int stages, int planes)
      : tiles{map, features, stages}, full_(stages, 1), empty_(stages, planes), ring_{stages} {}

  void load(const Position& head, const Index& first) {
    const Barrier full = full_[ring_.stage];
    empty_[ring_.stage].wait(ring_.round + 1);
    full.arrive_and_expect(tiles.positions * tiles.features * static_cast<int>(sizeof(T)));
    tiles.each_panel(ring_.stage, head, first,
                     [&](const Array<T>& panel, const Position& at) { tiles.map.load(panel, at, full); });
    ring_.advance();
  }
  void await() const { full_[ring_.stage].wait(ring_.round); }
  const Index& stage() const { return ring_.stage; }
  void hand_back(const Bool& speaks_for_plane) {
    if_ (speaks_for_plane) arrive_after_reading(empty_[ring_.stage]);
    ring_.advance();
  }

  const HeadTiles<T> tiles;

 private:
  Barriers full_, empty_;
  Ring ring_;
};

I32 unchanged(I32 value) { return value; }

/// Gives `unit_pos_plane()`, since a piece of PTX needs a result. A cube starts with an equal share of 64 K registers
/// for each unit, 168 or 128, and the groups that multiply can take only as many as the producer's gives up.
I32 lane_after_moving_registers(const TileAttention& form, bool is_producer) {
  const I32 lane(unit_pos_plane());
  if (!form.moves_registers) return lane;
  const bool has_two = form.planes == 2 * form.group;
  const int count = is_producer ? (has_two ? 40 : 32) : (has_two ? 232 : 160);
  return ptx<unchanged>(
      fmt::format("setmaxnreg.{}.sync.aligned.u32 {}; mov.b32 %0, %1;", is_producer ? "dec" : "inc", count), lane);
}

template <class T>
void attend_with_producer(Heads<T> q, Heads<T> k, Heads<T> v, const Output& out, Comptime<TileAttention> form,
                          const F32& scale) {
  const int planes = form->planes, groups = planes / form->group;
  Queue<T> queries(q, form->features, 1, planes), keys(k, form->features, form->stages, planes),
      values(v, form->value_features, form->stages, planes);
  const Barriers turns(groups, form->group);
  const Output::Write write = out.writer(form->for_output());
  const Index plane = plane::broadcast(plane_pos(), 0), group = plane / form->group;
  Index turn(group == 0);  // The first group's first turn needs nobody's leave.

  // The keys go one block ahead of the values, as the products do.
  const auto produce = [&](const QueryTile& tile) {
    keys.load(tile.key_head, 0);
    queries.load(tile.head, tile.first);
    for (const Index& block : range(tile.blocks).unroll(1)) {
      if_ (block + 1 < tile.blocks) keys.load(tile.key_head, (block + 1) * form->keys);
      values.load(tile.key_head, block * form->keys);
    }
  };
  const auto consume = [&](const Bool& speaks, const QueryTile& tile) {
    RunningSoftmax softmax(*form, tile, plane, scale);
    const SharedMatrix<T> own = queries.tiles.matrix();
    // This also comes between a softmax and the wait for the product beside it, which ptxas would otherwise move up.
    const auto await_keys = [&](const Index& block) {
      if_ (block < tile.blocks) keys.await();
    };
    queries.await();
    keys.await();
    plane::Matrix<float> first(plane_queries, form->keys);
    mma_async(first, own, keys.tiles.transposed(keys.stage()));
    wait_mma(first);
    keys.hand_back(speaks);
    softmax.weigh(first, 0);
    await_keys(1);
    plane::Matrix<T> weights(first);
    const auto add_values = [&] {
      values.await();
      mma_async(softmax.sums, weights, values.tiles.matrix(values.stage()), form->group);
    };

    for (const Index& block : range(1, tile.blocks).unroll(1)) {
      plane::Matrix<float> scores(plane_queries, form->keys);
      if (groups > 1) turns[group].wait(turn++);
      mma_async(scores, own, keys.tiles.transposed(keys.stage()));
      add_values();
      if (groups > 1) {
        if_ (speaks) arrive_after_reading(turns[(group + 1) % groups]);
      }
      wait_mma(scores);
      keys.hand_back(speaks);
      softmax.weigh(scores, block);
      await_keys(block + 1);
      wait_mma(softmax.sums);
      values.hand_back(speaks);
      softmax.rescale();
      weights.apply([](const Var<T>& /*old*/, const F32& weight) { return Var<T>(weight); }, scores);
    }
    queries.hand_back(speaks);
    add_values();
    wait_mma(softmax.sums);
    values.hand_back(speaks);
    softmax.finish(write);
  };

  const auto each_tile = [&](const auto& work) {
    QueryTile::for_each(out.tensor(), k.shape(1), k.shape(2), *form, work);
  };
  if_ (plane < planes) {
    const Bool speaks = lane_after_moving_registers(*form, false) == 0;
    each_tile([&](const QueryTile& tile) { consume(speaks, tile); });
  } else {
    if_ ((lane_after_moving_registers(*form, true) == 0) & (plane == planes)) each_tile(produce);
  }
}

/// A plan's rows are queries, and its columns keys. With smaller tiles, if the shapes or the room ask for them.
std::optional<TileAttention> fit(const Call& call, const Plan& plan, const AttentionBuffers& buffers,
                                 TileAttention form) {
  constexpr int group_queries = 4 * plane_queries, most_stages = 4;
  const bool is_real = keeps_sums_in_registers(call);  // Only tests bring another device here.
  // A third group leaves each fewer registers, and is not worth a tile that is much emptier.
  const std::int64_t all = divide_up(buffers.q.shape(2), group_queries);
  const int width = form.value_features;
  const bool suits_three = width == panel_width && 15 * round_up(all, 3) <= 16 * round_up(all, 2);
  const int most_groups = all == 1 ? 1 : std::min(plan.rows / group_queries, suits_three ? 3 : 2);
  form.group = is_real ? 4 : 1;
  form.piece = !buffers.out.is_mapped ? 0 : is_real && width % 128 == 0 ? 128 : panel_width;
  for (int groups = most_groups; groups > 0; --groups) {
    form.planes = groups * form.group;
    form.moves_registers = groups > 1 && target_of(call.stream.device()).starts_with("sm_90a");
    const int most_keys = !is_real                                  ? 32
                          : width > 128 || buffers.k.shape(2) <= 64 ? 64
                                                                    : std::min(plan.columns, groups == 3 ? 112 : 128);
    for (const int keys : {most_keys, is_real ? 64 : 16}) {
      form.keys = keys;
      for (form.stages = most_stages; form.stages >= 2; --form.stages) {
        if (form.shared_bytes(call) <= call.properties().max_shared_memory) return form;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

bool attend_with_tma(const Call& call, AttentionBuffers buffers, const TileAttention& heads) {
  static const Strategies strategies(
      "attention with a producer",
      {{.rows = 192, .columns = 128}, {.rows = 128, .columns = 128}, {.rows = 192, .columns = 64}});
  const AnyBuffer& q = buffers.q;
  buffers.out.is_mapped = buffers.out.can_map();
  if (!fit(call, {.rows = 64, .columns = 64}, buffers, heads)) return false;
  strategies.run(call, {q, buffers.k, buffers.v}, [&](const Call& on, const Plan& plan) {
    const TileAttention form = fit(on, plan, buffers, heads).value_or(heads);
    // Cubes that stay load their next tile while they finish the last. Causal tiles differ too much to be dealt out.
    const std::int64_t tiles = divide_up(q.shape(2), form.queries()) * q.shape(1) * q.shape(0);
    const std::int64_t staying = std::max(processors_of(on.stream.device()), 2);
    const Grid grid{.cubes = form.causal ? tiles : std::min(tiles, staying),
                    .units = 32 * (form.planes + (form.moves_registers ? form.group : 1))};
    among<f16, bf16>(q.elem, [&]<class T>() { buffers.launch<attend_with_producer<T>, T>(on, grid, form); });
  });
  return true;
}

}  // namespace cubelet::library
