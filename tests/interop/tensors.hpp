// Another library's side of DLPack.
#pragma once

#include <cubelet/interop.hpp>

#include "../../src/runtime/dlpack.hpp"
#include "../runtime/common.hpp"

namespace cubelet::test {

inline dlpack::Versioned& inside(DLManagedTensorVersioned* tensor) {
  return *reinterpret_cast<dlpack::Versioned*>(tensor);
}
inline dlpack::Legacy& inside(DLManagedTensor* tensor) { return *reinterpret_cast<dlpack::Legacy*>(tensor); }

inline bool is_gpu() { return Device::best().name().find(':') != std::string::npos; }

inline dlpack::Place own_place() {
  return !is_gpu() ? dlpack::Place::cpu : Device::best().name()[0] == 'c' ? dlpack::Place::cuda : dlpack::Place::rocm;
}

/// Lends the numbers from 0 to 23, which lie on the best device, and counts the calls of its deleter.
struct Producer {
  explicit Producer(Shape sizes, Shape steps = {}) : shape(sizes), strides(steps) {
    Device::best().sync();
    const dlpack::Tensor tensor{memory.address(),
                                {own_place(), 0},
                                shape.rank(),
                                {dlpack::TypeCode::signed_integer, 32},
                                &shape[0],
                                strides.rank() > 0 ? &strides[0] : nullptr,
                                0};
    const auto count = [](auto* self) { ++static_cast<Producer*>(self->owner)->deletions; };
    managed = {1, 0, this, count, 0, tensor};
    old = {tensor, this, count};
  }
  Producer(const Producer&) = delete;
  Producer& operator=(const Producer&) = delete;
  ~Producer() { Device::best().sync(); }

  DLManagedTensorVersioned* versioned() { return reinterpret_cast<DLManagedTensorVersioned*>(&managed); }
  DLManagedTensor* legacy() { return reinterpret_cast<DLManagedTensor*>(&old); }

  Buffer<int> memory = Device::best().upload(counting(24));
  Shape shape, strides;
  dlpack::Versioned managed = {};
  dlpack::Legacy old = {};
  int deletions = 0;
};

}  // namespace cubelet::test
