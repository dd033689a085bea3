// A whole kernel as an LLVM module: the loop over cubes, and the choice between a cube's two versions.
#pragma once

#include <llvm-c/Core.h>

#include "emit/llvm/program.hpp"
#include "emit/llvm/target.hpp"

namespace cubelet::cpu {

/// These add functions to a module, and give the bytes of scratch memory that those need. A program with an interior is
/// two modules, which can be compiled at once: the `Entry` called `symbol`, and the edge that it calls for other cubes.
std::int64_t emit_entry(LLVMModuleRef module, const Target& target, const Program& program, const std::string& symbol);
std::int64_t emit_edge(LLVMModuleRef module, const Target& target, const Program& program, const std::string& symbol);

}  // namespace cubelet::cpu
