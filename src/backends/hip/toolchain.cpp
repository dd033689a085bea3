#include "backends/hip/toolchain.hpp"

#include "backends/cudalike/library.hpp"
#include "backends/cudalike/program.hpp"
#include "emit/text/hip/generate.hpp"

namespace cubelet::hip {

HiprtcApi load_hiprtc(int major, const std::vector<std::string>& folders) {
  cudalike::Library library({fmt::format("libhiprtc.so.{}", major)}, folders);
  if (!library) {
    fail(
        ErrorKind::device, {},
        "hiprtc for ROCm {} is not installed ({}). Install it, and put its folder on LD_LIBRARY_PATH or set ROCM_PATH.",
        major, library.error);
  }
  HiprtcApi api;
  CUBELET_CUDALIKE_RTC_FUNCTIONS(CUBELET_BIND_HIP)
  CUBELET_HIPRTC_FUNCTIONS(CUBELET_BIND)
  if (!library.missing.empty()) fail(ErrorKind::device, {}, "hiprtc has no {}. Reinstall it.", library.missing);
  return api;
}

ir::Kernel Toolchain::optimise(const ir::Kernel& traced) const { return text::optimise_for_hip(traced, gpu_); }

ComputeKernel Toolchain::generate(const ir::Kernel& optimised, bool in_pieces) const {
  return text::generate_hip(optimised, {gpu_, in_pieces});
}

std::string Toolchain::build(const ComputeKernel& kernel, bool debug_symbols) const {
  cudalike::Program program(api_, "hiprtc", kernel.source, kernel.entry_point + ".hip");
  const std::string architecture = fmt::format("--offload-arch={}", gpu_.name);
  // The atomics are unsafe only on fine-grained memory, which no buffer is.
  const char* const options[] = {
      architecture.c_str(),   "-std=c++17",          "-w",
      "-fno-strict-aliasing", "-munsafe-fp-atomics", debug_symbols ? "-gline-tables-only" : "-g0"};
  if (!program.compile(options)) {
    fail(ErrorKind::device, {},
         "hiprtc could not compile kernel \"{}\" for {}:\n{}\nAn older ROCm may not know this GPU. "
         "Set CUBELET_DUMP to a folder to see the source.",
         kernel.entry_point, gpu_.name, program.log());
  }
  return program.fetch(api_.code_size, api_.code);
}

}  // namespace cubelet::hip
