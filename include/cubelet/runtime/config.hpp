// Settings of the whole process.
#pragma once

#include <cstdint>
#include <cubelet/core/export.hpp>
#include <string>
#include <vector>

namespace cubelet {

/// Each member is also a key of `cubelet.toml` and, in capitals after CUBELET_, an environment variable.
struct Config {
  std::string device = {};                ///< What `Device::best()` opens. Empty: the best there is.
  int plane_dim = 0;                      ///< On the devices that offer a choice. 0: the device's own.
  int cpu_threads = 0;                    ///< 0: as many as the process may use.
  std::int64_t memory_limit = 0;          ///< Bytes that each device's pool may reserve. 0: all it has.
  bool cache = true;                      ///< Whether compiled kernels and tuning results are kept on disk.
  std::string cache_dir = {};             ///< Empty: "cubelet" in the XDG cache folder.
  std::int64_t cache_limit = 1LL << 30;   ///< Bytes. What was used longest ago goes first.
  std::vector<std::string> bundles = {};  ///< Files to look in before the cache.
  double tune_seconds = 5;                ///< The time that tuning one key may take, unless the `Tunable` says.
  bool tune_ops = false;                  ///< Whether the operations of <cubelet/ops.hpp> time their strategies.
  std::string profile = {};               ///< "1": print a table at exit. A path that ends in ".json": write a trace.
  std::string dump = {};                  ///< A folder for each kernel's IR, source and assembly.
  bool explain = false;                   ///< Whether to print what will be slow in each kernel, by source line.
  bool check_range = true;                ///< Whether the `check` device reports accesses out of range in every mode.
  bool check_nan = false;                 ///< Whether it stops at the first NaN that is made from finite numbers.
  bool check_division = false;            ///< Whether it stops at the first integer division by zero.

  bool operator==(const Config&) const = default;
};

/// What was last given to `configure`. Before that: the defaults, overridden by `cubelet.toml`, overridden by the
/// environment. Throws if either has a mistake.
CUBELET_API Config config();

/// Overrides the file and the environment. Start from `config()`, and call it before opening a device: those that are
/// open keep their settings.
CUBELET_API void configure(const Config& config);

}  // namespace cubelet
