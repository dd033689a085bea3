#include "backends/cpu/perf_map.hpp"

#include <fmt/core.h>
#include <llvm-c/Core.h>
#include <llvm-c/Object.h>

#include <cstdlib>
#include <fstream>
#include <vector>

#include "support/platform.hpp"

namespace cubelet::cpu {
namespace {

struct Function {
  std::string name;
  std::uint64_t offset, size;
};

/// They all lie in one section, and are the only symbols named after the kernel.
std::vector<Function> functions_of(std::string_view object_file) {
  std::vector<Function> functions;
  LLVMMemoryBufferRef bytes = LLVMCreateMemoryBufferWithMemoryRangeCopy(object_file.data(), object_file.size(), "");
  char* message = nullptr;
  if (LLVMBinaryRef binary = LLVMCreateBinary(bytes, nullptr, &message)) {
    LLVMSymbolIteratorRef symbol = LLVMObjectFileCopySymbolIterator(binary);
    for (; LLVMObjectFileIsSymbolIteratorAtEnd(binary, symbol) == 0; LLVMMoveToNextSymbol(symbol)) {
      const Function found{LLVMGetSymbolName(symbol), LLVMGetSymbolAddress(symbol), LLVMGetSymbolSize(symbol)};
      if (found.size > 0 && found.name.starts_with("cubelet_")) functions.push_back(found);
    }
    LLVMDisposeSymbolIterator(symbol);
    LLVMDisposeBinary(binary);
  }
  LLVMDisposeMessage(message);
  LLVMDisposeMemoryBuffer(bytes);
  return functions;
}

}  // namespace

bool wants_perf_map() {
  const char* const setting = std::getenv("CUBELET_PERF_MAP");
  return setting != nullptr && std::string_view(setting) == "1";
}

void add_to_perf_map(std::string_view object_file, const std::function<std::uint64_t(const std::string&)>& address_of) {
  const std::vector<Function> functions = functions_of(object_file);
  for (const Function& exported : functions) {
    const std::uint64_t address = address_of(exported.name);
    if (address == 0) continue;
    std::ofstream map(fmt::format("/tmp/perf-{}.map", platform::process_id()), std::ios::app);
    for (const Function& function : functions) {
      map << fmt::format("{:x} {:x} {}\n", address - exported.offset + function.offset, function.size, function.name);
    }
    return;
  }
}

}  // namespace cubelet::cpu
