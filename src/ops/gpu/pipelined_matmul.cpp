#include <algorithm>

#include "ops/gpu/producer.hpp"
#include "ops/gpu/products.hpp"

namespace cubelet::library {
namespace {

/// For each factor, whether the last axis of its map is the depth.
struct Orientation {
  bool left, right;

  bool operator==(const Orientation&) const = default;
};

template <class T>
using Matrices = TensorMap<const T, Tiled>;

template <class T>
Index steps_of(const Matrices<T>& left, const Pipeline& pipeline, Orientation along_depth) {
  return divide_up(left.shape(along_depth.left ? -1 : -2), pipeline.tile.depth);
}

template <class Sum, class T>
void multiply_with_producer(Matrices<T> left, Matrices<T> right, const Output& out, Comptime<Pipeline> pipeline,
                            Comptime<Orientation> along_depth) {
  const Stages<T> a(left, *pipeline, true, along_depth->left), b(right, *pipeline, false, along_depth->right);
  const auto load = [&](const Corner& corner, const Index& step, const Index& stage, const Barrier& full) {
    for (int box = 0; box < a.boxes(); ++box)
      left.load(a.box(stage, box), a.coordinates(left, corner, step, box), full);
    b.load_for_cluster(right, stage, full, [&](const Index& box) { return b.coordinates(right, corner, step, box); });
  };
  const auto multiply = [&](plane::Matrix<Sum>& sum, const Index& stage) {
    mma_async(sum, a.matrix(stage), b.matrix(stage));
  };
  ProducedProduct<Sum>{*pipeline, out, steps_of(left, *pipeline, *along_depth), a.bytes() + b.bytes(), load, multiply}
      .run();
}

template <class T>
void load_together(const Matrices<T>& map, const Stages<T>& stages, const Corner& corner, const Index& step,
                   const Index& stage) {
  for (int box = 0; box < stages.boxes(); ++box) {
    cube::load_tile(map, stages.box(stage, box), stages.coordinates(map, corner, step, box));
  }
}

/// While one stage is multiplied, the loads of all the others are under way.
template <class Sum, class T>
void multiply_in_stages(Matrices<T> left, Matrices<T> right, const Output& out, Comptime<Pipeline> pipeline,
                        Comptime<Orientation> along_depth) {
  const Stages<T> a(left, *pipeline, true, along_depth->left), b(right, *pipeline, false, along_depth->right);
  const Output::Write write = out.writer(*pipeline);
  const Index steps = steps_of(left, *pipeline, *along_depth);
  const int ahead = pipeline->stages - 1;
  TileOrder(out.tensor(), *pipeline).for_each([&](const Corner& corner) {
    plane::Matrix<Sum> sum(pipeline->plane_rows(), pipeline->plane_columns());
    Ring loaded{pipeline->stages}, multiplied{pipeline->stages};
    for (const Index& step : range(0, steps + ahead).unroll(1)) {
      wait_loads(ahead - 1);
      sync_cube();
      if_ (step < steps) {
        load_together(left, a, corner, step, loaded.stage);
        load_together(right, b, corner, step, loaded.stage);
      }
      loaded.advance();
      if_ (step >= ahead) {
        mma_async(sum, a.matrix(multiplied.stage), b.matrix(multiplied.stage));
        wait_mma(sum);
        multiplied.advance();
      }
    }
    write({corner.batch, corner.row + plane_pos() % pipeline->planes_down * pipeline->plane_rows(),
           corner.column + plane_pos() / pipeline->planes_down * pipeline->plane_columns()},
          Output::elements_of(sum));
  });
}

/// A factor as a tensor map takes it, with its contiguous axis last.
struct MappedFactor {
  AnyBuffer lines;
  bool along_depth;

  /// The depth is the last axis of `matrices`.
  static std::optional<MappedFactor> of(const AnyBuffer& matrices) {
    const AnyBuffer own = unrepeated(matrices);
    if (can_be_mapped(own)) return MappedFactor{own, true};
    if (can_be_mapped(transposed(own))) return MappedFactor{transposed(own), false};
    return std::nullopt;
  }

  /// Tensor cores transpose only elements of 16 bits.
  void make_readable(const Call& call) {
    if (along_depth || bytes_of(lines.elem) == 2) return;
    const AnyBuffer given = transposed(lines);
    *this = {empty_for_map(call, given.shape(), given.elem), true};
    copy_elements(call, given, lines);
  }

  /// `side` is what one cube loads of a tile.
  template <class T>
  TensorMapArg<T, Tiled> map(int side, int depth) const {
    constexpr int widest = 128 / sizeof(T);
    return tensor_map(Buffer<T>(lines.raw), along_depth ? swizzled_tiles(lines, side, depth)
                                                        : swizzled_tiles(lines, depth, std::min(side, widest)));
  }
};

}  // namespace

bool multiply_in_pipeline(const Call& call, Operands given) {
  const Elem factor = given.left.elem;
  if (given.right.form.format || given.right.numbers.elem != factor) return false;
  ProductShape shape{product_of(given.right.batch()), given.out.shape(-2), given.out.shape(-1), given.right.rows};
  const std::optional<Feed> feed = feed_for(call, factor, shape);
  if (!feed) return false;
  if (given.out.stride(-2) < given.out.stride(-1)) {
    given = transposed(given);
    std::swap(shape.rows, shape.columns);
  }
  std::optional<MappedFactor> left = MappedFactor::of(given.left),
                              right = MappedFactor::of(transposed(given.right.numbers));
  if (!left || !right) return false;
  left->make_readable(call);
  right->make_readable(call);

  OutputBuffers out{given.out, given.extras, given.epilogue};
  out.is_mapped = feed == Feed::producer && out.can_map();
  const PipelinedProduct product{*feed, factor, shape, out.is_mapped ? bytes_of(given.out.elem) : 0};
  const Buffers key = {given.left, given.right.numbers, given.out};
  product.run(call, key, [&, a = *left, b = *right](const Call& on, const Pipeline& pipeline, const Grid& grid) {
    with_pipeline_types(factor, [&]<class Sum, class T>() {
      const auto [rows, columns, depth] = pipeline.tile;
      const TensorMapArg<T, Tiled> first = a.map<T>(rows, depth), second = b.map<T>(columns / pipeline.cluster, depth);
      const Orientation along_depth{a.along_depth, b.along_depth};
      product.feed == Feed::producer
          ? on.launch<multiply_with_producer<Sum, T>>(grid, first, second, out, pipeline, along_depth)
          : on.launch<multiply_in_stages<Sum, T>>(grid, first, second, out, pipeline, along_depth);
    });
  });
  return true;
}

}  // namespace cubelet::library
