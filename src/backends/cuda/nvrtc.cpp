#include "backends/cuda/nvrtc.hpp"

#include <algorithm>

#include "backends/cudalike/library.hpp"
#include "backends/cudalike/program.hpp"

namespace cubelet::cuda {
namespace {

constexpr int newest_major = 13, oldest_major = 12;

/// Orin, and Thor under both its numbers. Their cubins run on no other GPU.
bool is_tegra(int architecture) { return architecture == 87 || architecture == 101 || architecture == 110; }

}  // namespace

Nvrtc::Nvrtc(int driver_major) {
  const int wanted = std::min(driver_major, newest_major);
  std::vector<std::string> files;
  for (int major = wanted; major >= oldest_major; --major) files.push_back(fmt::format("libnvrtc.so.{}", major));
  cudalike::Library library(files,
                            cudalike::library_folders({"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}, "/usr/local/cuda"));
  if (!library) {
    fail(ErrorKind::device, {},
         "NVRTC for CUDA {0} is not installed. Install the CUDA toolkit or just its cuda-nvrtc package, and put the "
         "folder of libnvrtc.so.{0} on LD_LIBRARY_PATH or set CUDA_HOME.",
         wanted);
  }
  NvrtcApi& api = api_;
  CUBELET_CUDALIKE_RTC_FUNCTIONS(CUBELET_BIND_CUDA)
  CUBELET_NVRTC_FUNCTIONS(CUBELET_BIND)
  if (!library.missing.empty()) fail(ErrorKind::device, {}, "NVRTC has no {}. Reinstall it.", library.missing);

  int major = 0, minor = 0, count = 0;
  api_.version(&major, &minor);
  version_ = fmt::format("{}.{}", major, minor);
  api_.architecture_count(&count);
  architectures_.resize(count);
  api_.architectures(architectures_.data());
  // NVRTC opens this by its bare name, which finds it outside the system's search only if it is loaded already.
  const cudalike::Library builtins({"libnvrtc-builtins.so." + version_}, {library.folder});
}

std::string Nvrtc::target_for(int architecture) const {
  int best = 0;
  for (const int known : architectures_) {
    if (known == architecture || (known < architecture && !is_tegra(known))) best = std::max(best, known);
  }
  if (best == 0)
    fail(ErrorKind::device, {}, "NVRTC {} cannot compile for sm_{}. Install an older one.", version_, architecture);
  if (best == architecture) return fmt::format("sm_{}{}", best, best >= 90 ? "a" : "");
  // A cubin runs on later GPUs of the same major version. For any other, the driver compiles PTX.
  return fmt::format("{}_{}", best / 10 == architecture / 10 ? "sm" : "compute", best);
}

std::string Nvrtc::compile(const std::string& source, const std::string& name, const std::string& target,
                           bool line_info, bool has_users_ptx) const {
  cudalike::Program program(api_, "NVRTC " + version_, source, name + ".cu");
  const std::string architecture = "--gpu-architecture=" + target;
  const char* const options[] = {architecture.c_str(), "--std=c++17", "--disable-warnings", "--generate-line-info"};
  if (!program.compile(std::span(options).first(line_info ? 4 : 3))) {
    fail(has_users_ptx ? ErrorKind::kernel : ErrorKind::device, {},
         "NVRTC {} could not compile kernel \"{}\" for {}:\n{}\n{}Set CUBELET_DUMP to a folder to see the source.",
         version_, name, target, program.log(),
         has_users_ptx ? "If the kernel has inline PTX, check it and the architecture it needs. " : "");
  }
  return target.starts_with("sm_") ? program.fetch(api_.cubin_size, api_.cubin)
                                   : program.fetch(api_.ptx_size, api_.ptx);
}

}  // namespace cubelet::cuda
