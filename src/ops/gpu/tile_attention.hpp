// What the kernels of flash attention on tensor cores share. Each plane has 16 queries, whose scores, weights and sums
// stay in its registers.
#pragma once

#include "ops/gpu/output.hpp"

namespace cubelet::library {

inline constexpr int plane_queries = 16, panel_width = 64;

/// What a kernel is specialised on.
struct TileAttention {
  bool causal;
  bool scales_first;             ///< Unless the scale is positive, so that the greatest product has the greatest score.
  int features, value_features;  ///< In whole panels.
  int planes = 0, keys = 0;      ///< Those that multiply, and those of a block.
  int stages = 1;
  int piece = 0;                 ///< As in a `Pipeline`.
  int group = 1;                 ///< The planes that multiply together.
  bool moves_registers = false;  ///< From the producer's group to the others.

  int queries() const { return planes * plane_queries; }
  Pipeline for_output() const { return {{queries(), value_features, keys}, stages, planes, 1, 1, piece}; }
  std::int64_t shared_bytes(const Call& call) const;

  bool operator==(const TileAttention&) const = default;
};

/// The host's side of a call.
struct AttentionBuffers {
  AnyBuffer q, k, v;
  OutputBuffers out;
  float scale;  ///< It includes the change of base to 2.

  template <auto Kernel, class T>
  void launch(const Call& call, const Grid& grid, const TileAttention& form) const {
    const auto map = [](const AnyBuffer& buffer, int positions) {
      return tensor_map(Buffer<T>(buffer.raw), swizzled_tiles(buffer, positions, panel_width));
    };
    call.launch<Kernel>(grid, map(q, form.queries()), map(k, form.keys), map(v, form.keys), out, form, scale);
  }
};

/// For sm_90. It gives false, and does nothing, if no tile fits.
bool attend_with_tma(const Call& call, AttentionBuffers buffers, const TileAttention& heads);

template <class T>
using Heads = TensorMap<const T, Tiled>;

/// Stages in shared memory, each for some positions of one head with all their features.
template <class T>
struct HeadTiles {
  const Heads<T>& map;
  int features, stages = 1;
  int positions = map.tile_shape(2);
  Array<T> array = shared<T>(std::int64_t{stages} * positions * features);

  /// Calls `load(tile, coordinates)` for each panel of a stage.
  template <class Load>
  void each_panel(const Index& stage, const Position& head, const Index& first, const Load& load) const {
    for (int feature = 0; feature < features; feature += panel_width)
      load(from(stage, feature), Position{head[0], head[1], first, feature});
  }
  SharedMatrix<T> matrix(const Index& stage = 0) const { return {from(stage, 0), positions, features}; }
  SharedMatrix<T> transposed(const Index& stage = 0) const {
    return {from(stage, 0), features, positions, Swizzle::bytes128, MatrixOrder::column_major};
  }

 private:
  Array<T> from(const Index& stage, int feature) const {
    return array.slice((stage * features + feature) * positions, array.size());
  }
};

/// The queries that a cube has at a time.
struct QueryTile {
  Position head, key_head;  ///< Each with its batch.
  Index first;
  Index seen;    ///< The keys that the first query sees.
  Index blocks;  ///< Of keys, and at least one.

  /// Calls `work` for each of this cube's.
  static void for_each(const AnyTensor& out, const Index& key_heads, const Index& keys, const TileAttention& form,
                       const std::function<void(const QueryTile&)>& work);
};

/// A plane's sums of weighted values, which are scaled down whenever a query's greatest score grows.
class RunningSoftmax {
 public:
  RunningSoftmax(const TileAttention& form, const QueryTile& tile, const Index& plane, const F32& scale);

  /// Turns the products of the queries and a block of keys into weights. It leaves `sums` alone.
  void weigh(plane::Matrix<float>& scores, const Index& block);
  /// Brings `sums` to the scale of the latest weights.
  void rescale();
  void finish(const Output::Write& write);

  plane::Matrix<float> sums;

 private:
  const TileAttention& form_;
  Corner corner_;
  Index seen_;
  F32 scale_;
  plane::Matrix<float> peaks_, totals_, worth_;
};

}  // namespace cubelet::library
