// SQLite's handles as values, and its failures as exceptions.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace cubelet::sqlite {

class Failure : public std::runtime_error {
 public:
  Failure(int result_code, const std::string& message) : std::runtime_error(message), code_(result_code & 0xff) {}
  /// Whether the file itself is at fault, so that trying again cannot help.
  bool is_damage() const;
  bool is_busy() const;

 private:
  int code_;
};

/// A failure whose `is_damage` is true.
Failure damage(const std::string& message);

/// Binds as a BLOB, where a string binds as TEXT.
struct Blob {
  std::string_view bytes;
};

class Statement {
 public:
  /// Whether there is another row.
  bool step();
  std::int64_t integer(int column);
  std::string bytes(int column);

 private:
  friend class Database;
  void bind(int position, std::int64_t number);
  void bind(int position, std::string_view text);
  void bind(int position, Blob blob);

  struct Finalize {
    void operator()(sqlite3_stmt* statement) const;
  };
  std::unique_ptr<sqlite3_stmt, Finalize> handle_;
};

enum class Access : std::uint8_t {
  write,      ///< Makes the file if there is none.
  read_still  ///< Takes no locks and makes no files, so nobody else may be writing it.
};

class Database {
 public:
  Database(const std::string& path, Access access);

  template <class... Values>
  Statement query(const char* sql, const Values&... values) {
    Statement statement = prepare(sql);
    [[maybe_unused]] int position = 0;
    (statement.bind(++position, values), ...);
    return statement;
  }
  /// The first column of the first row, or 0.
  template <class... Values>
  std::int64_t integer(const char* sql, const Values&... values) {
    Statement statement = query(sql, values...);
    return statement.step() ? statement.integer(0) : 0;
  }
  /// Any number of statements.
  void run(const std::string& sql);
  /// Calls `work` while holding the right to write. If it throws, nothing has changed.
  template <class Work>
  void transaction(Work work) {
    run("BEGIN IMMEDIATE");
    try {
      work();
      run("COMMIT");
    } catch (...) {
      roll_back();
      throw;
    }
  }
  /// Empties the file, however damaged it is, in a way that is safe while other processes have it open.
  void reset();
  bool is_read_only() const;

 private:
  Statement prepare(const char* sql);
  void roll_back();

  struct Close {
    void operator()(sqlite3* database) const;
  };
  std::unique_ptr<sqlite3, Close> handle_;
};

}  // namespace cubelet::sqlite
