#include "backends/cpu/compile.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <cctype>
#include <cstdlib>

#include "backends/cpu/machine.hpp"
#include "backends/cpu/plan.hpp"
#include "support/fail.hpp"

namespace cubelet::cpu {
namespace {

/// The IR's own passes have done the rest. Notably absent is instcombine, which would turn masks back into bytes.
constexpr const char* pipeline = "function(lower-expect,mem2reg,early-cse,simplifycfg,loop(loop-rotate),adce)";

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, void (*)(Handle)>;

/// The prefix keeps a kernel called `fma` from standing in for the C library's.
std::string symbol_for(const std::string& name) {
  std::string symbol = "cubelet_";
  for (const char c : name) symbol += std::isalnum(static_cast<unsigned char>(c)) != 0 ? c : '_';
  return symbol;
}

void verify(LLVMModuleRef module) {
  static const bool verifies = std::getenv("CUBELET_VERIFY") != nullptr;
  if (!verifies) return;
  char* message = nullptr;
  const bool is_broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message) != 0;
  const Owned<char*> text(message, LLVMDisposeMessage);
  if (is_broken) fail_internal("the CPU emitter made an invalid module: {}", text.get());
}

Object generate(const ir::Kernel& kernel, const Target& target, LLVMCodeGenFileType format) {
  const Program program = plan_program(kernel, target);
  Object object{.bytes = {}, .symbol = symbol_for(kernel.settings.name)};
  object.cube_cost = estimate_cost(program.interior ? *program.interior : program.general);

  const Machine machine(target);
  const Owned<LLVMContextRef> context(LLVMContextCreate(), LLVMContextDispose);
  const Owned<LLVMModuleRef> module(LLVMModuleCreateWithNameInContext(object.symbol.c_str(), context.get()),
                                    LLVMDisposeModule);
  const Owned<LLVMTargetDataRef> layout(LLVMCreateTargetDataLayout(machine.get()), LLVMDisposeTargetData);
  LLVMSetTarget(module.get(), target.triple.c_str());
  LLVMSetModuleDataLayout(module.get(), layout.get());
  object.scratch_bytes = emit_program(module.get(), target, program, object.symbol);
  verify(module.get());

  const Owned<LLVMPassBuilderOptionsRef> options(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  check_llvm(LLVMRunPasses(module.get(), pipeline, machine.get(), options.get()), ErrorKind::internal,
             "LLVM's passes failed");

  char* message = nullptr;
  LLVMMemoryBufferRef output = nullptr;
  const bool failed = LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module.get(), format, &message, &output) != 0;
  const Owned<char*> text(message, LLVMDisposeMessage);
  const Owned<LLVMMemoryBufferRef> buffer(output, LLVMDisposeMemoryBuffer);
  if (failed) fail_internal("LLVM could not compile kernel \"{}\": {}", kernel.settings.name, text.get());
  object.bytes.assign(LLVMGetBufferStart(output), LLVMGetBufferSize(output));
  return object;
}

}  // namespace

Object compile(const ir::Kernel& kernel, const Target& target) { return generate(kernel, target, LLVMObjectFile); }

std::string assembly(const ir::Kernel& kernel, const Target& target) {
  return generate(kernel, target, LLVMAssemblyFile).bytes;
}

std::string compiler_version() {
  unsigned major = 0, minor = 0, patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return fmt::format("LLVM {}.{}.{}", major, minor, patch);
}

}  // namespace cubelet::cpu
