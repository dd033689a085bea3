#include "runtime/cache/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

namespace cubelet::sqlite {
namespace {

constexpr int busy_milliseconds = 2000;

void check(sqlite3* database, int result) {
  if (result != SQLITE_OK)
    throw Failure(result, database != nullptr ? sqlite3_errmsg(database) : sqlite3_errstr(result));
}

std::string uri_of(const std::string& path) {
  std::string uri = path.starts_with('/') ? "file://" : "file:./";
  for (const char c : path)
    uri += c == '%' || c == '?' || c == '#' ? fmt::format("%{:02X}", int{c}) : std::string(1, c);
  return uri;
}

}  // namespace

// SQLITE_ERROR is what a missing table or column gives.
bool Failure::is_damage() const { return code_ == SQLITE_CORRUPT || code_ == SQLITE_NOTADB || code_ == SQLITE_ERROR; }

bool Failure::is_busy() const { return code_ == SQLITE_BUSY; }

Failure damage(const std::string& message) { return {SQLITE_CORRUPT, message}; }

void Statement::Finalize::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

bool Statement::step() {
  const int result = sqlite3_step(handle_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) check(sqlite3_db_handle(handle_.get()), result);
  return result == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) { return sqlite3_column_int64(handle_.get(), column); }

std::string Statement::bytes(int column) {
  const auto* const data = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return data == nullptr ? "" : std::string(data, sqlite3_column_bytes(handle_.get(), column));
}

void Statement::bind(int position, std::int64_t number) {
  check(nullptr, sqlite3_bind_int64(handle_.get(), position, number));
}

void Statement::bind(int position, std::string_view text) {
  check(nullptr, sqlite3_bind_text64(handle_.get(), position, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(int position, Blob blob) {
  check(nullptr, sqlite3_bind_blob64(handle_.get(), position, blob.bytes.data(), blob.bytes.size(), SQLITE_TRANSIENT));
}

void Database::Close::operator()(sqlite3* database) const { sqlite3_close_v2(database); }

Database::Database(const std::string& path, Access access) {
  const bool writes = access == Access::write;
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(
      (uri_of(path) + (writes ? "" : "?immutable=1")).c_str(), &opened,
      SQLITE_OPEN_URI | (writes ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY), nullptr);
  handle_.reset(opened);
  check(opened, result);
  sqlite3_busy_timeout(opened, busy_milliseconds);
}

Statement Database::prepare(const char* sql) {
  sqlite3_stmt* prepared = nullptr;
  check(handle_.get(), sqlite3_prepare_v2(handle_.get(), sql, -1, &prepared, nullptr));
  Statement statement;
  statement.handle_.reset(prepared);
  return statement;
}

void Database::run(const std::string& sql) {
  check(handle_.get(), sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::roll_back() { sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

bool Database::is_read_only() const { return sqlite3_db_readonly(handle_.get(), "main") == 1; }

void Database::reset() {
  // Reading the schema first, if that is possible, keeps the file in WAL mode.
  sqlite3_exec(handle_.get(), "SELECT 1 FROM sqlite_master", nullptr, nullptr, nullptr);
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_RESET_DATABASE, 1, nullptr);
  const int result = sqlite3_exec(handle_.get(), "VACUUM", nullptr, nullptr, nullptr);
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_RESET_DATABASE, 0, nullptr);
  check(nullptr, result);
}

}  // namespace cubelet::sqlite
