// LLVM's code generators.
#pragma once

#include <llvm-c/Error.h>
#include <llvm-c/TargetMachine.h>

#include <cubelet/core/error.hpp>

#include "emit/llvm/target.hpp"

namespace cubelet::cpu {

/// Registers the code generators, once.
void start_llvm();

/// Throws LLVM's error, if it is one, as `what` and its text.
void check_llvm(LLVMErrorRef error, ErrorKind kind, std::string_view what);

/// A code generator, borrowed for as long as this lives. Making one takes longer than compiling a small kernel.
class Machine {
 public:
  explicit Machine(const Target& target);
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine();

  LLVMTargetMachineRef get() const { return machine_; }

 private:
  std::string key_;
  LLVMTargetMachineRef machine_ = nullptr;
};

}  // namespace cubelet::cpu
