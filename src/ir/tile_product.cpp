#include "ir/tile_product.hpp"

#include <fmt/core.h>

namespace cubelet::ir {
namespace {

/// `side` is that of the sum which the factor spans.
std::optional<std::string> check_tile_factor(const Kernel& kernel, const TileFactor& factor, int side, int depth,
                                             Elem sum) {
  if (factor.memory >= kernel.memories.size()) return "no such memory";
  const Memory& array = kernel.memories[factor.memory];
  if (!array.exposed || array.arrivals > 0 || array.alignment < factor.alignment()) {
    return "a factor is in no aligned, exposed array";
  }
  if (factor.is_held()) return "a right factor is held";
  const std::int64_t size = size_of(array.type.elem), outer = std::int64_t{side} * factor.planes;
  const std::int64_t line = (factor.along_depth ? depth : outer) * size;
  if (outer % 8 != 0 || line % factor.span() != 0) {
    return fmt::format(
        "a SharedMatrix has sides that are multiples of 8 and lines of whole panels, but one has {} lines "
        "of {} bytes, and a swizzle of {}",
        factor.along_depth ? outer : depth, line, factor.span());
  }
  if (outer * depth * size > array.bytes()) {
    return fmt::format("a SharedMatrix has {} bytes, but \"{}\" has {}", outer * depth * size, array.name,
                       array.bytes());
  }
  return find_factor_fault(array.type.elem, sum);
}

std::optional<std::string> check_held_factor(const Kernel& kernel, const Inst& each) {
  const Value sum = each.operands[0], left = find_other_matrix(kernel, each);
  if (left == none) return "the sum of mma_async is its left factor too. Multiply a copy";
  const MatrixShape wanted{shape_of(kernel, sum).rows, static_cast<int>(each.immediate)};
  if (kernel[left].immediate != wanted.immediate()) return "a held factor has the wrong shape";
  return find_factor_fault(kernel.type_of(left).elem, kernel.type_of(sum).elem);
}

}  // namespace

std::optional<std::string> find_factor_fault(Elem factor, Elem sum) {
  const bool adds = sum == Elem::i32   ? factor == Elem::i8 || factor == Elem::u8 || factor == Elem::i32
                    : sum == Elem::f32 ? !is_integer(factor) && factor != Elem::boolean && factor != Elem::f64
                                       : factor == sum && (sum == Elem::f16 || sum == Elem::f64);
  if (adds) return std::nullopt;
  return "floats of up to 32 bits add to f32, f16 also to f16, f64 to f64, and i8, u8 and i32 to i32";
}

std::optional<std::string> find_tile_product_fault(const Kernel& kernel, const Inst& each) {
  for (const int start : {TileProduct::left_start, TileProduct::right_start}) {
    if (!kernel.constant(each.operands[start + 1])) return "a factor's form is no constant";
  }
  if (each.immediate == 0 || each.immediate % 8 != 0 || each.immediate > MatrixShape::max_side) {
    return fmt::format("a product's depth is a multiple of 8 up to {}, not {}", MatrixShape::max_side, each.immediate);
  }
  const auto [left, right, depth] = TileProduct::of(kernel, each);
  const MatrixShape shape = shape_of(kernel, each.operands[0]);
  const std::int64_t planes = kernel.settings.cube_dim.product() / kernel.settings.device.plane_dim;
  if (shape.of_cube) return "the sum of mma_async is a plane's";
  if (left.planes * right.planes > planes) {
    return fmt::format("a product has {} x {} blocks of its sum's shape, but the cube has only {} planes", left.planes,
                       right.planes, planes);
  }
  const Elem sum = kernel.type_of(each.operands[0]).elem;
  if (auto fault =
          left.is_held() ? check_held_factor(kernel, each) : check_tile_factor(kernel, left, shape.rows, depth, sum))
    return fault;
  return check_tile_factor(kernel, right, shape.columns, depth, sum);
}

}  // namespace cubelet::ir
