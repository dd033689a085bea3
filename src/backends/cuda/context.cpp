#include "backends/cuda/context.hpp"

#include <cstdlib>
#include <memory>

#include "backends/cudalike/library.hpp"
#include "backends/gpu/loaded_once.hpp"
#include "support/fail.hpp"

namespace cubelet::cuda {
namespace {

constexpr int oldest_version = 12000;

std::string load(LoadedDriver& api) {
  cudalike::Library library({"libcuda.so.1"});
  if (!library) {
    return fmt::format("NVIDIA's driver is not installed ({}). Install it, or in a container pass the GPU in.",
                       library.error);
  }
  CUBELET_CUDALIKE_FUNCTIONS(CUBELET_BIND_CUDA)
  CUBELET_CUDA_FUNCTIONS(CUBELET_BIND)

  int status = api.version == nullptr ? code::success : api.version(&api.cuda_version);
  if (status == code::success && api.cuda_version < oldest_version) {
    return fmt::format(
        "NVIDIA's driver is for CUDA {}.{}, which is too old. Update it to version 525 or later, for CUDA 12.",
        api.cuda_version / 1000, api.cuda_version % 1000 / 10);
  }
  if (!library.missing.empty()) {
    return fmt::format("libcuda.so.1 has no {}. Reinstall NVIDIA's driver.", library.missing);
  }
  if (status == code::success) status = api.init(0);
  switch (status) {
    case code::success:
      return "";
    case code::stub_library:
      return "libcuda.so.1 is the toolkit's stub, not a driver. Take its folder off LD_LIBRARY_PATH.";
    case code::no_device:
      return "NVIDIA's driver finds no GPU. See what nvidia-smi lists, and whether CUDA_VISIBLE_DEVICES is set.";
    case code::driver_mismatch:
      return "NVIDIA's library and its kernel module are of different versions. Restart after updating the driver.";
    default:
      return fmt::format("NVIDIA's driver does not start: {}. See whether nvidia-smi works.",
                         describe_status(api, status));
  }
}

Context::Markers load_nvtx() {
  // A profiler attaches through this variable.
  if (std::getenv("NVTX_INJECTION64_PATH") == nullptr) return {};
  cudalike::Library library({"libnvtx3interop.so.1", "libnvToolsExt.so.1"}, {"", "/usr/local/cuda/lib64/"});
  Context::Markers markers;
  library.bind(markers.begin, "nvtxRangePushA");
  library.bind(markers.end, "nvtxRangePop");
  return library.missing.empty() ? markers : Context::Markers();
}

/// After these, the driver refuses all work of the process.
bool loses_context(int status) {
  return status == code::illegal_address || status == code::launch_timeout || status == code::context_destroyed ||
         status == code::device_assertion || status == code::uncorrectable_memory ||
         (status >= code::stack_error && status <= code::launch_failed);
}

}  // namespace

const LoadedDriver& driver() { return gpu::loaded_once<LoadedDriver>(load); }

std::string describe_status(const DriverApi& api, int status) {
  const char *name = nullptr, *text = nullptr;
  if (api.error_name(status, &name) != code::success || api.error_text(status, &text) != code::success) {
    return fmt::format("error {}", status);
  }
  return fmt::format("{} ({})", name, text);
}

Context::Context(int index) : cudalike::Context(driver(), fmt::format("cuda:{}", index), load_nvtx()) {
  check(api.device_at(&device, index), "opening it");
  check(own_.retain_primary_context(&handle_, device), "opening it");
}

void Context::allow_shared_memory(FunctionHandle function, unsigned bytes) const {
  constexpr unsigned without_asking = 48 * 1024;
  if (bytes <= without_asking) return;
  check(own_.set_function_attribute(function, code::max_dynamic_shared, static_cast<int>(bytes)),
        "giving a kernel its shared memory");
}

bool Context::can_reach(Pointer pointer) const {
  Pointer seen = 0;
  return own_.pointer_attribute(&seen, code::pointer_on_device, pointer) == code::success && seen == pointer;
}

int Context::add_node(NodeHandle* added, GraphHandle graph, const NodeHandle* before,
                      const cudalike::KernelCall& call) const {
  const KernelNode node{call};
  return own_.add_kernel_node(added, graph, before, before == nullptr ? 0 : 1, &node);
}

int Context::update_node(ExecutableHandle executable, NodeHandle node, const cudalike::KernelCall& call) const {
  const KernelNode changed{call};
  return own_.update_kernel_node(executable, node, &changed);
}

Pointer Context::enter() const noexcept {
  ContextHandle other = nullptr;
  own_.current_context(&other);
  if (other == handle_) return 0;
  own_.set_context(handle_);
  return reinterpret_cast<Pointer>(other);
}

void Context::return_to(Pointer other) const noexcept { own_.set_context(reinterpret_cast<ContextHandle>(other)); }

void Context::throw_status(int status, const char* doing) const {
  const std::string what = fmt::format("{} gave {} while {}.", name, describe_status(own_, status), doing);
  if (status == code::out_of_memory) {
    fail(ErrorKind::out_of_memory, {}, "{}\nDrop some buffers, and see in nvidia-smi what else uses the GPU.", what);
  }
  if (loses_context(status)) {
    fail(ErrorKind::device, {},
         "{}\nThe context is lost, and this process cannot use the GPU again: restart it. The cause is usually an "
         "earlier kernel; run with Mode::validate or under compute-sanitizer to find which.",
         what);
  }
  if (status == code::unsupported_ptx || status == code::no_binary_for_gpu) {
    fail(ErrorKind::device, {}, "{}\nUpdate NVIDIA's driver, or use an NVRTC that is no newer than it.", what);
  }
  fail(status == code::out_of_resources ? ErrorKind::limit : ErrorKind::device, {}, "{}", what);
}

}  // namespace cubelet::cuda
