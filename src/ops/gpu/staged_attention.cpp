// Flash attention on tensor cores, where every unit copies a share of each tile. The values arrive during the first
// product, and the next keys during the second.
#include "ops/gpu/staged_attention.hpp"

#include <algorithm>
#include <numbers>

#include "ops/gpu/tile_attention.hpp"

namespace cubelet::library {
namespace {

template <class T>
void load_together(const HeadTiles<T>& tiles, const Position& head, const Index& first) {
  tiles.each_panel(0, head, first,
                   [&](const Array<T>& panel, const Position& at) { cube::load_tile(tiles.map, panel, at); });
}

void await_tiles() {
  wait_loads();
  fence_async();
  sync_cube();
}

template <class T>
void attend_with_stages(Heads<T> q, Heads<T> k, Heads<T> v, const Output& out, Comptime<TileAttention> form,
                        const F32& scale) {
  const HeadTiles<T> queries{q, form->features}, keys{k, form->features}, values{v, form->value_features};
  const Output::Write write = out.writer(form->for_output());
  QueryTile::for_each(out.tensor(), k.shape(1), k.shape(2), *form, [&](const QueryTile& tile) {
    RunningSoftmax softmax(*form, tile, plane_pos(), scale);
    load_together(queries, tile.head, tile.first);
    load_together(keys, tile.key_head, 0);
    for (const Index& block : range(tile.blocks).unroll(1)) {
      await_tiles();
      load_together(values, tile.key_head, block * form->keys);
      plane::Matrix<float> scores(plane_queries, form->keys);
      mma_async(scores, queries.matrix(), keys.transposed());
      softmax.weigh(scores, block);
      softmax.rescale();
      await_tiles();
      if_ (block + 1 < tile.blocks) load_together(keys, tile.key_head, (block + 1) * form->keys);
      mma_async(softmax.sums, plane::Matrix<T>(scores), values.matrix(), form->planes);
      wait_mma(softmax.sums);
    }
    softmax.finish(write);
  });
}

bool attend_with_all_units(const Call& call, const AttentionBuffers& buffers, const TileAttention& heads) {
  static const Strategies strategies("attention in stages",
                                     {{.rows = 128, .columns = 64}, {.rows = 64, .columns = 64}});
  const AnyBuffer& q = buffers.q;
  const auto fit = [&](const Plan& plan) -> std::optional<TileAttention> {
    TileAttention form = heads;
    // Only tests bring another device here, and it has little shared memory.
    form.keys = keeps_sums_in_registers(call) ? plan.columns : 32;
    for (form.planes = plan.rows / plane_queries; form.planes > 1; form.planes /= 2) {
      const bool is_needed = form.planes <= 4 || q.shape(2) > form.queries() / 2;
      if (is_needed && form.shared_bytes(call) <= call.properties().max_shared_memory) return form;
    }
    return std::nullopt;
  };
  if (!fit({.rows = 64, .columns = 64})) return false;
  strategies.run(call, {q, buffers.k, buffers.v}, [&](const Call& on, const Plan& plan) {
    const TileAttention form = fit(plan).value_or(heads);
    const Grid grid{.cubes = divide_up(q.shape(2), form.queries()) * q.shape(1) * q.shape(0),
                    .units = 32 * form.planes};
    among<f16, bf16>(q.elem, [&]<class T>() { buffers.launch<attend_with_stages<T>, T>(on, grid, form); });
  });
  return true;
}

}  // namespace

bool attend_in_stages(const Call& call, const AnyBuffer& q, const AnyBuffer& k, const AnyBuffer& v,
                      const AnyBuffer& out, bool causal, double scale) {
  constexpr int most_features = 256;
  if (bytes_of(q.elem) != 2 || q.shape(2) < plane_queries || k.size() == 0 || v.shape(3) > most_features ||
      !std::ranges::all_of(Buffers{q, k, v}, can_be_mapped)) {
    return false;
  }
  const std::optional<Feed> feed = feed_for(call, q.elem, {1, q.shape(2), k.shape(2), q.shape(3)});
  if (!feed) return false;
  const AttentionBuffers buffers{q, k, v, {out, {}, {}}, static_cast<float>(scale * std::numbers::log2e)};
  const TileAttention heads{causal, !(buffers.scale >= std::numeric_limits<float>::min()),
                            static_cast<int>(round_up(q.shape(3), panel_width)),
                            static_cast<int>(round_up(v.shape(3), panel_width))};
  return (feed == Feed::producer && attend_with_tma(call, buffers, heads)) ||
         attend_with_all_units(call, buffers, heads);
}

}  // namespace cubelet::library
