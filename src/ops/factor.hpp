// A tensor of matrices that a kernel reads, whose numbers may be quantised.
#pragma once

#include <cubelet/ops/quantise.hpp>

#include "ops/call.hpp"

namespace cubelet::library {

constexpr int bits_of(ops::Code code) {
  return code == ops::Code::int2 ? 2 : code == ops::Code::int4 || code == ops::Code::e2m1 ? 4 : 8;
}

struct FactorForm {
  std::optional<ops::Quantisation> format = {};
  bool is_transposed = false;

  bool operator==(const FactorForm&) const = default;
};

/// On the host. All but the last two axes of the buffers are those of the batch.
struct FactorBuffers {
  AnyBuffer numbers, scales = {};
  FactorForm form = {};
  std::int64_t rows = 0, columns = 0;

  /// `matrices` has rank 2 or more.
  static FactorBuffers plain(const AnyBuffer& matrices);
  /// Refuses what is not consistent. It gives rank 2 or more.
  static FactorBuffers quantised(const Call& call, const ops::Quantised& x);

  Shape batch() const { return part_of(numbers.shape(), 0, -2); }
  FactorBuffers with_batch(const Shape& batch) const;
  /// A buffer with the factor's shape and the order of its strides, to plan by. It has no elements.
  AnyBuffer outline() const;
};

/// The shapes of the codes and of the scales of a quantised tensor.
std::pair<Shape, Shape> stored_shapes(const Call& call, const ops::Quantisation& format, const Shape& shape);

/// In a kernel.
struct Factor {
  Source numbers, scales;
  FactorForm form;

  Element operator()(const Position& batch, const Index& row, const Index& column) const;
  /// Of quantised numbers, as they are stored: one of a byte's codes, and the scale of a number.
  F32 code_at(const Position& batch, const Index& line, const Index& byte, const Index& place) const;
  F32 scale_at(const Position& batch, const Index& line, const Index& along) const;
};

}  // namespace cubelet::library

template <>
struct cubelet::LaunchArg<cubelet::library::Factor> {
  using Part = LaunchArg<library::Source>;
  using RuntimeArg = library::FactorBuffers;
  struct CompilationArg {
    Part::CompilationArg numbers, scales;
    library::FactorForm form;
    bool operator==(const CompilationArg&) const = default;
  };

  static CompilationArg register_arg(const RuntimeArg& factor, KernelLauncher& launcher) {
    return {Part::register_arg(factor.numbers, launcher), Part::register_arg(factor.scales, launcher), factor.form};
  }
  static library::Factor expand(const CompilationArg& known, KernelBuilder& builder) {
    return {Part::expand(known.numbers, builder), Part::expand(known.scales, builder), known.form};
  }
};
