#include "backends/cpu/llvm_faults.hpp"

#include "emit/llvm/code.hpp"

namespace cubelet::cpu {

void spread_conditions_of_masks(LLVMModuleRef module) {
  LLVMContextRef context = LLVMGetModuleContext(module);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  const auto spread = [&](Ref inst) {
    if (LLVMIsASelectInst(inst) == nullptr || !is_vector(inst) || length_of(inst) <= 16) return;
    Ref condition = LLVMGetOperand(inst, 0), any = LLVMGetPoison(LLVMTypeOf(inst));
    if (LLVMGetElementType(LLVMTypeOf(inst)) != LLVMTypeOf(condition)) return;
    LLVMTypeRef word = LLVMInt32TypeInContext(context);
    LLVMPositionBuilderBefore(builder, inst);
    Ref first = LLVMBuildInsertElement(builder, any, condition, LLVMConstNull(word), "");
    LLVMSetOperand(
        inst, 0, LLVMBuildShuffleVector(builder, first, any, LLVMConstNull(LLVMVectorType(word, length_of(inst))), ""));
  };
  for (Ref function = LLVMGetFirstFunction(module); function != nullptr; function = LLVMGetNextFunction(function)) {
    for (Block block = LLVMGetFirstBasicBlock(function); block != nullptr; block = LLVMGetNextBasicBlock(block)) {
      for (Ref inst = LLVMGetFirstInstruction(block); inst != nullptr; inst = LLVMGetNextInstruction(inst))
        spread(inst);
    }
  }
  LLVMDisposeBuilder(builder);
}

}  // namespace cubelet::cpu
