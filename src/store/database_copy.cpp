#include "store/database_copy.h"

#include <sqlite3.h>

#include <memory>

namespace paddock::store {

Status copy_database(const std::string& from, const std::string& to) {
  using Handle = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;
  const auto open = [](const std::string& path, int flags) -> Result<Handle> {
    sqlite3* opened = nullptr;
    const int outcome =
        sqlite3_open_v2(path.c_str(), &opened, flags | SQLITE_OPEN_NOFOLLOW, nullptr);
    Handle handle(opened, sqlite3_close);
    if (outcome != SQLITE_OK) return fail("cannot open {}: {}", path, sqlite3_errstr(outcome));
    sqlite3_busy_timeout(opened, 30'000);
    return handle;
  };
  ASSIGN(const Handle source, open(from, SQLITE_OPEN_READONLY));
  ASSIGN(const Handle copy, open(to, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE));
  sqlite3_backup* backup = sqlite3_backup_init(copy.get(), "main", source.get(), "main");
  if (backup == nullptr) return fail("cannot copy {}: {}", from, sqlite3_errmsg(copy.get()));
  const int outcome = sqlite3_backup_step(backup, -1);
  sqlite3_backup_finish(backup);
  if (outcome != SQLITE_DONE) return fail("cannot copy {}: {}", from, sqlite3_errstr(outcome));
  return done;
}

}  // namespace paddock::store
