// Flash attention on tensor cores. Each plane has 16 queries, whose sums stay in its registers. Its scores pass through
// shared memory, where two units take each query's, and come back as the left factor of the second product. The values
// arrive during the first product, and the next keys during the second.
#include "ops/gpu/staged_attention.hpp"

#include <algorithm>
#include <cubelet/lang/ptx.hpp>
#include <cubelet/runtime/tensor_map.hpp>
#include <numbers>

#include "ops/gpu/pipeline.hpp"
#include "ops/lines.hpp"

namespace cubelet::library {
namespace {

constexpr int plane_queries = 16, block_keys = 64, panel_width = 64;
constexpr int score_pitch = block_keys + 8;  // So that neither the fragments nor the rows collide in a bank.
constexpr float unseen = -std::numeric_limits<float>::infinity();

/// Some positions of one head in shared memory, with all their features.
template <class T>
struct HeadTile {
  const TensorMap<const T, Tiled>& map;
  int features;
  int positions = map.tile_shape(2);
  Array<T> array = shared<T>(std::int64_t{positions} * features);

  void load(const Index& head, const Index& first) const {
    for (int feature = 0; feature < features; feature += panel_width) {
      cube::load_tile(map, array.slice(feature * positions, array.size()), {cube_pos_z(), head, first, feature});
    }
  }
  SharedMatrix<T> matrix() const { return {array, positions, features}; }
  SharedMatrix<T> transposed() const {
    return {array, features, positions, Swizzle::bytes128, MatrixOrder::column_major};
  }
};

F32 exact_power(F32 x) { return exp2(x); }
/// One instruction, since it flushes what is too small to count beside the greatest weight, which is 1.
F32 power_of_two(const F32& x) { return ptx<exact_power>("ex2.approx.ftz.f32 %0, %1;", x); }

/// What a unit knows of its query. It has four of every eight keys, and its neighbour the others.
struct RunningSoftmax {
  static constexpr int width = 4, vectors = block_keys / 2 / width;

  Index row = unit_pos() / 2, half = unit_pos() % 2;
  F32 peak = unseen, total = 0;

  /// Turns a block's scores, of which the query sees the first `seen`, into weights in a swizzled tile. It gives what
  /// the sums so far are now worth. `scale` includes the change of base to 2.
  template <class T>
  F32 weigh(const Array<float>& scores, const Array<T>& weights, const F32& scale, const Index& seen) {
    std::vector<F32> own;
    for (int i = 0; i < vectors; ++i) {
      const Var<Vec<float>> four = scores.vectorized(width)[row * (score_pitch / width) + half + 2 * i];
      for (int k = 0; k < width; ++k) own.push_back(four[k] * scale);
    }
    if_ (seen < block_keys) {
      const Index own_seen = seen - half * width;
      for (int i = 0; i < vectors * width; ++i)
        own[i] = select(i / width * 2 * width + i % width < own_seen, own[i], unseen);
    }
    const F32 greatest = max(peak, combine_all<F32>(own, [](const F32& a, const F32& b) { return max(a, b); }));
    const F32 next = max(greatest, plane::shuffle_xor(greatest, 1)), base = select(next == unseen, 0, next);
    for (F32& score : own) score = power_of_two(score - base);
    const Array<Vec<T>> fours = weights.vectorized(width);
    for (int i = 0; i < vectors; ++i) {
      Var<Vec<T>> four = splat(Var<T>(), width);
      for (int k = 0; k < width; ++k) four[k] = Var<T>(own[i * width + k]);
      fours[row * (block_keys / width) + (i ^ row % 8) * 2 + half] = four;
    }
    const F32 worth = power_of_two(peak - base);
    total = total * worth + combine_all<F32>(own, std::plus());
    peak = next;
    return worth;
  }
};

struct StagedHeads {
  bool causal;
  int features, value_features;  ///< In whole panels.

  bool operator==(const StagedHeads&) const = default;
};

void await_tiles() {
  wait_loads();
  fence_async();
  sync_cube();
}

/// The grid's y counts heads, and its z the batch.
template <class T>
void attend_with_stages(TensorMap<const T, Tiled> q, TensorMap<const T, Tiled> k, TensorMap<const T, Tiled> v,
                        Tensor<T> out, Comptime<StagedHeads> form, const F32& scale) {
  const HeadTile<T> queries{q, form->features}, keys{k, form->features}, values{v, form->value_features};
  const int count = queries.positions;
  const Array<float> scores = shared<float>(std::int64_t{count} * score_pitch);
  const Array<T> weights = shared<T>(std::int64_t{count} * block_keys);
  // The last queries see most, so they start first.
  const Index first_query = (cube_count_x() - 1 - cube_pos_x()) * count, top = plane_pos() * plane_queries;
  const Index head = cube_pos_y(), key_head = head / (q.shape(1) / k.shape(1)), length = k.shape(2);
  const auto end_for = [&](const Index& row) {
    return form->causal ? min(length - q.shape(2) + first_query + row + 1, length) : length;
  };
  const auto factor_of = [&](const Index& row) -> F32& { return scores[row * score_pitch + block_keys]; };

  RunningSoftmax softmax;
  plane::Matrix<float> sums(plane_queries, form->value_features);
  const auto rescale = [&](const F32& factor) {
    if_ (softmax.half == 0) factor_of(softmax.row) = factor;
    sums.apply_at(
        [&](const Index& row, const Index& /*feature*/, const F32& sum) { return sum * factor_of(top + row); });
  };
  const Index end = end_for(count - 1);
  queries.load(head, first_query);
  keys.load(key_head, 0);
  for (const Index& first_key : range(0, end, block_keys).unroll(1)) {
    await_tiles();
    plane::Matrix<float> products(plane_queries, block_keys);
    mma_async(products, queries.matrix(), keys.transposed());
    values.load(key_head, first_key);
    products.apply_at([&](const Index& row, const Index& key, const F32& product) {
      scores[(top + row) * score_pitch + key] = product;
      return product;
    });
    rescale(softmax.weigh(scores, weights, scale, end_for(softmax.row) - first_key));
    await_tiles();
    mma_async(sums, SharedMatrix<T>{weights, count, block_keys}, values.matrix());
    if_ (first_key + block_keys < end) keys.load(key_head, first_key + block_keys);
    wait_mma(sums);
  }
  wait_loads();
  const F32 total = softmax.total + plane::shuffle_xor(softmax.total, 1);
  rescale(select(total == 0, 0, 1 / total));
  const Index rows = out.shape(2) - first_query - top;
  sums.apply_at([&](const Index& row, const Index& feature, const F32& sum) {
    if_ ((row < rows) & (feature < out.shape(3)))
      out(cube_pos_z(), head, first_query + top + row, feature) = Var<T>(sum);
    return sum;
  });
}

std::int64_t shared_bytes_for(const Call& call, const StagedHeads& form, std::int64_t queries) {
  const std::int64_t halves = (queries + block_keys) * form.features + (queries + form.value_features) * block_keys;
  const std::int64_t sums = keeps_sums_in_registers(call) ? 0 : form.value_features + block_keys;
  return 2 * halves + 4 * queries * (score_pitch + sums);
}

}  // namespace

bool attend_in_stages(const Call& call, const AnyBuffer& q, const AnyBuffer& k, const AnyBuffer& v,
                      const AnyBuffer& out, bool causal, double scale) {
  constexpr int fewest_queries = 64, most_features = 256;  // The first is of a cube.
  static const Strategies strategies("attention in stages", {{.rows = 128}, {.rows = fewest_queries}});
  const StagedHeads form{causal, static_cast<int>(round_up(q.shape(3), panel_width)),
                         static_cast<int>(round_up(v.shape(3), panel_width))};
  const auto fits = [&](int queries) {
    return shared_bytes_for(call, form, queries) <= call.properties().max_shared_memory;
  };
  if (bytes_of(q.elem) != 2 || q.shape(2) < plane_queries || k.size() == 0 || form.value_features > most_features ||
      !std::ranges::all_of(Buffers{q, k, v}, can_be_mapped) || !fits(fewest_queries) ||
      !feed_for(call, q.elem, {1, q.shape(2), k.shape(2), q.shape(3)})) {
    return false;
  }
  strategies.run(call, {q, k, v}, [&](const Call& on, const Plan& plan) {
    const int queries = q.shape(2) > fewest_queries && fits(plan.rows) ? plan.rows : fewest_queries;
    const Grid grid{.cubes = {divide_up(q.shape(2), queries), q.shape(1), q.shape(0)}, .units = 2 * queries};
    among<f16, bf16>(q.elem, [&]<class T>() {
      const auto map = [](const AnyBuffer& buffer, int positions) {
        return tensor_map(Buffer<T>(buffer.raw), swizzled_tiles(buffer, positions, panel_width));
      };
      on.launch<attend_with_stages<T>>(grid, map(q, queries), map(k, block_keys), map(v, block_keys),
                                       Buffer<T>(out.raw), form, static_cast<float>(scale * std::numbers::log2e));
    });
  });
  return true;
}

}  // namespace cubelet::library
