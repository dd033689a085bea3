// The format that the cache and bundles share: one table in an SQLite file.
#pragma once

#include <optional>

#include "runtime/cache/sqlite.hpp"

namespace cubelet::cache {

/// The file's `user_version`. It is in the cache's file name too, so that two versions never meet.
inline constexpr int format_version = 1;

struct Entry {
  std::string key, kind, name, device;
  std::string library;  ///< What `this_library` gave in the process that made it.
  std::string content;
};

/// The version and the build id: "0.1.0+9f3c...". Empty if the library was linked without a build id.
const std::string& this_library();

/// Machine code serves only the build that made it. A tuning result serves every later one too.
inline bool is_usable(const Entry& entry) { return entry.kind == "tuning" || entry.library == this_library(); }

/// A hash of `parts`. Stored keys depend on it, so it never changes within a format.
std::string make_key(std::initializer_list<std::string_view> parts);

/// Whether the file holds nothing at all yet.
bool is_blank(sqlite::Database& database);
void create_table(sqlite::Database& database);
/// Fails unless the file has this format and version.
void check_format(sqlite::Database& database);

/// An entry whose checksum is wrong counts as missing, here and for `EntryReader`.
std::optional<Entry> find_entry(sqlite::Database& database, const std::string& key);
void put_entry(sqlite::Database& database, const Entry& entry);
/// Notes that the entry was used now.
void touch_entry(sqlite::Database& database, const std::string& key);
/// Drops what was used longest ago until the rest fits.
void evict_entries(sqlite::Database& database, std::int64_t limit);

/// Goes through a file's entries, the most recently used first.
class EntryReader {
 public:
  explicit EntryReader(sqlite::Database& database);
  std::optional<Entry> next();
  std::int64_t damaged() const { return damaged_; }

 private:
  sqlite::Statement rows_;
  std::int64_t damaged_ = 0;
};

}  // namespace cubelet::cache
