// The plan of a product whose factors pass through stages in shared memory, on NVIDIA's GPUs from sm_80 on.
#pragma once

#include <cubelet/lang/staging.hpp>

#include "ops/product.hpp"

namespace cubelet::library {

inline constexpr int most_map_axes = 5;

enum class Feed : std::uint8_t {
  all_units,  ///< Every unit copies a share of each tile, and multiplies: `cp.async` and `mma`.
  producer,   ///< One unit starts the copies of whole tiles, and the other planes multiply: TMA and `wgmma`.
};

/// How the device is best fed with such factors. Nothing if it has no asynchronous copies or no tensor cores for them.
std::optional<Feed> feed_for(const Call& call, Elem factor, const ProductShape& shape);

/// Calls `use.operator()<Sum, Factor>()` for a type that `feed_for` takes.
template <class Use>
void with_pipeline_types(Elem factor, Use use) {
  among<f16, bf16, tf32, e4m3, e5m2>(factor, [&]<class T>() { use.template operator()<float, T>(); });
  among<std::int8_t>(factor, [&]<class T>() { use.template operator()<std::int32_t, T>(); });
}

/// What a kernel is specialised on.
struct Pipeline {
  Tile tile;
  int stages;
  int planes_down, planes_across;  ///< Those that multiply.
  int cluster = 1;                 ///< Cubes below each other, which share their right factor.
  int piece = 0;                   ///< The columns of the result that wait in shared memory at a time.
  /// Of the depth. If there are several, the result has a first axis for them, and no kernel depends on their number.
  int parts = 1;

  int planes() const { return planes_down * planes_across; }
  int plane_rows() const { return tile.rows / planes_down; }
  int plane_columns() const { return tile.columns / planes_across; }

  bool operator==(const Pipeline&) const = default;
};

struct PipelinedProduct {
  Feed feed;
  Elem factor;
  ProductShape shape;
  int staged_bytes;   ///< Of an element of the result, or 0 if that does not pass through shared memory.
  int right_box = 8;  ///< A cube loads a multiple of so many columns of the right factor.
  bool may_split = false;

  /// Does `launch` by the default plan, or by the quickest.
  void run(const Call& call, const Buffers& key,
           const std::function<void(const Call&, const Pipeline&, const Grid&)>& launch) const;
};

/// If not, the sums of `mma_async` take shared memory.
inline bool keeps_sums_in_registers(const Call& call) { return call.stream.device().name().starts_with("cuda"); }

/// Whether a tensor map can describe the buffer.
bool can_be_mapped(const AnyBuffer& buffer);
/// A new buffer that can be, since its rows are padded.
AnyBuffer empty_for_map(const Call& call, const Shape& shape, Elem elem);
/// Tiles of so many rows of a tensor's last two axes, swizzled. A row has 32, 64 or 128 bytes.
Tiled swizzled_tiles(const AnyBuffer& tensor, int rows, int columns);
Swizzle swizzle_of(std::int64_t row_bytes);

/// In a kernel: where a tile of the result lies.
struct Corner {
  Position batch;
  Index row, column;
};

/// The tiles of `out`, in an order that keeps the factors of those under way in the cache.
class TileOrder {
 public:
  TileOrder(const AnyTensor& out, const Pipeline& pipeline);

  /// Calls `work` for each tile of this cube. A cluster takes tiles below each other, of which some may lie outside.
  void for_each(const std::function<void(const Corner&)>& work) const;

 private:
  const AnyTensor& out_;
  const Pipeline& pipeline_;
  Index down_, across_;
};

}  // namespace cubelet::library
