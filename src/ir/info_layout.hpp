// Where a kernel finds its scalars, lengths, shapes and strides in the block that `InfoBuilder` packs.
#pragma once

#include "ir/kernel.hpp"

namespace cubelet::ir {

/// Ranks are known when tracing, so every offset is a constant and the block's own offset entries are never read.
class InfoLayout {
 public:
  explicit InfoLayout(const Kernel& kernel);

  static bool reads_info(Op op) { return op == Op::scalar || op == Op::length || op == Op::shape || op == Op::stride; }

  /// In bytes, for an instruction that `reads_info`. What lies there has the instruction's type.
  std::size_t offset_of(const Inst& inst) const;
  /// In bytes: a multiple of 8.
  std::size_t size() const { return size_; }

 private:
  struct Offsets {
    std::size_t length = 0, shape = 0, stride = 0;
  };

  std::size_t entry_size_;
  std::vector<std::size_t> scalars_;
  std::vector<Offsets> memories_;
  std::size_t size_ = 0;
};

}  // namespace cubelet::ir
