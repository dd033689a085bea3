#include "backends/cuda/driver.hpp"

#include "backends/cuda/queue.hpp"
#include "support/fail.hpp"

namespace cubelet::cuda {
namespace {

constexpr int oldest_architecture = 75;

/// These need no context, so that looking costs no GPU any memory.
struct Identity {
  std::string name;
  int architecture = 0;
};

Identity identify(int index) {
  const DriverApi& api = driver();
  const auto check = [&](int status) {
    if (status != code::success) fail(ErrorKind::device, {}, "GPU {} gave {}.", index, describe_status(api, status));
  };
  char name[256] = {};
  int device = 0, major = 0, minor = 0;
  check(api.device_at(&device, index));
  check(api.device_name(name, sizeof name - 1, device));
  check(api.device_attribute(&major, code::capability_major, device));
  check(api.device_attribute(&minor, code::capability_minor, device));
  return {name, 10 * major + minor};
}

std::string why_too_old(const Identity& gpu) {
  return fmt::format("{} is sm_{}, and Cubelet needs sm_{} or later. Hide it with CUDA_VISIBLE_DEVICES.", gpu.name,
                     gpu.architecture, oldest_architecture);
}

Toolchain toolchain_for(int architecture) {
  Nvrtc nvrtc(driver().cuda_version / 1000);
  std::string target = nvrtc.target_for(architecture);
  const int number = std::stoi(target.substr(target.find('_') + 1));
  return {std::move(nvrtc), number, std::move(target)};
}

class Backend final : public backend::Backend {
 public:
  Backend(int index, const Identity& identity)
      : gpu_{Context(index), toolchain_for(identity.architecture)}, context_(gpu_.context), staging_(context_) {
    const auto attribute = [&](int which) { return context_.attribute(which); };
    gpu_.max_grid = {attribute(code::max_grid_x), attribute(code::max_grid_y), attribute(code::max_grid_z)};
    gpu_.max_shared_bytes = attribute(code::max_shared_opt_in);
    std::size_t memory = 0;
    context_.check(context_.api.device_memory(&memory, context_.device), "reading its properties");

    capabilities_.description = identity.name;
    capabilities_.target = fmt::format("{}, NVRTC {}", gpu_.toolchain.target, gpu_.toolchain.nvrtc.version());
    capabilities_.properties.max_units_per_cube = attribute(code::max_threads_per_block);
    capabilities_.properties.max_shared_memory = gpu_.max_shared_bytes;
    capabilities_.features = {fmt::format("sm_{}", identity.architecture), "inline PTX", "native graphs"};
    capabilities_.memory_bytes = static_cast<std::int64_t>(memory);
    capabilities_.max_cube_dim = {attribute(code::max_block_x), attribute(code::max_block_y),
                                  attribute(code::max_block_z)};
  }

  const backend::Capabilities& capabilities() const override { return capabilities_; }

  backend::Address allocate(std::size_t bytes) override {
    const Context::Scope scope(context_);
    Pointer pointer = 0;
    const int status = context_.api.allocate(&pointer, bytes);
    if (status == code::out_of_memory) return nullptr;
    context_.check(status, "allocating");
    return reinterpret_cast<backend::Address>(pointer);
  }

  void release(backend::Address address, std::size_t /*bytes*/) noexcept override {
    const Context::Scope scope(context_);
    context_.api.release(reinterpret_cast<Pointer>(address));
  }

  bool can_wrap(backend::Address address, std::size_t bytes) override {
    const Context::Scope scope(context_);
    const auto is_reachable = [&](Pointer pointer) {
      Pointer seen = 0;
      return context_.api.pointer_attribute(&seen, code::pointer_on_device, pointer) == code::success &&
             seen == pointer;
    };
    const auto first = reinterpret_cast<Pointer>(address);
    return bytes == 0 || (is_reachable(first) && is_reachable(first + bytes - 1));
  }

  std::string compile(const ir::Kernel& kernel) override {
    return gpu_.toolchain.compile(kernel, Variant::assumed).store();
  }
  std::unique_ptr<backend::Module> load(const std::string& binary, const ir::Kernel& kernel) override {
    return std::make_unique<Module>(gpu_, binary, kernel);
  }
  std::vector<backend::Listing> listings(const ir::Kernel& kernel) override { return gpu_.toolchain.listings(kernel); }

  std::unique_ptr<backend::Queue> create_queue(backend::ReportSink& sink) override {
    return make_queue(gpu_, staging_, sink);
  }
  std::unique_ptr<backend::Graph> create_graph(std::span<const backend::Launch> launches,
                                               backend::Queue& /*queue*/) override {
    return make_graph(gpu_, launches);
  }

 private:
  Gpu gpu_;
  const Context& context_;
  Staging staging_;
  backend::Capabilities capabilities_;
};

}  // namespace

backend::Discovery discover() {
  if (!driver().why_absent.empty()) return {{}, driver().why_absent};
  try {
    int count = 0;
    driver().device_count(&count);
    backend::Discovery found{{}, "NVIDIA's driver finds no GPU."};
    bool any_usable = false;
    for (int index = 0; index < count; ++index) {
      const Identity gpu = identify(index);
      found.devices.push_back(gpu.name);  // An old one keeps its place, so that the numbers are CUDA's own.
      any_usable = any_usable || gpu.architecture >= oldest_architecture;
      found.why_absent = why_too_old(gpu);
    }
    if (!any_usable) return {{}, found.why_absent};
    const Nvrtc must_exist(driver().cuda_version / 1000);
    return {found.devices};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

std::unique_ptr<backend::Backend> open(int index, const DeviceOptions& options) {
  if (options.plane_dim != 0 && options.plane_dim != 32) {
    fail(ErrorKind::unsupported, {}, "cuda:{} has planes of 32 units, and cannot have {}.", index, options.plane_dim);
  }
  const Identity identity = identify(index);
  if (identity.architecture < oldest_architecture) fail(ErrorKind::device, {}, "{}", why_too_old(identity));
  return std::make_unique<Backend>(index, identity);
}

}  // namespace cubelet::cuda
