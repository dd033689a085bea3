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

/// Of each part. Those of the last that lie past the depth load zeros.
template <class T>
Index steps_of(const Matrices<T>& left, const Output& out, const Pipeline& pipeline, Orientation along_depth) {
  const Index all = divide_up(left.shape(along_depth.left ? -1 : -2), pipeline.tile.depth);
  return pipeline.parts == 1 ? all : Index((all - 1) / out.tensor().shape(0) + 1);
}

/// A tile's place in the product, and a step's in the whole depth.
std::pair<Corner, Index> in_product(const Pipeline& pipeline, const Corner& corner, const Index& step,
                                    const Index& steps) {
  if (pipeline.parts == 1) return {corner, step};
  return {{{corner.batch.begin() + 1, corner.batch.end()}, corner.row, corner.column}, corner.batch[0] * steps + step};
}

template <class Sum, class T>
void multiply_with_producer(Matrices<T> left, Matrices<T> right, const Output& out, Comptime<Pipeline> pipeline,
                            Comptime<Orientation> along_depth) {
  const Stages<T> a(left, *pipeline, true, along_depth->left), b(right, *pipeline, false, along_depth->right);
  const Index steps = steps_of(left, out, *pipeline, *along_depth);
  const auto load = [&](const Corner& corner, const Index& step, const Index& stage, const Barrier& full) {
    const std::pair<Corner, Index> at = in_product(*pipeline, corner, step, steps);
    for (int box = 0; box < a.boxes(); ++box)
      left.load(a.box(stage, box), a.coordinates(left, at.first, at.second, box), full);
    b.load_for_cluster(right, stage, full,
                       [&](const Index& box) { return b.coordinates(right, at.first, at.second, box); });
  };
  const auto multiply = [&](plane::Matrix<Sum>& sum, const Index& stage) {
    mma_async(sum, a.matrix(stage), b.matrix(stage));
  };
  ProducedProduct<Sum>{*pipeline, out, steps, a.bytes() + b.bytes(), load, multiply}.run();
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
  const Index steps = steps_of(left, out, *pipeline, *along_depth);
  const int ahead = pipeline->stages - 1;
  TileOrder(out.tensor(), *pipeline).for_each([&](const Corner& corner) {
    plane::Matrix<Sum> sum(pipeline->plane_rows(), pipeline->plane_columns());
    Ring loaded{pipeline->stages}, multiplied{pipeline->stages};
    for (const Index& step : range(0, steps + ahead).unroll(1)) {
      wait_loads(ahead - 1);
      sync_cube();
      if_ (step < steps) {
        const std::pair<Corner, Index> at = in_product(*pipeline, corner, step, steps);
        load_together(left, a, at.first, at.second, loaded.stage);
        load_together(right, b, at.first, at.second, loaded.stage);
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

/// Adds the parts in their order. A unit has one element.
template <class Sum>
void add_parts(const Source& parts, const Sink& out, const Sources& extras, Comptime<detail::TracedFunction> epilogue) {
  const Index column = absolute_pos_x(), row = cube_pos_y();
  if_ (column >= out.shape(-1)) return_();
  const Position batch = out.unravel(cube_pos_z(), out.rank() - 2);
  Var<Sum> sum;
  for (const Index& part : range(parts.shape(0)).unroll(4)) {
    Position at = {part};
    for (const Index& position : batch) at.push_back(position);
    sum += parts(at, {row, column}).template as<Sum>();
  }
  write_sum(out, extras, *epilogue, batch, row, column, sum);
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
  // A vector fills one row of a tile, and a large matrix still goes by as fast as memory gives it.
  constexpr std::int64_t large = 1 << 20;
  const bool takes_vector = shape.rows == 1 && bytes_of(factor) == 2 && shape.columns * shape.depth >= large;
  const std::optional<Feed> feed =
      feed_for(call, factor, {shape.batch, takes_vector ? 2 : shape.rows, shape.columns, shape.depth});
  if (!feed) return false;
  if (!takes_vector && given.out.stride(-2) < given.out.stride(-1)) {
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
  const PipelinedProduct product{*feed,
                                 factor,
                                 shape,
                                 out.is_mapped ? bytes_of(given.out.elem) : 0,
                                 right->along_depth ? 8 : 64,
                                 given.out.rank() < most_map_axes};
  const Buffers key = {given.left, given.right.numbers, given.out};
  product.run(call, key, [&, a = *left, b = *right](const Call& on, const Pipeline& pipeline, const Grid& grid) {
    with_pipeline_types(factor, [&]<class Sum, class T>() {
      const auto [rows, columns, depth] = pipeline.tile;
      const TensorMapArg<T, Tiled> first = a.map<T>(rows, depth), second = b.map<T>(columns / pipeline.cluster, depth);
      const Orientation along_depth{a.along_depth, b.along_depth};
      const bool is_split = pipeline.parts > 1, has_producer = product.feed == Feed::producer;
      const AnyBuffer parts =
          is_split ? empty_for_map(on, part_of(Shape(pipeline.parts), 0, 1, given.out.shape()), elem_of<Sum>())
                   : AnyBuffer();
      const OutputBuffers sums = is_split ? OutputBuffers{parts, {}, {}, has_producer} : out;
      Pipeline form = pipeline;
      form.parts = std::min(form.parts, 2);
      has_producer ? on.launch<multiply_with_producer<Sum, T>>(grid, first, second, sums, form, along_depth)
                   : on.launch<multiply_in_stages<Sum, T>>(grid, first, second, sums, form, along_depth);
      if (!is_split) return;
      constexpr int units = 256;
      on.launch<add_parts<Sum>>({.cubes = {divide_up(shape.columns, units), shape.rows, shape.batch}, .units = units},
                                parts, given.out, given.extras, given.epilogue);
    });
  });
  return true;
}

}  // namespace cubelet::library
