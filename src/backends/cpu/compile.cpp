#include "backends/cpu/compile.hpp"

#include <llvm-c/Analysis.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <future>

#include "backends/cpu/capabilities.hpp"
#include "backends/cpu/cost.hpp"
#include "backends/cpu/llvm_faults.hpp"
#include "backends/cpu/machine.hpp"
#include "backends/cpu/plan.hpp"
#include "emit/llvm/mask_width.hpp"
#include "emit/llvm/module.hpp"
#include "passes/explain/explain.hpp"
#include "passes/lanes/lanes.hpp"
#include "support/fail.hpp"
#include "support/thread.hpp"

namespace cubelet::cpu {
namespace {

/// The IR's own passes have done the rest. Notably absent is instcombine, which would turn masks back into bytes.
const char* pipeline_for(const ir::Kernel& kernel) {
  // Branches that test the same thing are worth threading, unless the kernel is so long that this would be slow.
  constexpr int fewest_branches = 4, longest = 2000;
  const auto branches = std::ranges::count(kernel.insts, ir::Op::if_, &ir::Inst::op);
  return branches >= fewest_branches && kernel.insts.size() <= longest
             ? "function(lower-expect,mem2reg,early-cse,simplifycfg,jump-threading,simplifycfg,loop(loop-rotate),adce)"
             : "function(lower-expect,mem2reg,early-cse,simplifycfg,loop(loop-rotate),adce)";
}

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

struct Output {
  std::string text;
  std::int64_t scratch_bytes = 0;
};

Output generate(decltype(emit_entry)* emit, const Program& program, const Target& target, LLVMCodeGenFileType format) {
  const std::string& name = program.general.kernel.settings.name;
  const std::string symbol = symbol_for(name);
  const Machine machine(target);
  const Owned<LLVMContextRef> context(LLVMContextCreate(), LLVMContextDispose);
  const Owned<LLVMModuleRef> module(LLVMModuleCreateWithNameInContext(symbol.c_str(), context.get()),
                                    LLVMDisposeModule);
  const Owned<LLVMTargetDataRef> layout(LLVMCreateTargetDataLayout(machine.get()), LLVMDisposeTargetData);
  LLVMSetTarget(module.get(), target.triple.c_str());
  LLVMSetModuleDataLayout(module.get(), layout.get());
  const std::int64_t scratch_bytes = emit(module.get(), target, program, symbol);
  verify(module.get());

  const Owned<LLVMPassBuilderOptionsRef> options(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  check_llvm(LLVMRunPasses(module.get(), pipeline_for(program.general.kernel), machine.get(), options.get()),
             ErrorKind::internal, "LLVM's passes failed");
  if (target.has("avx512f")) spread_conditions_of_masks(module.get());

  char* message = nullptr;
  LLVMMemoryBufferRef output = nullptr;
  const bool failed = LLVMTargetMachineEmitToMemoryBuffer(machine.get(), module.get(), format, &message, &output) != 0;
  const Owned<char*> text(message, LLVMDisposeMessage);
  const Owned<LLVMMemoryBufferRef> buffer(output, LLVMDisposeMemoryBuffer);
  if (failed) fail_internal("LLVM could not compile kernel \"{}\": {}", name, text.get());
  return {{LLVMGetBufferStart(output), LLVMGetBufferSize(output)}, scratch_bytes};
}

std::vector<Output> generate_all(const Program& program, const Target& target, LLVMCodeGenFileType format) {
  const Cut& main = program.main();
  const Target of_entry = wants_short_masks(main.kernel, target, main.lanes) ? target.with_short_masks() : target;
  if (!program.interior) return {generate(emit_entry, program, of_entry, format)};
  std::packaged_task<Output()> task([&] { return generate(emit_edge, program, target, format); });
  std::future<Output> edge = task.get_future();
  const SideThread thread(std::ref(task));
  return {generate(emit_entry, program, of_entry, format), edge.get()};
}

}  // namespace

Object compile(const ir::Kernel& kernel, const Target& target, Use use) {
  const Program program = plan_program(kernel, target, use);
  Object object{.bytes = {}, .symbol = symbol_for(kernel.settings.name)};
  const std::int64_t batch = std::max<std::int64_t>(program.main().spans.worthwhile / program.item_width, 1);
  object.items = {program.cube_width, program.item_width, batch, estimate_cost(program), program.axis};
  object.tallies = program.tallies;
  object.conditions = program.conditions;
  object.small_sizes = program.small_sizes;
  for (const Output& file : generate_all(program, target, LLVMObjectFile)) {
    const std::uint64_t size = file.text.size();
    object.bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(file.text);
    object.scratch_bytes = std::max(object.scratch_bytes, file.scratch_bytes);
  }
  return object;
}

std::vector<std::string_view> files_of(const Object& object) {
  std::vector<std::string_view> files;
  for (std::string_view rest = object.bytes; !rest.empty();) {
    std::uint64_t size = 0;
    if (rest.copy(reinterpret_cast<char*>(&size), sizeof size) != sizeof size || size > rest.size() - sizeof size) {
      fail(ErrorKind::device, {}, "the code of {} is cut short.", object.symbol);
    }
    files.push_back(rest.substr(sizeof size, size));
    rest.remove_prefix(sizeof size + size);
  }
  return files;
}

std::string assembly(const ir::Kernel& kernel, const Target& target) {
  std::string text;
  const Program program = plan_program(kernel, target, usual_launch);
  for (const Output& file : generate_all(program, target, LLVMAssemblyFile)) text += file.text;
  return text;
}

passes::Remarks explain(const ir::Kernel& kernel, const Target& target) {
  passes::Remarks remarks;
  Program program = plan_program(kernel, target, usual_launch);
  program.observer = [&](const ir::Kernel& gangs, const ir::Inst& access, SlowPath path) {
    if (access.immediate >= kernel.memories.size()) return;  // The compiler's own.
    remarks.push_back(
        {access.location,
         fmt::format("{}: {} moves one element at a time, since the addresses of neighbouring units {}.",
                     access.op == ir::Op::load ? "gather" : "scatter", passes::describe_access(gangs, access),
                     path == SlowPath::distant_addresses ? "are far apart" : "are not known to be near each other")});
  };
  generate(emit_entry, program, target, LLVMObjectFile);
  const ir::Kernel optimised = optimise_for(kernel, target);
  passes::note_checks_in_loops(remarks, passes::as_if_loops_passed(optimised), passes::Extent::cube);
  passes::note_expansions(remarks, optimised, abilities_of(target));
  return remarks;
}

std::string compiler_version() {
  unsigned major = 0, minor = 0, patch = 0;
  LLVMGetVersion(&major, &minor, &patch);
  return fmt::format("LLVM {}.{}.{}", major, minor, patch);
}

}  // namespace cubelet::cpu
