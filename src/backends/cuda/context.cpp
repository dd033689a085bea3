#include "backends/cuda/context.hpp"

#include <dlfcn.h>

#include <memory>

#include "support/fail.hpp"

namespace cubelet::cuda {
namespace {

constexpr int oldest_version = 12000;

std::string load(LoadedDriver& api) {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    return fmt::format("NVIDIA's driver is not installed ({}). Install it, or in a container pass the GPU in.",
                       dlerror());
  }
  const char* missing = nullptr;
#define CUBELET_LOAD(name, symbol, ...)                                     \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #symbol)); \
  if (api.name == nullptr) missing = #symbol;
  CUBELET_CUDA_FUNCTIONS(CUBELET_LOAD)
#undef CUBELET_LOAD

  int status = api.version == nullptr ? code::success : api.version(&api.cuda_version);
  if (status == code::success && api.cuda_version < oldest_version) {
    return fmt::format(
        "NVIDIA's driver is for CUDA {}.{}, which is too old. Update it to version 525 or later, for CUDA 12.",
        api.cuda_version / 1000, api.cuda_version % 1000 / 10);
  }
  if (missing != nullptr) return fmt::format("libcuda.so.1 has no {}. Reinstall NVIDIA's driver.", missing);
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

/// After these, the driver refuses all work of the process.
bool loses_context(int status) {
  return status == code::illegal_address || status == code::launch_timeout || status == code::context_destroyed ||
         status == code::device_assertion || status == code::uncorrectable_memory ||
         (status >= code::stack_error && status <= code::launch_failed);
}

}  // namespace

const LoadedDriver& driver() {
  // Never destroyed: queues are waited for while the process exits.
  static const LoadedDriver* const loaded = [] {
    auto api = std::make_unique<LoadedDriver>();
    api->why_absent = load(*api);
    return api.release();
  }();
  return *loaded;
}

std::string describe_status(const DriverApi& api, int status) {
  const char *name = nullptr, *text = nullptr;
  if (api.error_name(status, &name) != code::success || api.error_text(status, &text) != code::success) {
    return fmt::format("error {}", status);
  }
  return fmt::format("{} ({})", name, text);
}

Context::Context(int index) : api(driver()), name(fmt::format("cuda:{}", index)) {
  check(api.device_at(&device, index), "opening it");
  check(api.retain_primary_context(&handle_, device), "opening it");
}

bool Context::is_done(int status) const {
  if (status != code::not_ready) check(status, "running queued work");
  return status == code::success;
}

int Context::attribute(int which) const {
  int value = 0;
  check(api.device_attribute(&value, which, device), "reading its properties");
  return value;
}

void Context::throw_status(int status, const char* doing) const {
  const std::string what = fmt::format("{} gave {} while {}.", name, describe_status(api, status), doing);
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

Context::Scope::Scope(const Context& context) noexcept : api_(context.api) {
  api_.current_context(&other_);
  if (other_ == context.handle_) {
    other_ = nullptr;
  } else {
    api_.set_context(context.handle_);
  }
}

Context::Scope::~Scope() {
  if (other_ != nullptr) api_.set_context(other_);
}

}  // namespace cubelet::cuda
