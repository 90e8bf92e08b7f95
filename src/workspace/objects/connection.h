#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/result.h"
#include "base/text.h"

struct sqlite3;
struct sqlite3_stmt;

namespace paddock::workspace {

// A content store's SQLite database, for one thread at a time.
class Connection {
 public:
  using Values = std::initializer_list<std::string_view>;

  Connection() = default;
  Connection(const Connection&) = delete;
  ~Connection() { close(); }

  // The file must exist.
  Status open(const std::string& path);
  // Drops an open transaction. Every later statement fails.
  void close();

  // Returns the columns of all rows, one after the other. `sql` must be a literal, and the values
  // are bound as bytes.
  Result<Strings> run(const char* sql, Values values = {});
  // The only value of a query, or 0.
  Result<std::int64_t> number(const char* sql, Values values = {});
  Status run_script(const char* sql);
  bool is_in_transaction() const;

 private:
  Error last_error() const;

  sqlite3* handle_ = nullptr;
  std::map<const char*, sqlite3_stmt*> statements_;
};

}  // namespace paddock::workspace
