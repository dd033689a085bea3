#include "backends/webgpu/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>

#include "backends/gpu/loaded_once.hpp"
#include "support/platform.hpp"

namespace cubelet::webgpu {
namespace {

std::string load(Library& api) {
  void* const file = platform::open_library("wgpu_native");
  if (file == nullptr) {
    return fmt::format("wgpu-native is not installed ({}). Put its release {} where libraries are found.", dlerror(),
                       known_release);
  }
  const char* missing = nullptr;
  const auto find = [&]<class Function>(Function*& function, const char* symbol) {
    function = reinterpret_cast<Function*>(dlsym(file, symbol));
    if (function == nullptr) missing = symbol;
  };
#define CUBELET_LOAD(name, symbol, ...) find(api.name, #symbol);
  CUBELET_WEBGPU_FUNCTIONS(CUBELET_LOAD)
#undef CUBELET_LOAD
#define CUBELET_LOAD(name) find(api.release_##name, "wgpu" #name "Release");
  CUBELET_WEBGPU_OBJECTS(CUBELET_LOAD)
#undef CUBELET_LOAD

  const std::uint32_t version = api.version == nullptr ? 0 : api.version();
  api.release = fmt::format("{}.{}.{}", version >> 24, version >> 16 & 0xff, version >> 8 & 0xff);
  if (version >> 24 != known_release) {
    return fmt::format("this wgpu-native {}, and Cubelet knows the interface of release {} alone. Install that one.",
                       version == 0 ? "was built without a version number" : "is release " + api.release,
                       known_release);
  }
  return missing == nullptr ? "" : fmt::format("wgpu-native {} has no {}. Install a later one.", api.release, missing);
}

/// OpenGL is left out: its compute shaders lack much, and looking for it starts a display's libraries.
std::vector<Adapter> find_adapters(const Library& api) {
  const wgpu::InstanceExtras extras{.backends = code::primary_backends, .flags = code::discard_labels};
  const wgpu::InstanceDescriptor descriptor{&extras};
  wgpu::Instance* const instance = api.create_instance(&descriptor);
  if (instance == nullptr) return {};
  std::vector<wgpu::Adapter*> handles(api.list_adapters(instance, nullptr, nullptr));
  if (!handles.empty()) api.list_adapters(instance, nullptr, handles.data());

  std::vector<Adapter> adapters;
  for (wgpu::Adapter* const handle : handles) {
    wgpu::AdapterInfo info;
    api.adapter_info(handle, &info);
    adapters.push_back({handle, text_of(info.device), info.type, info.vendor_id});
    api.free_adapter_info(info);
  }
  std::ranges::stable_sort(adapters, {}, [](const Adapter& adapter) {
    return adapter.type == code::discrete_gpu ? 0 : adapter.type == code::processor ? 2 : 1;
  });
  return adapters;
}

std::string load_with_adapters(Library& api) {
  if (std::string why_absent = load(api); !why_absent.empty()) return why_absent;
  api.adapters = find_adapters(api);
  return api.adapters.empty() ? "wgpu-native finds no adapter. Install a Vulkan driver for the GPU." : "";
}

}  // namespace

const Library& library() { return gpu::loaded_once<Library>(load_with_adapters); }

std::string text_of(wgpu::StringView view) {
  if (view.data == nullptr) return "";
  return view.length == SIZE_MAX ? std::string(view.data) : std::string(view.data, view.length);
}

}  // namespace cubelet::webgpu
