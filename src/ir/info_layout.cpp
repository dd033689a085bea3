#include "ir/info_layout.hpp"

#include <algorithm>

namespace cubelet::ir {

InfoLayout::InfoLayout(const Kernel& kernel)
    : entry_size_(size_of(kernel.index())), scalars_(kernel.scalars.size()), memories_(kernel.memories.size()) {
  const auto take = [&](std::size_t bytes) { return (size_ += bytes) - bytes; };
  const auto pad = [&] { size_ = (size_ + 7) / 8 * 8; };

  for (int group = 0; group < detail::elem_count; ++group) {
    const auto elem = static_cast<Elem>(group);
    for (std::size_t i = 0; i < scalars_.size(); ++i) {
      if (kernel.scalars[i].elem == elem) scalars_[i] = take(elem == Elem::index ? entry_size_ : size_of(elem));
    }
    pad();
  }

  const std::vector<std::uint32_t> buffers = kernel.memories_in(Space::global);
  for (const std::uint32_t buffer : buffers) memories_[buffer].length = take(entry_size_);
  for (const std::uint32_t buffer : buffers) take(kernel.memories[buffer].rank < 0 ? 0 : 2 * entry_size_);
  pad();

  const auto axes = [&](std::uint32_t buffer) { return std::max(kernel.memories[buffer].rank, 0) * entry_size_; };
  for (const std::uint32_t buffer : buffers) memories_[buffer].shape = take(axes(buffer));
  for (const std::uint32_t buffer : buffers) memories_[buffer].stride = take(axes(buffer));
  pad();
}

std::size_t InfoLayout::offset_of(const Inst& inst) const {
  if (inst.op == Op::scalar) return scalars_[inst.immediate];
  if (inst.op == Op::length) return memories_[inst.immediate].length;
  const Offsets& tensor = memories_[inst.immediate / 8];
  return (inst.op == Op::shape ? tensor.shape : tensor.stride) + inst.immediate % 8 * entry_size_;
}

}  // namespace cubelet::ir
