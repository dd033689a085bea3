#include "runtime/cache/store.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cstdio>
#include <filesystem>
#include <thread>
#include <utility>

#include "runtime/config.hpp"
#include "support/platform.hpp"

namespace cubelet::cache {
namespace {

namespace fs = std::filesystem;

/// A cache that keeps failing is left alone after this.
constexpr int most_failures = 3;

void set_up(sqlite::Database& database) {
  // What a power cut may then lose is made again. The checksums and `reset` see to the rest.
  database.run("PRAGMA synchronous = OFF");
  if (is_blank(database)) {
    database.run("PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL");
    database.transaction([&] {
      if (is_blank(database)) create_table(database);
    });
  }
  check_format(database);
}

void warn_of_other_builds(sqlite::Database& bundle, const std::string& file) {
  sqlite::Statement other =
      bundle.query("SELECT library FROM entries WHERE kind = 'kernel' AND library != ? LIMIT 1", this_library());
  if (!other.step()) return;
  fmt::print(stderr,
             "cubelet: the bundle {} has kernels from Cubelet {}, and this is {}, so they are compiled again. "
             "Its tuning results still hold. Export it again with this build.\n",
             file, other.bytes(0), this_library());
}

}  // namespace

std::string file_of(const Config& config) {
  std::string folder = config.cache_dir;
  if (folder.empty()) {
    const std::string base = runtime::environment("XDG_CACHE_HOME"), home = runtime::environment("HOME");
    if (!base.starts_with('/') && home.empty()) return "";
    folder = (base.starts_with('/') ? base : home + "/.cache") + "/cubelet";
  }
  return fs::path(folder) / fmt::format("cache-{}.sqlite", format_version);
}

sqlite::Database open_cache(const std::string& file) {
  std::error_code ignored;
  fs::create_directories(fs::path(file).parent_path(), ignored);
  sqlite::Database database(file, sqlite::Access::write);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (bool was_reset = false, must_reset = false;;) {
    try {
      if (must_reset) database.reset();
      was_reset |= std::exchange(must_reset, false);
      set_up(database);
      return database;
    } catch (const sqlite::Failure& failure) {
      if (failure.is_damage() && !was_reset && !must_reset) {
        must_reset = true;
      } else if (failure.is_busy() && std::chrono::steady_clock::now() < deadline) {
        // Changing the journal mode does not wait for other processes by itself.
        std::this_thread::sleep_for(std::chrono::milliseconds(1 + platform::process_id() % 5));
      } else {
        throw;
      }
    }
  }
}

sqlite::Database open_bundle(const std::string& file) {
  sqlite::Database database(file, sqlite::Access::read_still);
  check_format(database);
  return database;
}

Store::Store(const Config& config)
    : file_(config.cache ? file_of(config) : ""), limit_(config.cache_limit), bundle_files_(config.bundles) {}

// SQLite's locks do not pass to a forked child, which would damage the file if it went on with the parent's state.
bool Store::may_use_files() {
  static const int first_user = platform::process_id();
  return first_user == platform::process_id() && !this_library().empty();
}

template <class Work>
void Store::with_cache(Work work) {
  if (file_.empty() || failures_ >= most_failures) return;
  try {
    if (!cache_) {
      try {
        cache_ = open_cache(file_);
        is_read_only_ = cache_->is_read_only();
      } catch (const sqlite::Failure& failure) {
        if (failure.is_busy()) throw;
        cache_.emplace(file_, sqlite::Access::read_still);
        is_read_only_ = true;
      }
    }
    work(*cache_);
    failures_ = 0;
  } catch (const sqlite::Failure& failure) {
    ++failures_;
    // Somebody keeps it locked, and every further wait would be as long. Reading needs no lock once it is open.
    if (failure.is_busy() && (!cache_ || std::exchange(is_read_only_, true))) failures_ = most_failures;
    if (!failure.is_damage() || !cache_) return;
    try {
      cache_->reset();
      cache_.reset();
    } catch (const sqlite::Failure&) {
      failures_ = most_failures;
    }
  }
}

void Store::open_bundles() {
  for (const std::string& file : std::exchange(bundle_files_, {})) {
    try {
      bundles_.push_back(open_bundle(file));
      warn_of_other_builds(bundles_.back(), file);
    } catch (const sqlite::Failure& failure) {
      std::fprintf(stderr, "cubelet: the bundle %s is not used: %s.\n", file.c_str(), failure.what());
    }
  }
}

std::optional<std::string> Store::find(const std::string& key) {
  if (!may_use_files()) return std::nullopt;
  const std::lock_guard lock(mutex_);
  open_bundles();
  for (sqlite::Database& bundle : bundles_) {
    try {
      if (std::optional<Entry> entry = find_entry(bundle, key)) return std::move(entry->content);
    } catch (const sqlite::Failure&) {
      continue;
    }
  }
  std::optional<Entry> entry;
  with_cache([&](sqlite::Database& database) {
    entry = find_entry(database, key);
    if (entry && !is_read_only_) touch_entry(database, key);
  });
  return entry ? std::optional(std::move(entry->content)) : std::nullopt;
}

void Store::put(const Entry& entry) {
  if (!may_use_files()) return;
  const std::lock_guard lock(mutex_);
  with_cache([&](sqlite::Database& database) {
    if (is_read_only_) return;
    database.transaction([&] {
      put_entry(database, entry);
      evict_entries(database, limit_);
    });
  });
}

void Store::close() {
  if (!may_use_files()) return;
  const std::lock_guard lock(mutex_);
  cache_.reset();
}

}  // namespace cubelet::cache
