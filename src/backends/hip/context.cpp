#include "backends/hip/context.hpp"

#include <memory>

#include "backends/cudalike/library.hpp"
#include "backends/gpu/loaded_once.hpp"
#include "support/fail.hpp"

namespace cubelet::hip {
namespace {

std::string load(LoadedDriver& api) {
  cudalike::Library library({"libamdhip64.so.7", "libamdhip64.so.6"}, rocm_folders());
  if (!library) {
    return fmt::format(
        "HIP's runtime is not installed ({}). Install ROCm 6 or 7, and put the folder of libamdhip64.so on "
        "LD_LIBRARY_PATH or set ROCM_PATH.",
        library.error);
  }
  CUBELET_CUDALIKE_FUNCTIONS(CUBELET_BIND_HIP)
  CUBELET_HIP_FUNCTIONS(CUBELET_BIND)
  library.bind(api.error_name, "hipGetErrorName");
  if (!library.missing.empty()) return fmt::format("libamdhip64.so has no {}. Reinstall ROCm.", library.missing);
  api.folder = library.folder;

  int version = 0, status = api.init(0);
  if (status == code::success) status = api.version(&version);
  if (status == code::no_device || status == code::invalid_device) {
    return "HIP finds no GPU. See what rocminfo lists, whether you may use /dev/kfd, and whether HIP_VISIBLE_DEVICES "
           "is set.";
  }
  if (status != code::success)
    return fmt::format("HIP does not start: {}. See whether rocminfo works.", api.error_name(status));
  api.major = version / 10'000'000;
  api.spelt_version = fmt::format("{}.{}.{}", api.major, version / 100'000 % 100, version % 100'000);
  return "";
}

/// The runtime takes a module's function where its header speaks of one of the host.
KernelNode node_of(const cudalike::KernelCall& call) {
  return {{call.block[0], call.block[1], call.block[2]}, nullptr,         call.function,
          {call.grid[0], call.grid[1], call.grid[2]},    call.parameters, call.shared_bytes};
}

}  // namespace

std::vector<std::string> rocm_folders() {
  return cudalike::library_folders({"ROCM_PATH", "HIP_PATH", "CONDA_PREFIX"}, "/opt/rocm");
}

const LoadedDriver& driver() { return gpu::loaded_once<LoadedDriver>(load); }

Context::Context(int index) : cudalike::Context(driver(), fmt::format("hip:{}", index), {}) {
  check(api.device_at(&device, index), "opening it");
}

/// Only this GPU's coarse-grained memory. On any other, the hardware drops some atomics without a word.
bool Context::can_reach(Pointer pointer) const {
  PointerAttributes found{};
  return own_.pointer_attributes(&found, pointer) == code::success && found.on_device == pointer &&
         found.device == device && found.on_host == nullptr && found.is_managed == 0 &&
         (found.flags & code::fine_grained) == 0;
}

int Context::add_node(NodeHandle* added, GraphHandle graph, const NodeHandle* before,
                      const cudalike::KernelCall& call) const {
  const KernelNode node = node_of(call);
  return own_.add_kernel_node(added, graph, before, before == nullptr ? 0 : 1, &node);
}

int Context::update_node(ExecutableHandle executable, NodeHandle node, const cudalike::KernelCall& call) const {
  const KernelNode changed = node_of(call);
  return own_.update_kernel_node(executable, node, &changed);
}

/// Gives the other device's number plus 1.
Pointer Context::enter() const noexcept {
  int other = -1;
  own_.current_device(&other);
  if (other == device) return 0;
  own_.set_device(device);
  return other + 1;
}

void Context::return_to(Pointer other) const noexcept { own_.set_device(static_cast<int>(other - 1)); }

void Context::throw_status(int status, const char* doing) const {
  const std::string what = fmt::format("{} gave {} while {}.", name, own_.error_name(status), doing);
  switch (status) {
    case code::out_of_memory:
      fail(ErrorKind::out_of_memory, {}, "{}\nDrop some buffers, and see in rocm-smi what else uses the GPU.", what);
    case code::illegal_address:
    case code::launch_failed:
    case code::launch_timeout:
    case code::device_assertion:
    case code::uncorrectable_memory:
      fail(ErrorKind::device, {},
           "{}\nThe context is lost, and this process cannot use the GPU again: restart it. The cause is usually an "
           "earlier kernel; run with Mode::validate to find which.",
           what);
    default:
      fail(status == code::out_of_resources ? ErrorKind::limit : ErrorKind::device, {}, "{}", what);
  }
}

}  // namespace cubelet::hip
