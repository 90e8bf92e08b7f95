#include "workspace/objects/connection.h"

#include <sqlite3.h>

#include <utility>

namespace paddock::workspace {

Status Connection::open(const std::string& path) {
  const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
  if (sqlite3_open_v2(path.c_str(), &handle_, flags, nullptr) != SQLITE_OK) return last_error();
  // A backup reads the file too.
  sqlite3_busy_timeout(handle_, 5000);
  return done;
}

void Connection::close() {
  for (const auto& [sql, statement] : std::exchange(statements_, {})) sqlite3_finalize(statement);
  sqlite3_close(std::exchange(handle_, nullptr));
}

Error Connection::last_error() const {
  if (handle_ == nullptr) return fail("the content store was deleted while it was in use");
  return fail("the content store: {}", sqlite3_errmsg(handle_));
}

Result<Strings> Connection::run(const char* sql, Values values) {
  if (handle_ == nullptr) return last_error();
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr &&
      sqlite3_prepare_v2(handle_, sql, -1, &statement, nullptr) != SQLITE_OK)
    return last_error();
  int index = 0;
  for (const std::string_view value : values) {
    sqlite3_bind_blob64(statement, ++index, value.empty() ? "" : value.data(), value.size(),
                        SQLITE_STATIC);
  }
  Strings columns;
  int step = sqlite3_step(statement);
  for (; step == SQLITE_ROW; step = sqlite3_step(statement)) {
    for (int column = 0; column < sqlite3_column_count(statement); ++column) {
      const auto* data = static_cast<const char*>(sqlite3_column_blob(statement, column));
      columns.emplace_back(data != nullptr ? data : "", sqlite3_column_bytes(statement, column));
    }
  }
  Result<Strings> outcome = std::move(columns);
  if (step != SQLITE_DONE) outcome = last_error();
  sqlite3_reset(statement);
  return outcome;
}

Result<std::int64_t> Connection::number(const char* sql, Values values) {
  ASSIGN(const Strings columns, run(sql, values));
  return parse_number(join(columns, "")).value_or(0);
}

Status Connection::run_script(const char* sql) {
  if (handle_ == nullptr || sqlite3_exec(handle_, sql, nullptr, nullptr, nullptr) != SQLITE_OK)
    return last_error();
  return done;
}

bool Connection::is_in_transaction() const {
  return handle_ != nullptr && sqlite3_get_autocommit(handle_) == 0;
}

}  // namespace paddock::workspace
