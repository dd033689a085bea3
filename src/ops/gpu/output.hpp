// Where the sums of a pipelined product go.
#pragma once

#include <cubelet/runtime/tensor_map.hpp>

#include "ops/gpu/pipeline.hpp"
#include "ops/operands.hpp"

namespace cubelet::library {

/// On the host.
struct OutputBuffers {
  AnyBuffer out;
  Buffers extras;
  detail::TracedFunction epilogue;
  bool is_mapped = false;  ///< Whether it is written through a tensor map. `can_map` must hold.

  bool can_map() const;
};

/// In a kernel.
class Output {
 public:
  struct Form {
    AnyTensor::Form out;
    std::vector<AnyTensor::Form> extras;
    detail::TracedFunction epilogue;
    std::optional<LaunchArg<TensorMap<float, Tiled>>::CompilationArg> map;

    bool operator==(const Form&) const = default;
  };
  /// Calls `use(row, column, element)` for each element of a plane's sum.
  using Visit = std::function<void(const Index& row, const Index& column, const Element& sum)>;
  using Elements = std::function<void(const Visit& use)>;
  /// Writes a plane's block, which starts at `corner`.
  using Write = std::function<void(const Corner& corner, const Elements& elements)>;

  static Form register_buffers(const OutputBuffers& buffers, KernelLauncher& launcher);
  Output(const Form& form, KernelBuilder& builder);

  const AnyTensor& tensor() const { return out_; }
  /// Call it once, outside any branch.
  Write writer(const Pipeline& pipeline) const;

  template <class Sum>
  static Elements elements_of(plane::Matrix<Sum>& sum) {
    return [&sum](const Visit& use) {
      sum.apply_at([&](const Index& row, const Index& column, const Var<Sum>& element) {
        use(row, column, element);
        return element;
      });
    };
  }

 private:
  template <class T>
  Write writer_through(const TensorMap<T, Tiled>& map, const Pipeline& pipeline) const;

  Sink out_;
  Sources extras_;
  detail::TracedFunction epilogue_;
  std::function<Write(const Output&, const Pipeline&)> through_map_;
};

}  // namespace cubelet::library

template <>
struct cubelet::LaunchArg<cubelet::library::Output> {
  using RuntimeArg = library::OutputBuffers;
  using CompilationArg = library::Output::Form;

  static CompilationArg register_arg(const RuntimeArg& buffers, KernelLauncher& launcher) {
    return library::Output::register_buffers(buffers, launcher);
  }
  static library::Output expand(const CompilationArg& form, KernelBuilder& builder) { return {form, builder}; }
};
