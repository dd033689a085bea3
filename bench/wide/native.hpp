// Calls of the C functions in a shared library whose parameters are all pointers and `int`s.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "problems.hpp"

namespace wide {

/// A function with a problem's arguments. Its buffers are copies, in huge pages, as Cubelet's are.
class NativeCall {
 public:
  NativeCall(const std::string& library, const Problem& problem);

  /// With these arguments first.
  void operator()(const std::vector<int>& leading = {}) const;
  std::span<const std::byte> result() const { return {buffers_.back().get(), result_bytes_}; }

 private:
  void* function_;
  std::vector<std::shared_ptr<std::byte>> buffers_;
  std::vector<int> numbers_;
  std::size_t result_bytes_;
};

}  // namespace wide
