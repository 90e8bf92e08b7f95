#include "store/database.h"

#include <fcntl.h>
#include <sqlite3.h>

#include "base/fd.h"
#include "store/schema.h"

namespace paddock::store {
namespace {

int bind(sqlite3_stmt* statement, int index, const Value& value) {
  // A null pointer would bind NULL in place of the empty value.
  const auto pointer = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
  if (const auto* text = std::get_if<std::string_view>(&value)) {
    return sqlite3_bind_text64(statement, index, pointer(*text), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  if (const auto* bytes = std::get_if<Bytes>(&value)) {
    return sqlite3_bind_blob64(statement, index, pointer(bytes->data), bytes->data.size(),
                               SQLITE_STATIC);
  }
  const auto& number = std::get<MaybeNumber>(value);
  return number ? sqlite3_bind_int64(statement, index, *number)
                : sqlite3_bind_null(statement, index);
}

// Puts a temporary copy in the connection's place. SQLite deletes it when it is closed.
Status replace_with_copy(sqlite3*& connection) {
  sqlite3* copy = nullptr;
  int outcome = sqlite3_open("", &copy);
  if (sqlite3_backup* backup = sqlite3_backup_init(copy, "main", connection, "main")) {
    outcome = sqlite3_backup_step(backup, -1);
    sqlite3_backup_finish(backup);
  }
  sqlite3_close(std::exchange(connection, copy));
  if (outcome == SQLITE_DONE) return done;
  return fail("cannot make a temporary copy: {}", sqlite3_errstr(outcome));
}

}  // namespace

std::int64_t Row::number(int column) const {
  return sqlite3_column_int64(statement_, column);
}

MaybeNumber Row::maybe_number(int column) const {
  if (sqlite3_column_type(statement_, column) == SQLITE_NULL) return std::nullopt;
  return number(column);
}

std::string Row::text(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  if (data == nullptr) return {};
  return {data, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

Result<std::unique_ptr<Database>> Database::open(const std::string& path) {
  // A "file:" URI is only read. One of an earlier version is migrated in a temporary copy.
  const bool read_only = path.starts_with("file:");
  // SQLite gives its side files the mode of this one.
  if (!read_only) TRY(open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600));
  std::unique_ptr<Database> database(new Database());
  const auto prepare = [&]() -> Status {
    const int mode = read_only ? SQLITE_OPEN_READONLY | SQLITE_OPEN_URI : SQLITE_OPEN_READWRITE;
    if (sqlite3_open_v2(path.c_str(), &database->connection_, mode | SQLITE_OPEN_NOMUTEX,
                        nullptr) != SQLITE_OK) {
      return database->last_error();
    }
    sqlite3_busy_timeout(database->connection_, 5000);
    TRY(check_schema(*database));
    if (read_only) {
      ASSIGN(const MaybeNumber version, database->number("PRAGMA user_version"));
      if (version == 0) return fail("this is not a Paddock database");
      if (migrate(*database)) return done;  // there was nothing to write
      for (const auto& [sql, statement] : std::exchange(database->statements_, {}))
        sqlite3_finalize(statement);
      TRY(replace_with_copy(database->connection_));
      return migrate(*database);
    }
    TRY(database->script(
        "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"));
    return migrate(*database);
  };
  if (const Status ready = prepare(); !ready)
    return read_only ? ready.error() : ready.error().within(path);
  return database;
}

Database::~Database() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  sqlite3_close(connection_);
}

Error Database::last_error() const {
  const bool taken = sqlite3_extended_errcode(connection_) == SQLITE_CONSTRAINT_UNIQUE;
  return fail(taken ? Fault::Conflict : Fault::Failed, "database: {}", sqlite3_errmsg(connection_));
}

Status Database::query(const char* sql, Values values,
                       const std::function<void(const Row&)>& each) {
  sqlite3_stmt*& statement = statements_[sql];
  if (statement == nullptr && sqlite3_prepare_v3(connection_, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                                 &statement, nullptr) != SQLITE_OK) {
    return last_error();
  }
  int index = 0;
  for (const Value& value : values) {
    if (bind(statement, ++index, value) != SQLITE_OK) return last_error();
  }
  int step = sqlite3_step(statement);
  for (; step == SQLITE_ROW; step = sqlite3_step(statement)) each(Row(statement));
  Status outcome = step == SQLITE_DONE ? Status(done) : last_error();
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
  return outcome;
}

Status Database::execute(const char* sql, Values values) {
  return query(sql, values, [](const Row&) {});
}

Result<MaybeNumber> Database::number(const char* sql, Values values) {
  MaybeNumber found;
  TRY(query(sql, values, [&](const Row& row) { found = row.maybe_number(0); }));
  return found;
}

Status Database::script(const std::string& sql) {
  if (sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    return last_error();
  }
  return done;
}

Status Database::transaction(Durability durability, const std::function<Status()>& work) {
  if (durability != durability_) {
    TRY(script(durability == Durability::PowerLoss ? "PRAGMA synchronous = FULL"
                                                   : "PRAGMA synchronous = NORMAL"));
    durability_ = durability;
  }
  TRY(execute("BEGIN IMMEDIATE"));
  Status outcome = work();
  if (outcome) outcome = execute("COMMIT");
  if (!outcome) ignore(execute("ROLLBACK"));
  if (outcome && on_commit) on_commit();
  return outcome;
}

Status checkpoint(Database& database) {
  return database.script("PRAGMA wal_checkpoint(TRUNCATE)");
}

}  // namespace paddock::store
