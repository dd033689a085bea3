#include <cstring>
#include <cubelet/core/small_vector.hpp>
#include <new>

namespace cubelet::detail {

void* grow_block(const void* old, std::size_t old_bytes, std::size_t new_bytes) {
  return std::memcpy(::operator new(new_bytes), old, old_bytes);
}

}  // namespace cubelet::detail
