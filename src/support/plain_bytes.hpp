// Plain data to and from bytes, as this machine holds it.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace cubelet {

template <class T>
void put_plain(std::string& bytes, std::span<const T> items) {
  if (!items.empty()) bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

/// From the start of `bytes`. `require(false)` must throw.
template <class T, class Require>
std::vector<T> take_plain(std::string_view& bytes, std::uint64_t count, Require require) {
  require(count <= bytes.size() / sizeof(T));
  std::vector<T> items(count);
  if (count > 0) std::memcpy(items.data(), bytes.data(), count * sizeof(T));
  bytes.remove_prefix(count * sizeof(T));
  return items;
}

}  // namespace cubelet
