#pragma once

namespace cubelet::cuda {

/// Names what this thread does in NVIDIA's profilers, while it lives. It does nothing unless one is attached.
class NvtxRange {
 public:
  explicit NvtxRange(const char* name);
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange();

 private:
  int (*pop_)() = nullptr;
};

}  // namespace cubelet::cuda
