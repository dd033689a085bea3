// A fake NVRTC. Its "cubin" names a library that holds the kernel compiled for the host.
//
// If CUBELET_SHIM_NVRTC is the path of the real one, that must accept each source too. With
// CUBELET_SHIM_CUBINS as well, its cubins go to that folder, and a launch only notes its cubes, units and shared
// memory there.
#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <vector>

#include "../cudalike/program.hpp"
#include "../host_compiler.hpp"
#include "backends/cuda/api.hpp"
#include "engine_calls.hpp"
#include "tensor_core_calls.hpp"

namespace {

using cubelet::cuda::ProgramHandle;
using shim::copy, shim::size_of;

constexpr int invalid_program = 4, invalid_option = 5, failed = 6;
constexpr int architectures[] = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

/// `asm("a.b %0, %2, %1;" : "=r"(r) : "r"(x), "r"(y));` becomes `r = ptx::a_b(y, x);`.
std::string call_twins(std::string source) {
  for (const char* opening : {" asm(\"", " asm volatile(\""}) {
    for (std::size_t start = 0; (start = source.find(opening, start)) != std::string::npos;) {
      const std::size_t text = start + std::strlen(opening), text_end = source.find("\" : ", text);
      const std::size_t end = source.find("));", text_end) + 2;
      std::vector<std::string> operands;
      for (std::size_t i = text_end; (i = source.find("\"(", i + 1)) < end;) {
        operands.push_back(source.substr(i + 2, source.find(')', i) - i - 2));
      }
      std::string name = source.substr(text, source.find(' ', text) - text), inputs;
      std::ranges::replace(name, '.', '_');
      for (std::size_t i = source.find('%', text); (i = source.find('%', i + 1)) < text_end;) {
        inputs += (inputs.empty() ? "" : ", ") + operands[std::atoi(&source[i + 1])];
      }
      source.replace(start, end - start, ' ' + operands[0] + " = ptx::" + name + '(' + inputs + ')');
    }
  }
  return source;
}

bool is_cubin(ProgramHandle program) { return program->target.starts_with("sm_"); }

bool real_one_accepts(const char* path, ProgramHandle program, int count, const char* const* options) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return program->log = dlerror(), false;
  int major = 0, minor = 0;
  reinterpret_cast<int (*)(int*, int*)>(dlsym(library, "nvrtcVersion"))(&major, &minor);
  const std::string file = path, folder = file.substr(0, file.rfind('/'));
  dlopen((folder + "/libnvrtc-builtins.so." + std::to_string(major) + '.' + std::to_string(minor)).c_str(), RTLD_NOW);

  // Its cache would look for private entry points in the driver, which is the fake one.
  std::vector<const char*> uncached(options, options + count);
  uncached.push_back("--no-cache");
  return shim::real_one_accepts(library, is_cubin(program) ? "nvrtcGetCUBINSize" : "nvrtcGetPTXSize", *program,
                                uncached);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// No real one has this version, so a cache never mixes their kernels.
int nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 99, 0; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = std::size(architectures), 0; }
int nvrtcGetSupportedArchs(int* list) { return std::ranges::copy(architectures, list), 0; }

int nvrtcCompileProgram(ProgramHandle program, int count, const char* const* options) {
  std::string target;
  for (const std::string& option : std::vector<std::string>(options, options + count)) {
    if (option.starts_with("--gpu-architecture=")) target = option.substr(option.find('=') + 1);
  }
  const int architecture = std::atoi(target.c_str() + target.find('_') + 1);
  if (std::ranges::count(architectures, architecture) == 0) return invalid_option;
  program->target = target;
  const char* real = std::getenv("CUBELET_SHIM_NVRTC");
  if (real != nullptr && !real_one_accepts(real, program, count, options)) return failed;
  if (const char* folder = std::getenv("CUBELET_SHIM_CUBINS"); real != nullptr && folder != nullptr) {
    const std::string name = shim::entry_point_of(program->source);
    std::ofstream(folder + ('/' + name) + ".cubin", std::ios::binary) << program->image;
    program->source = "extern \"C\" __global__ void __launch_bounds__(1) " + name + "() {}\n";
  }

  // Only these uses depend on the architecture, so other kernels are compiled once for all.
  const std::string& source = program->source;
  const bool is_specific = source.find(" asm") != std::string::npos || source.find("__reduce_") != std::string::npos;
  const shim::Compiled compiled = shim::compile_for_host(
      "#define __CUDA_ARCH__ " + std::to_string(is_specific ? std::min(architecture, 90) * 10 : 750) +
      "\n#include \"cuda/builtins.hpp\"\n" +
      call_twins(shim::call_engine(shim::call_tensor_core_twins(source, target))) + "SHIM_EXPORT(" +
      shim::entry_point_of(source) + ", " + shim::cluster_of(source) + ")\n");
  program->log = compiled.log;
  program->image = target + ' ' + compiled.path;
  return compiled.path.empty() ? failed : 0;
}

int nvrtcGetCUBINSize(ProgramHandle program, std::size_t* size) {
  return is_cubin(program) ? size_of(program->image, size) : (*size = 0, 0);
}
int nvrtcGetCUBIN(ProgramHandle program, char* to) {
  return is_cubin(program) ? copy(program->image, to) : invalid_program;
}
int nvrtcGetPTXSize(ProgramHandle program, std::size_t* size) { return size_of(program->image, size); }
int nvrtcGetPTX(ProgramHandle program, char* to) { return copy(program->image, to); }
}
#pragma GCC visibility pop
