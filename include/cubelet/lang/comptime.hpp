#pragma once

#include <utility>

namespace cubelet {

/// A kernel's parameter whose value is known while tracing. Each new value, by `==`, is a new kernel.
template <class T>
class Comptime {
 public:
  Comptime(T value) : value_(std::move(value)) {}
  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }

 private:
  T value_;
};

}  // namespace cubelet
