#include "problems.hpp"

namespace wide {

std::span<const Listing> listings() {
#define KERNEL(name, has_barriers, group) {#name, has_barriers, #group, problems::name},
  static constexpr Listing all[] = {
#include "list.inc"
  };
#undef KERNEL
  return all;
}

}  // namespace wide
