#include "backends/cpu/machine.hpp"

#include <llvm-c/Core.h>

#include <map>
#include <memory>
#include <mutex>

#include "support/fail.hpp"

namespace cubelet::cpu {
namespace {

struct IdleMachines {
  std::mutex mutex;
  std::multimap<std::string, LLVMTargetMachineRef> by_target;
};

/// Never destroyed, since a thread may be compiling while the program exits.
IdleMachines& idle_machines() {
  static IdleMachines& machines = *std::make_unique<IdleMachines>().release();
  return machines;
}

}  // namespace

void start_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMInitializeAllAsmPrinters();
  });
}

void check_llvm(LLVMErrorRef error, ErrorKind kind, std::string_view what) {
  if (error == nullptr) return;
  char* const message = LLVMGetErrorMessage(error);
  const std::string text = message;
  LLVMDisposeErrorMessage(message);
  fail(kind, {}, "{}: {}", what, text);
}

Machine::Machine(const Target& target) : key_(target.triple + target.processor + target.features) {
  {
    const std::lock_guard lock(idle_machines().mutex);
    if (auto node = idle_machines().by_target.extract(key_)) {
      machine_ = node.mapped();
      return;
    }
  }
  start_llvm();
  LLVMTargetRef found = nullptr;
  if (LLVMGetTargetFromTriple(target.triple.c_str(), &found, nullptr) != 0) {
    fail(ErrorKind::unsupported, {}, "this build of LLVM cannot compile for {}.", target.triple);
  }
  machine_ = LLVMCreateTargetMachine(found, target.triple.c_str(), target.processor.c_str(), target.features.c_str(),
                                     LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelSmall);
}

Machine::~Machine() {
  const std::lock_guard lock(idle_machines().mutex);
  idle_machines().by_target.emplace(key_, machine_);
}

}  // namespace cubelet::cpu
