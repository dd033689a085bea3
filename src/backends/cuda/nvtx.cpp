#include "backends/cuda/nvtx.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <initializer_list>

namespace cubelet::cuda {
namespace {

struct Nvtx {
  int (*push)(const char*) = nullptr;
  int (*pop)() = nullptr;
};

Nvtx load() {
  // A profiler attaches through this variable.
  if (std::getenv("NVTX_INJECTION64_PATH") == nullptr) return {};
  for (const char* name : {"libnvtx3interop.so.1", "libnvToolsExt.so.1", "/usr/local/cuda/lib64/libnvtx3interop.so.1",
                           "/usr/local/cuda/lib64/libnvToolsExt.so.1"}) {
    void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) continue;
    const Nvtx found{reinterpret_cast<decltype(Nvtx::push)>(dlsym(library, "nvtxRangePushA")),
                     reinterpret_cast<decltype(Nvtx::pop)>(dlsym(library, "nvtxRangePop"))};
    if (found.push != nullptr && found.pop != nullptr) return found;
  }
  return {};
}

}  // namespace

NvtxRange::NvtxRange(const char* name) {
  static const Nvtx nvtx = load();
  if (nvtx.push != nullptr) nvtx.push(name);
  pop_ = nvtx.pop;
}

NvtxRange::~NvtxRange() {
  if (pop_ != nullptr) pop_();
}

}  // namespace cubelet::cuda
