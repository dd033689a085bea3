#pragma once

#include <cubelet/codegen/definition.hpp>
#include <cubelet/core/tile_format.hpp>
#include <cubelet/lang/memory.hpp>

namespace cubelet {

/// Traces one kernel. From its construction until `finish`, the kernel language records into it on this thread.
/// Buffers are bound in the order in which they are asked for, and so are the scalars of each type.
class CUBELET_API KernelBuilder {
  using Location = detail::Location;

 public:
  explicit KernelBuilder(const KernelSettings& settings);
  KernelBuilder(const KernelBuilder&) = delete;
  KernelBuilder& operator=(const KernelBuilder&) = delete;
  ~KernelBuilder();

  /// The next buffer, as an array. A `Vec` also needs its `width`.
  template <class T>
  Array<T> array(const std::string& name = "", int width = 0, Location where = detail::here()) {
    return Array<T>(add_buffer(describe<T>(name, -1, -1), detail::element_type<T>(), width, where));
  }

  /// The next buffer, as a tensor. If `unit_axis` is not -1, that axis must have stride 1, and costs no multiplication.
  template <class T>
  Tensor<T> tensor(const std::string& name, int rank, int unit_axis = -1, int width = 0,
                   Location where = detail::here()) {
    check_rank(rank, unit_axis, where);
    return Tensor<T>(add_buffer(describe<T>(name, rank, unit_axis), detail::element_type<T>(), width, where));
  }

  /// The next scalar. A struct counts as its words: `u32`, or `u16` or `u8` if it is aligned less.
  template <class T>
  Var<T> scalar(const std::string& name = "", Location where = detail::here()) {
    static_assert(!detail::is_vec<T>, "A vector cannot be a scalar argument. Pass its components.");
    return Var<T>(add_scalar(detail::element_type<T>(), name, where));
  }

  /// The next buffer, as the tensor of a tensor map. `LaunchArg<TensorMap<T, Kind>>` is the way to call this.
  detail::View add_tensor_map(const detail::TileFormat& format, Elem elem, Visibility visibility);

  const KernelSettings& settings() const;

  /// Ends the trace. Throws if native control flow left a traced branch or loop.
  KernelExpansion finish();

 private:
  template <class T>
  static BufferInfo describe(const std::string& name, int rank, int unit_axis) {
    static_assert(detail::elem_of<T>() != Elem::index, "A buffer cannot hold Index, whose width varies.");
    return {.name = name,
            .visibility = std::is_const_v<T> ? Visibility::read : Visibility::read_write,
            .rank = rank,
            .unit_axis = unit_axis};
  }
  static void check_rank(int rank, int unit_axis, Location where);
  detail::View add_buffer(BufferInfo buffer, detail::ElementType type, int width, Location where);
  detail::Place add_scalar(detail::ElementType type, const std::string& name, Location where);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cubelet
