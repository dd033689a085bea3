#include "backends/cuda/nvrtc.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "support/fail.hpp"

namespace cubelet::cuda {
namespace {

constexpr int newest_major = 13, oldest_major = 12;

/// The empty one is the system's search.
std::vector<std::string> folders() {
  std::vector<std::string> found = {""};
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
    const char* root = std::getenv(variable);
    if (root == nullptr || *root == '\0') continue;
    found.insert(found.end(), {fmt::format("{}/lib64/", root), fmt::format("{}/lib/", root)});
  }
  found.emplace_back("/usr/local/cuda/lib64/");
  return found;
}

}  // namespace

Nvrtc::Nvrtc(int driver_major) {
  const int wanted = std::min(driver_major, newest_major);
  void* library = nullptr;
  std::string home;
  for (int major = wanted; major >= oldest_major && library == nullptr; --major) {
    for (const std::string& folder : folders()) {
      if (library != nullptr) break;
      library = dlopen(fmt::format("{}libnvrtc.so.{}", folder, major).c_str(), RTLD_NOW | RTLD_LOCAL);
      home = folder;
    }
  }
  if (library == nullptr) {
    fail(ErrorKind::device, {},
         "NVRTC for CUDA {0} is not installed. Install the CUDA toolkit or just its cuda-nvrtc package, and put the "
         "folder of libnvrtc.so.{0} on LD_LIBRARY_PATH or set CUDA_HOME.",
         wanted);
  }
#define CUBELET_LOAD(name, symbol, ...)                                       \
  api_.name = reinterpret_cast<decltype(api_.name)>(dlsym(library, #symbol)); \
  if (api_.name == nullptr) fail(ErrorKind::device, {}, "NVRTC has no {}. Reinstall it.", #symbol);
  CUBELET_NVRTC_FUNCTIONS(CUBELET_LOAD)
#undef CUBELET_LOAD

  int major = 0, minor = 0, count = 0;
  api_.version(&major, &minor);
  version_ = fmt::format("{}.{}", major, minor);
  api_.architecture_count(&count);
  architectures_.resize(count);
  api_.architectures(architectures_.data());
  // NVRTC opens this by its bare name, which finds it outside the system's search only if it is loaded already.
  if (!home.empty()) dlopen(fmt::format("{}libnvrtc-builtins.so.{}", home, version_).c_str(), RTLD_NOW | RTLD_LOCAL);
}

std::string Nvrtc::target_for(int architecture) const {
  int best = 0;
  for (const int known : architectures_) best = known <= architecture ? std::max(best, known) : best;
  if (best == 0)
    fail(ErrorKind::device, {}, "NVRTC {} cannot compile for sm_{}. Install an older one.", version_, architecture);
  if (best == architecture) return fmt::format("sm_{}{}", best, best >= 90 ? "a" : "");
  // A cubin runs on later GPUs of the same major version. For any other, the driver compiles PTX.
  return fmt::format("{}_{}", best / 10 == architecture / 10 ? "sm" : "compute", best);
}

std::string Nvrtc::compile(const std::string& source, const std::string& name, const std::string& target,
                           bool line_info) const {
  const auto check = [&](int status) {
    if (status != 0) fail(ErrorKind::device, {}, "NVRTC {} gave error {} for kernel \"{}\".", version_, status, name);
  };
  ProgramHandle program = nullptr;
  check(api_.create(&program, source.c_str(), (name + ".cu").c_str(), 0, nullptr, nullptr));
  const std::unique_ptr<ProgramHandle, decltype(api_.destroy)> owner(&program, api_.destroy);
  const auto fetch = [&](auto size_of, auto read) {
    std::size_t size = 0;
    check(size_of(program, &size));
    std::string bytes(size, '\0');
    check(read(program, bytes.data()));
    return bytes;
  };

  const std::string architecture = "--gpu-architecture=" + target;
  const char* const options[] = {architecture.c_str(), "--std=c++17", "--disable-warnings", "--generate-line-info"};
  if (api_.compile(program, line_info ? 4 : 3, options) != 0) {
    const bool has_ptx = source.find("asm volatile(") != std::string::npos;
    fail(has_ptx ? ErrorKind::kernel : ErrorKind::device, {},
         "NVRTC {} could not compile kernel \"{}\" for {}:\n{}\n{}Set CUBELET_DUMP to a folder to see the source.",
         version_, name, target, fetch(api_.log_size, api_.log).c_str(),
         has_ptx ? "If the kernel has inline PTX, check it and the architecture it needs. " : "");
  }
  return target.starts_with("sm_") ? fetch(api_.cubin_size, api_.cubin) : fetch(api_.ptx_size, api_.ptx);
}

}  // namespace cubelet::cuda
