// Where a device looks for what an earlier run made.
#pragma once

#include <cubelet/runtime/config.hpp>
#include <mutex>

#include "runtime/cache/entries.hpp"

namespace cubelet::cache {

/// Empty if the settings name no folder and there is no home.
std::string file_of(const Config& config);

/// The cache's file, ready for use. It is made if it is missing, and emptied if it is damaged.
sqlite::Database open_cache(const std::string& file);

/// A bundle of any build. Throws a `sqlite::Failure` that says why it does not open.
sqlite::Database open_bundle(const std::string& file);

/// The bundles, then the cache. Whatever is wrong with them costs time, and throws nothing.
class Store {
 public:
  explicit Store(const Config& config);

  std::optional<std::string> find(const std::string& key);
  void put(const Entry& entry);
  /// Folds the cache's log into its file, so that the next process starts sooner. Using it opens it again.
  void close();

 private:
  /// Calls `work(database)` if there is a cache. If that shows damage, it empties the cache.
  template <class Work>
  void with_cache(Work work);
  void open_bundles();
  static bool may_use_files();

  std::string file_;  ///< Empty if the cache is off.
  std::int64_t limit_;
  std::vector<std::string> bundle_files_;  ///< Until they are opened.

  std::mutex mutex_;
  std::vector<sqlite::Database> bundles_;
  std::optional<sqlite::Database> cache_;
  int failures_ = 0;  ///< In a row.
  bool is_read_only_ = false;
};

}  // namespace cubelet::cache
