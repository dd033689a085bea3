// The skeleton of a product with a producer: the cube's last plane loads, and the others multiply and store.
#pragma once

#include "ops/gpu/output.hpp"
#include "ops/gpu/stages.hpp"

namespace cubelet::library {

template <class Sum>
struct ProducedProduct {
  const Pipeline& pipeline;
  const Output& out;
  Index steps;
  int stage_bytes;
  /// Starts the loads of a step into a stage.
  std::function<void(const Corner& corner, const Index& step, const Index& stage, const Barrier& full)> load;
  std::function<void(plane::Matrix<Sum>& sum, const Index& stage)> multiply;

  /// The body of a kernel.
  void run() const;
};

}  // namespace cubelet::library
