// Python's side of DLPack: a tensor travels in a capsule, which whoever takes the tensor renames.
#pragma once

#include <nanobind/nanobind.h>

#include <cubelet/interop.hpp>

namespace swiglu {

template <class Managed>
constexpr bool is_versioned = std::is_same_v<Managed, DLManagedTensorVersioned>;
template <class Managed>
constexpr const char* capsule_name = is_versioned<Managed> ? "dltensor_versioned" : "dltensor";

template <class T, class Managed = DLManagedTensorVersioned>
cubelet::Buffer<T> from_capsule(const cubelet::Stream& stream, const nanobind::capsule& capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), capsule_name<Managed>) == 0) {
    if constexpr (is_versioned<Managed>) return from_capsule<T, DLManagedTensor>(stream, capsule);
    throw nanobind::value_error("the capsule holds no DLPack tensor, or one that was taken already.");
  }
  cubelet::Buffer<T> buffer = cubelet::from_dlpack<T>(stream, static_cast<Managed*>(capsule.data()));
  PyCapsule_SetName(capsule.ptr(), is_versioned<Managed> ? "used_dltensor_versioned" : "used_dltensor");
  return buffer;
}

template <class Managed>
nanobind::object to_capsule(Managed* tensor) {
  const auto drop_unless_taken = [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, capsule_name<Managed>) == 0) return;
    cubelet::delete_dlpack(static_cast<Managed*>(PyCapsule_GetPointer(capsule, capsule_name<Managed>)));
  };
  return nanobind::steal(PyCapsule_New(tensor, capsule_name<Managed>, drop_unless_taken));
}

}  // namespace swiglu
