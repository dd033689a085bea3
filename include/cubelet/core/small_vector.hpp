#pragma once

#include <cstddef>
#include <cubelet/core/export.hpp>
#include <type_traits>

namespace cubelet::detail {

/// A block of `new_bytes` on the heap that starts with the `old_bytes` at `old`.
CUBELET_API void* grow_block(const void* old, std::size_t old_bytes, std::size_t new_bytes);

/// A list of plain values that allocates only when it holds more than `N`.
template <class T, std::size_t N>
class SmallVector {
  static_assert(std::is_trivial_v<T>);

 public:
  SmallVector() {}  // `= default` would let `{}` zero the whole array.
  SmallVector(const SmallVector& other) { assign(other.data_, other.size_); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) assign(other.data_, other.size_);
    return *this;
  }
  ~SmallVector() { free_block(); }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }

  void clear() { size_ = 0; }
  /// New values are unspecified.
  void resize(std::size_t size) {
    if (size > capacity_) [[unlikely]] {
      T* const grown = static_cast<T*>(grow_block(data_, size_ * sizeof(T), 2 * size * sizeof(T)));
      free_block();
      data_ = grown;
      capacity_ = 2 * size;
    }
    size_ = size;
  }
  void push_back(T value) {
    resize(size_ + 1);
    data_[size_ - 1] = value;
  }
  void assign(const T* values, std::size_t count) {
    resize(count);
    for (std::size_t i = 0; i < count; ++i) data_[i] = values[i];
  }

 private:
  void free_block() {
    if (data_ != first_) ::operator delete(data_);
  }

  T* data_ = first_;
  std::size_t size_ = 0, capacity_ = N;
  T first_[N];
};

}  // namespace cubelet::detail
