// `cubelet devices` and `cubelet cache list`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cubelet/core/error.hpp>
#include <cubelet/runtime/cache.hpp>
#include <cubelet/runtime/config.hpp>
#include <cubelet/runtime/hardware.hpp>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "runtime/inspect.hpp"

namespace cubelet::cli {
namespace {

using Json = nlohmann::ordered_json;

void print_json(const Json& json) { fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace)); }

Json json_of(const Device& device) {
  const DeviceProperties& properties = device.properties();
  return {{"name", device.name()},
          {"description", device.description()},
          {"features", features_of(device)},
          {"memory_bytes", detail::memory_bytes_of(device)},
          {"plane_dim", properties.plane_dim},
          {"max_units_per_cube", properties.max_units_per_cube},
          {"max_shared_memory", properties.max_shared_memory},
          {"max_local_memory", properties.max_local_memory},
          {"flushes_subnormals", properties.flushes_subnormals},
          {"promises_ieee", properties.promises_ieee},
          {"target", target_of(device)}};
}

void print_device(const Device& device) {
  const DeviceProperties& properties = device.properties();
  fmt::print("{}: {}\n", device.name(), device.description());
  if (!features_of(device).empty()) fmt::print("  features  {}\n", fmt::join(features_of(device), ", "));
  fmt::print("  memory    {:.1f} GiB; {} KiB shared per cube, {} KiB local per unit\n",
             static_cast<double>(detail::memory_bytes_of(device)) / (1 << 30), properties.max_shared_memory / 1024,
             properties.max_local_memory / 1024);
  fmt::print("  units     {} per plane, up to {} per cube\n", properties.plane_dim, properties.max_units_per_cube);
  fmt::print("  floats    {}, subnormals {}\n", properties.promises_ieee ? "IEEE" : "not promised to be IEEE",
             properties.flushes_subnormals ? "flushed" : "kept");
}

}  // namespace

void show_devices(bool as_json) {
  config();  // A mistake there is an error, and no reason for a device's absence.
  std::vector<detail::AbsentBackend> absent = detail::absent_backends();
  std::vector<Device> devices;
  for (const std::string& name : Device::available()) {
    try {
      devices.push_back(Device::open(name, {}, {}));
    } catch (const Error& error) {
      absent.push_back({name, error.what()});
    }
  }
  if (!as_json) {
    for (const Device& device : devices) print_device(device);
    for (const detail::AbsentBackend& backend : absent) fmt::print("{} is absent: {}\n", backend.name, backend.reason);
    return;
  }
  Json json = {{"format", 1}, {"devices", Json::array()}, {"absent", Json::array()}};
  for (const Device& device : devices) json["devices"].push_back(json_of(device));
  for (const auto& [name, reason] : absent) json["absent"].push_back({{"name", name}, {"reason", reason}});
  print_json(json);
}

void show_cache(bool as_json) {
  const std::vector<CacheEntry> entries = list_cache();
  if (as_json) {
    Json json = {{"format", 1}, {"path", cache_path()}, {"entries", Json::array()}};
    for (const auto& [kind, name, device, bytes, usable] : entries) {
      json["entries"].push_back(
          {{"kind", kind}, {"name", name}, {"device", device}, {"bytes", bytes}, {"usable", usable}});
    }
    return print_json(json);
  }
  std::int64_t total = 0;
  for (const CacheEntry& entry : entries) {
    fmt::print("{:6}  {:>9} bytes  {:9}  {}{}\n", entry.kind, entry.bytes,
               entry.device.substr(0, entry.device.find(' ')), entry.name, entry.usable ? "" : "  (of another build)");
    total += entry.bytes;
  }
  fmt::print("{} entries of {} bytes in {}\n", entries.size(), total, cache_path());
}

}  // namespace cubelet::cli
