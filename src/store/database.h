#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "base/result.h"
#include "store/redaction.h"

struct sqlite3;
struct sqlite3_stmt;

namespace paddock::store {

struct Bytes {
  std::string_view data;
};
using MaybeNumber = std::optional<std::int64_t>;
using Value = std::variant<MaybeNumber, std::string_view, Bytes>;
using Values = std::initializer_list<Value>;

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

  std::int64_t number(int column) const;
  MaybeNumber maybe_number(int column) const;
  std::string text(int column) const;  // or bytes; NULL reads as empty

 private:
  sqlite3_stmt* statement_;
};

// What a commit must survive. Every commit survives the end of the process.
enum class Durability : std::uint8_t { ProcessCrash, PowerLoss };

// One SQLite connection, for one thread at a time.
class Database {
 public:
  // Creates the file for its owner alone, and brings its schema up to date.
  static Result<std::unique_ptr<Database>> open(const std::string& path);
  Database(const Database&) = delete;
  ~Database();

  // Statements are prepared once and kept by their address, so `sql` must be a literal.
  // `each` must not run the same statement again.
  Status query(const char* sql, Values values, const std::function<void(const Row&)>& each);
  Status execute(const char* sql, Values values = {});
  // The first column of the last row, if there is a row.
  Result<MaybeNumber> number(const char* sql, Values values = {});
  Status script(const std::string& sql);

  // Commits if `work` succeeds, and rolls back if not.
  Status transaction(Durability durability, const std::function<Status()>& work);

  // Called, on the database's thread, after each commit of a transaction.
  std::function<void()> on_commit;
  // By sandbox, for those whose jails have secrets. The Store keeps them up to date.
  std::map<std::string, std::shared_ptr<const Redaction>> redactions;

 private:
  Database() = default;
  Error last_error() const;

  sqlite3* connection_ = nullptr;
  std::map<const char*, sqlite3_stmt*> statements_;
  Durability durability_ = Durability::ProcessCrash;
};

// Moves the write-ahead log into the main file, and empties it.
Status checkpoint(Database& database);

}  // namespace paddock::store
