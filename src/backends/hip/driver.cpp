#include "backends/hip/driver.hpp"

#include "backends/cudalike/discover.hpp"
#include "backends/cudalike/gpu.hpp"
#include "backends/hip/context.hpp"
#include "backends/hip/toolchain.hpp"
#include "support/fail.hpp"

namespace cubelet::hip {
namespace {

struct Identity {
  std::string name, architecture;
  const text::AmdArchitecture* known;  ///< Null if Cubelet does not know it.
};

Identity identify(int index) {
  const DriverApi& api = driver();
  const auto check = [&](int status) {
    if (status != code::success) fail(ErrorKind::device, {}, "GPU {} gave {}.", index, api.error_name(status));
  };
  char name[256] = {};
  Properties properties = {};
  check(api.device_name(name, sizeof name - 1, index));
  check(api.properties(&properties, index));
  return {name, properties.architecture, text::find_amd_architecture(properties.architecture)};
}

std::string why_unknown(const Identity& gpu) {
  return fmt::format("{} is {}, and Cubelet knows only {}. Hide it with HIP_VISIBLE_DEVICES.", gpu.name,
                     gpu.architecture, text::amd_architecture_names());
}

/// The one beside the runtime comes first.
HiprtcApi hiprtc() {
  std::vector<std::string> folders = rocm_folders();
  folders.insert(folders.begin(), driver().folder);
  return load_hiprtc(driver().major, folders);
}

cudalike::Gpu describe(int index, const Identity& identity, int plane_dim) {
  const text::AmdArchitecture& architecture = *identity.known;
  cudalike::Gpu gpu{std::make_unique<Context>(index), std::make_unique<Toolchain>(hiprtc(), architecture)};
  const auto attribute = [&](int which) { return gpu.context->attribute(which); };
  gpu.max_grid = {attribute(code::max_grid_x), attribute(code::max_grid_y), attribute(code::max_grid_z)};
  gpu.max_units_per_axis = UINT32_MAX;

  backend::Capabilities& capabilities = gpu.capabilities;
  capabilities.description = identity.name;
  capabilities.target = fmt::format("{}, ROCm {}", architecture.name, driver().spelt_version);
  capabilities.properties = architecture.properties();
  if (plane_dim != 0) capabilities.properties.plane_dim = plane_dim;
  capabilities.properties.max_units_per_cube = attribute(code::max_threads_per_block);
  capabilities.properties.max_shared_memory = attribute(code::max_shared);
  capabilities.features = {std::string(architecture.name), "native graphs"};
  capabilities.max_cube_dim = {attribute(code::max_block_x), attribute(code::max_block_y),
                               attribute(code::max_block_z)};
  return gpu;
}

}  // namespace

backend::Discovery discover() {
  const auto look_at = [](int index) {
    const Identity gpu = identify(index);
    return cudalike::Candidate{gpu.name, gpu.known == nullptr ? why_unknown(gpu) : ""};
  };
  return cudalike::discover(driver(), {driver().why_absent, "HIP finds no GPU.", look_at, hiprtc});
}

std::unique_ptr<backend::Backend> open(int index, const DeviceOptions& options) {
  const Identity identity = identify(index);
  if (identity.known == nullptr) fail(ErrorKind::device, {}, "{}", why_unknown(identity));
  if (options.plane_dim > identity.known->wave()) {
    fail(ErrorKind::unsupported, {}, "hip:{} has planes of up to {} units, and cannot have {}.", index,
         identity.known->wave(), options.plane_dim);
  }
  return cudalike::make_backend(describe(index, identity, options.plane_dim));
}

}  // namespace cubelet::hip
