// SwiGLU, a * sigmoid(a) * b, and its gradients, on tensors of any rank and strides.
#pragma once

#include <cubelet/cubelet.hpp>

namespace swiglu {

using cubelet::Array, cubelet::Index, cubelet::Tensor, cubelet::Var;

/// Element `i`, counting with the last axis fastest. The loop over the axes runs while tracing.
template <class T>
Var<T> element(Tensor<const T> x, Index i) {
  std::vector<Index> position(x.rank());
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    position[axis] = i % x.shape(axis);
    i /= x.shape(axis);
  }
  if (x.rank() > 0) position[0] = i;
  return x.at(position);
}

template <class T>
void forward(Tensor<const T> a, Tensor<const T> b, Array<T> y) {
  Index i = cubelet::absolute_pos();
  if_ (i < y.size()) {
    Var<T> gate = element(a, i);
    y[i] = gate / (1 + exp(-gate)) * element(b, i);
  }
}

template <class T>
void backward(Tensor<const T> a, Tensor<const T> b, Tensor<const T> dy, Array<T> da, Array<T> db) {
  Index i = cubelet::absolute_pos();
  if_ (i < da.size()) {
    Var<T> gate = element(a, i), sigmoid = 1 / (1 + exp(-gate)), slope = element(dy, i);
    da[i] = slope * element(b, i) * sigmoid * (1 + gate * (1 - sigmoid));
    db[i] = slope * gate * sigmoid;
  }
}

}  // namespace swiglu
