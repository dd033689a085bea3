// Source lines for debuggers and profilers.
#pragma once

#include <llvm-c/DebugInfo.h>

#include "emit/llvm/code.hpp"

namespace cubelet::cpu {

/// Does nothing unless the kernel's settings ask for debug symbols.
class Lines {
 public:
  Lines(LLVMModuleRef module, const ir::Kernel& kernel);
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;
  /// Completes the module's debug information.
  ~Lines();

  /// Gives what `code` emits next this entry of `Kernel::locations`.
  void move_to(Code& code, std::uint32_t location);

 private:
  LLVMMetadataRef file_of(const std::string& path);

  const ir::Kernel& kernel_;
  LLVMDIBuilderRef builder_ = nullptr;
  std::uint32_t first_ = 0;
};

}  // namespace cubelet::cpu
