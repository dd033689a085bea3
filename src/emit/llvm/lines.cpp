#include "emit/llvm/lines.hpp"

namespace cubelet::cpu {

Lines::Lines(LLVMModuleRef module, const ir::Kernel& kernel) : kernel_(kernel) {
  if (!kernel.settings.debug_symbols) return;
  walk(kernel, ir::Kernel::body, [&](ir::Value value) {
    if (first_ == 0 && kernel[value].op != ir::Op::length && kernel[value].op != ir::Op::scalar)
      first_ = kernel[value].location;
  });
  builder_ = LLVMCreateDIBuilder(module);
  constexpr std::string_view producer = "Cubelet", version_key = "Debug Info Version";
  LLVMDIBuilderCreateCompileUnit(builder_, LLVMDWARFSourceLanguageC, file_of(kernel.locations[first_].file),
                                 producer.data(), producer.size(), 1, "", 0, 0, "", 0, LLVMDWARFEmissionFull, 0, 0, 0,
                                 "", 0, "", 0);
  Ref version = LLVMConstInt(LLVMInt32TypeInContext(LLVMGetModuleContext(module)), LLVMDebugMetadataVersion(), 0);
  LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorWarning, version_key.data(), version_key.size(),
                    LLVMValueAsMetadata(version));
}

Lines::~Lines() {
  if (builder_ == nullptr) return;
  LLVMDIBuilderFinalize(builder_);
  LLVMDisposeDIBuilder(builder_);
}

LLVMMetadataRef Lines::file_of(const std::string& path) {
  const std::string name = path.empty() ? "kernel" : path;
  return LLVMDIBuilderCreateFile(builder_, name.data(), name.size(), "", 0);
}

void Lines::move_to(Code& code, std::uint32_t location) {
  if (builder_ == nullptr) return;
  const ir::SourceLine& line = kernel_.locations[location == 0 ? first_ : location];
  LLVMMetadataRef file = file_of(line.file);
  if (LLVMGetSubprogram(code.function) == nullptr) {
    const std::string name = code.name();
    LLVMMetadataRef type = LLVMDIBuilderCreateSubroutineType(builder_, file, nullptr, 0, LLVMDIFlagZero);
    LLVMSetSubprogram(code.function,
                      LLVMDIBuilderCreateFunction(builder_, file, name.data(), name.size(), name.data(), name.size(),
                                                  file, line.line, type, 0, 1, line.line, LLVMDIFlagZero, 1));
  }
  LLVMMetadataRef scope = LLVMDIBuilderCreateLexicalBlockFile(builder_, LLVMGetSubprogram(code.function), file, 0);
  LLVMSetCurrentDebugLocation2(code.builder,
                               LLVMDIBuilderCreateDebugLocation(code.context, line.line, 0, scope, nullptr));
}

}  // namespace cubelet::cpu
