#include "store/room.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"

namespace paddock::store {
namespace {

constexpr std::int64_t reserve_bytes = 4 * mib;
constexpr std::int64_t least_room_left = mib;
constexpr std::int64_t max_copy_in_memory = 128 * mib;
constexpr std::int64_t small_file = 16 * mib;

std::string reserve_of(const std::string& file) {
  return file + "-reserve";
}

std::string debt_of(const std::string& file) {
  return file + "-rewrite";
}

std::int64_t room_beside(const std::string& file) {
  struct statvfs disk{};
  // Some file systems do not count their blocks.
  if (statvfs(parent_of(file).c_str(), &disk) != 0 || disk.f_blocks == 0) return INT64_MAX;
  return static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize);
}

Result<std::string> file_of(Database& database) {
  std::string file;
  TRY(database.query("SELECT file FROM pragma_database_list WHERE name = 'main'", {},
                     [&](const Row& row) { file = row.text(0); }));
  return file;
}

Result<std::int64_t> file_size_of(Database& database) {
  ASSIGN(const MaybeNumber size,
         database.number("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"));
  return size.value_or(0);
}

Status empty_log(Database& database) {
  bool blocked = false;
  TRY(database.query("PRAGMA wal_checkpoint(TRUNCATE)", {},
                     [&](const Row& row) { blocked = row.number(0) != 0; }));
  if (!blocked) return done;
  return fail(Fault::Conflict,
              "the history is deleted, but its bytes stay on disk while another program reads the "
              "database; close that program and try again");
}

Status make_room(Database& database) {
  ASSIGN(const std::string file, file_of(database));
  if (use_reserve_if_short(file)) ignore(empty_log(database));
  return done;
}

// secure_delete wipes a row, but not the copies that SQLite left in the unused part of other pages
// when it moved that row. Only writing the file afresh gets rid of those.
Status rewrite(Database& database) {
  ASSIGN(const std::int64_t size, file_size_of(database));
  ASSIGN(const std::string file, file_of(database));
  // To try would fill the disk for everybody.
  if (room_beside(file) < size) return fail("the disk is full");
  if (size > max_copy_in_memory) TRY(database.script("PRAGMA temp_store = FILE"));
  Status rewritten = database.script("VACUUM");
  if (rewritten) unlink(debt_of(file).c_str());
  malloc_trim(0);  // or the memory that held the copy stays with the daemon
  TRY(database.script("PRAGMA temp_store = MEMORY"));
  return rewritten;
}

}  // namespace

void keep_reserve(const std::string& file) {
  if (exists(reserve_of(file)) || room_beside(file) < reserve_bytes + least_room_left) return;
  const auto reserve = open_file(reserve_of(file), O_WRONLY | O_CREAT | O_EXCL, 0600);
  if (reserve && posix_fallocate(reserve->get(), 0, reserve_bytes) != 0)
    unlink(reserve_of(file).c_str());
}

bool use_reserve_if_short(const std::string& file) {
  if (room_beside(file) >= reserve_bytes) return false;
  unlink(reserve_of(file).c_str());
  return true;
}

Status delete_in_little_room(Database& database, const std::function<Status()>& work,
                             Durability durability) {
  TRY(make_room(database));
  if (database.transaction(durability, work)) return done;
  // Wiping one huge row takes as much room in the log. Shrinking the file drops its pages anyway.
  TRY(make_room(database));
  TRY(database.script("PRAGMA secure_delete = FAST"));
  Status outcome = database.transaction(durability, work);
  TRY(database.script("PRAGMA secure_delete = ON"));
  return outcome;
}

Result<bool> shrink_some(Database& database) {
  TRY(make_room(database));
  ASSIGN(const MaybeNumber before, database.number("PRAGMA freelist_count"));
  TRY(database.script("PRAGMA incremental_vacuum(128)"));
  ASSIGN(const MaybeNumber after, database.number("PRAGMA freelist_count"));
  return after > 0 && after < before;
}

Status settle(Database& database) {
  TRY(empty_log(database));
  ASSIGN(const std::string file, file_of(database));
  keep_reserve(file);
  return done;
}

Result<bool> is_worth_rewriting(Database& database) {
  ASSIGN(const MaybeNumber is_cheap,
         database.number("SELECT page_count * page_size <= ? OR freelist_count * 4 >= page_count "
                         "FROM pragma_page_count, pragma_page_size, pragma_freelist_count",
                         {small_file}));
  return is_cheap != 0;
}

bool is_rewrite_owed(const std::string& file) {
  return exists(debt_of(file));
}

Result<bool> owe_rewrite_if_worth_it(Database& database) {
  ASSIGN(const std::string file, file_of(database));
  ASSIGN(const bool is_worth_it, is_worth_rewriting(database));
  if (is_worth_it) ignore(open_file(debt_of(file), O_WRONLY | O_CREAT, 0600));
  return is_worth_it || is_rewrite_owed(file);
}

Status release_space(Database& database, bool thoroughly) {
  ASSIGN(const bool is_worth_it, is_worth_rewriting(database));
  for (bool more = true; more;) {
    ASSIGN(more, shrink_some(database));
  }
  TRY(empty_log(database));
  const Status rewritten = thoroughly || is_worth_it ? rewrite(database) : Status(done);
  TRY(settle(database));
  if (rewritten) return done;
  return rewritten.error().within("the history is deleted, but pieces of it may stay on disk");
}

Result<bool> rewrite_unless_busy(Database& database) {
  ASSIGN(const std::int64_t size, file_size_of(database));
  ASSIGN(const MaybeNumber running,
         database.number("SELECT 1 FROM sandboxes WHERE running LIMIT 1"));
  if (running && size > small_file) return false;
  TRY(release_space(database, true));
  return true;
}

}  // namespace paddock::store
