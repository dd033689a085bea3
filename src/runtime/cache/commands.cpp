// What people do to the cache. Unlike a launch, these report what goes wrong.
#include <cubelet/runtime/cache.hpp>
#include <filesystem>

#include "runtime/cache/store.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"

namespace cubelet {
namespace {

namespace fs = std::filesystem;

/// Gives `work()`, and turns its failure into an error that starts with `what`.
template <class Work>
auto attempt(const std::string& what, Work work) {
  try {
    return work();
  } catch (const sqlite::Failure& failure) {
    fail(ErrorKind::argument, {}, "{}: {}.", what, failure.what());
  } catch (const fs::filesystem_error& failure) {
    fail(ErrorKind::argument, {}, "{}: {}.", what, failure.code().message());
  }
}

sqlite::Database open_for_reading(const std::string& file) {
  try {
    return cache::open_cache(file);
  } catch (const sqlite::Failure&) {
    return {file, sqlite::Access::read_still};
  }
}

std::int64_t write_bundle(const std::string& file) {
  sqlite::Database bundle(file, sqlite::Access::write);
  std::int64_t count = 0;
  bundle.transaction([&] {
    cache::create_table(bundle);
    if (!fs::exists(cache_path())) return;
    sqlite::Database source = open_for_reading(cache_path());
    cache::EntryReader reader(source);
    while (const std::optional<cache::Entry> entry = reader.next()) {
      if (!cache::is_usable(*entry)) continue;
      cache::put_entry(bundle, *entry);
      ++count;
    }
  });
  return count;
}

}  // namespace

std::string cache_path() {
  std::string file = cache::file_of(config());
  if (file.empty()) fail(ErrorKind::argument, {}, "there is no cache, since HOME is not set. Set CUBELET_CACHE_DIR.");
  return file;
}

std::vector<CacheEntry> list_cache() {
  return attempt(fmt::format("the cache {} cannot be read", cache_path()), [] {
    std::vector<CacheEntry> entries;
    if (!fs::exists(cache_path())) return entries;
    sqlite::Database database = open_for_reading(cache_path());
    cache::EntryReader reader(database);
    while (const std::optional<cache::Entry> entry = reader.next()) {
      entries.push_back(
          {entry->kind, entry->name, entry->device, std::ssize(entry->content), cache::is_usable(*entry)});
    }
    return entries;
  });
}

void clear_cache() {
  attempt(fmt::format("the cache {} cannot be cleared", cache_path()), [] {
    if (!fs::exists(cache_path())) return;
    sqlite::Database database = cache::open_cache(cache_path());
    try {
      database.run("DELETE FROM entries");
    } catch (const sqlite::Failure& failure) {
      if (!failure.is_damage()) throw;
      database.reset();
    }
  });
}

std::int64_t export_bundle(const std::string& path) {
  // Written beside its place and then renamed, so that nobody ever finds half a bundle.
  const std::string draft = fmt::format("{}.{}.part", path, platform::process_id());
  std::error_code ignored;
  if (fs::equivalent(path, cache_path(), ignored)) fail(ErrorKind::argument, {}, "{} is the cache itself.", path);
  return attempt(fmt::format("the bundle {} cannot be written", path), [&] {
    try {
      fs::remove(draft);
      const std::int64_t count = write_bundle(draft);
      fs::rename(draft, path);
      return count;
    } catch (...) {
      fs::remove(draft, ignored);
      throw;
    }
  });
}

std::int64_t import_bundle(const std::string& path) {
  return attempt(fmt::format("the bundle {} cannot be imported into {}", path, cache_path()), [&] {
    sqlite::Database bundle = cache::open_bundle(path), database = cache::open_cache(cache_path());
    std::int64_t count = 0;
    database.transaction([&] {
      cache::EntryReader reader(bundle);
      for (; const std::optional<cache::Entry> entry = reader.next(); ++count) cache::put_entry(database, *entry);
      if (reader.damaged() > 0) throw sqlite::damage(fmt::format("{} of its entries are damaged", reader.damaged()));
      cache::evict_entries(database, config().cache_limit);
    });
    return count;
  });
}

}  // namespace cubelet
