// The disk cache of compiled kernels and tuning results, and bundles made from it.
#pragma once

#include <cstdint>
#include <cubelet/core/export.hpp>
#include <string>
#include <vector>

namespace cubelet {

struct CacheEntry {
  std::string kind;  ///< "kernel" or "tuning".
  std::string name;
  std::string device;
  std::int64_t bytes = 0;
  bool usable = false;  ///< False for a kernel that another build of Cubelet compiled.
};

/// The cache's file, which need not exist yet.
CUBELET_API std::string cache_path();

/// What the cache holds, the most recently used first.
CUBELET_API std::vector<CacheEntry> list_cache();

CUBELET_API void clear_cache();

/// Writes the cache's usable entries to one file, which it replaces, and gives their number.
/// With that file in `Config::bundles`, or imported, the same program compiles and tunes nothing on such a device.
CUBELET_API std::int64_t export_bundle(const std::string& path);

/// Adds a bundle's entries to the cache, and gives their number. Throws if it is damaged, or of a later format.
CUBELET_API std::int64_t import_bundle(const std::string& path);

}  // namespace cubelet
