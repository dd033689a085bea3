#include "runtime/cache/entries.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <chrono>

#include "support/platform.hpp"

namespace cubelet::cache {
namespace {

constexpr std::int64_t application_id = 0x43756265;  // "Cube"
/// An entry's time of use is only this exact, so that a warm run seldom writes.
constexpr std::int64_t touch_microseconds = 60'000'000;
/// Roughly what a row takes beside its content.
constexpr std::int64_t row_bytes = 256;

std::int64_t now() {
  return std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch())
      .count();
}

std::int64_t checksum_of(const Entry& entry) {
  const XXH64_hash_t of_key = XXH3_64bits(entry.key.data(), entry.key.size());
  return static_cast<std::int64_t>(XXH3_64bits_withSeed(entry.content.data(), entry.content.size(), of_key));
}

std::optional<Entry> entry_in(sqlite::Statement& row) {
  Entry entry{row.bytes(0), row.bytes(1), row.bytes(2), row.bytes(3), row.bytes(4), row.bytes(5)};
  return checksum_of(entry) == row.integer(6) ? std::optional(std::move(entry)) : std::nullopt;
}

}  // namespace

const std::string& this_library() {
  static const std::string* const text = [] {
    auto id = std::make_unique<std::string>(platform::build_id().empty() ? "" : CUBELET_VERSION "+");
    for (const char byte : platform::build_id()) *id += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return id.release();
  }();
  return *text;
}

std::string make_key(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) text += fmt::format(" {}:{}", part.size(), part);
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

bool is_blank(sqlite::Database& database) { return database.integer("SELECT count(*) FROM sqlite_master") == 0; }

void create_table(sqlite::Database& database) {
  database.run(fmt::format(
      "CREATE TABLE entries (key TEXT PRIMARY KEY, used INTEGER, size INTEGER, checksum INTEGER, kind TEXT, name TEXT, "
      "device TEXT, library TEXT, content BLOB);"
      "CREATE INDEX by_use ON entries (used, size);"
      "PRAGMA application_id = {}; PRAGMA user_version = {};",
      application_id, format_version));
}

void check_format(sqlite::Database& database) {
  if (database.integer("PRAGMA application_id") != application_id)
    throw sqlite::damage("it is not a file of Cubelet's");
  if (const std::int64_t version = database.integer("PRAGMA user_version"); version != format_version) {
    throw sqlite::damage(fmt::format("it has format {}, and this Cubelet reads format {}", version, format_version));
  }
}

std::optional<Entry> find_entry(sqlite::Database& database, const std::string& key) {
  sqlite::Statement row =
      database.query("SELECT key, kind, name, device, library, content, checksum FROM entries WHERE key = ?", key);
  std::optional<Entry> entry = row.step() ? entry_in(row) : std::nullopt;
  return entry && entry->key == key ? entry : std::nullopt;  // A damaged index can lead to another row.
}

void put_entry(sqlite::Database& database, const Entry& entry) {
  database
      .query("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", entry.key, now(),
             std::ssize(entry.content) + row_bytes, checksum_of(entry), entry.kind, entry.name, entry.device,
             entry.library, sqlite::Blob{entry.content})
      .step();
}

void touch_entry(sqlite::Database& database, const std::string& key) {
  if (database.integer("SELECT used FROM entries WHERE key = ?", key) > now() - touch_microseconds) return;
  database.query("UPDATE entries SET used = ? WHERE key = ?", now(), key).step();
}

void evict_entries(sqlite::Database& database, std::int64_t limit) {
  if (database.integer("SELECT sum(size) FROM entries") <= limit) return;
  database.query("DELETE FROM entries WHERE size > ?", limit).step();
  database
      .query(
          "DELETE FROM entries WHERE rowid IN (SELECT id FROM (SELECT rowid AS id, sum(size) OVER (ORDER BY used DESC, "
          "rowid DESC) AS kept FROM entries) WHERE kept > ?)",
          limit)
      .step();
}

EntryReader::EntryReader(sqlite::Database& database)
    : rows_(database.query(
          "SELECT key, kind, name, device, library, content, checksum FROM entries ORDER BY used DESC")) {}

std::optional<Entry> EntryReader::next() {
  while (rows_.step()) {
    if (std::optional<Entry> entry = entry_in(rows_)) return entry;
    ++damaged_;
  }
  return std::nullopt;
}

}  // namespace cubelet::cache
