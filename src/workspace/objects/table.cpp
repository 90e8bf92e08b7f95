#include "workspace/objects/table.h"

#include <fcntl.h>

#include <algorithm>
#include <bit>

#include "base/files.h"
#include "workspace/borrowing/held_packs.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

constexpr std::int64_t format_version = 2;
constexpr size_t max_row_bytes = 256 * kib;
// A transaction ends at about this weight. A row weighs its data and a page of the index.
constexpr size_t batch_weight = 2 * mib;
constexpr size_t row_weight = 4 * kib;
constexpr size_t file_weight = 64 * kib;
// Far beyond what is written. It ends the search in a damaged store.
constexpr size_t max_links = 256;
constexpr std::uint64_t least_reserve = 256 * kib;
constexpr std::uint64_t most_reserve = 8 * mib;

constexpr const char* settings =
    "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
    "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4194304";

// `data` is one zstd frame; manifest.h says what an object holds.
constexpr const char* format_1 =
    "BEGIN; CREATE TABLE objects (hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL) STRICT;"
    "PRAGMA user_version = 1; COMMIT";
// Empty `data` stands for a file. The frame of an object that has a row in `differences` has its
// base's bytes as a prefix. A Loan may take the place of a frame. No row of format 1 is read or
// written, as it would be for an index.
constexpr const char* format_2 =
    "BEGIN; CREATE TABLE differences (hash BLOB PRIMARY KEY, base BLOB NOT NULL)"
    " STRICT, WITHOUT ROWID;"
    "CREATE INDEX differences_by_base ON differences (base);"
    "CREATE TABLE loans (hash BLOB PRIMARY KEY, pack BLOB NOT NULL) STRICT, WITHOUT ROWID;"
    "CREATE INDEX loans_by_pack ON loans (pack);"
    "PRAGMA user_version = 2; COMMIT";

}  // namespace

Status ObjectTable::open(const std::string& folder) {
  TRY(make_private_folders(folder));
  path_ = folder + "/objects.db";
  TRY(open_file(path_, O_RDWR | O_CREAT | O_NOFOLLOW, 0600));
  TRY(database_.open(path_));
  identity_ = identity_of(path_);
  return prepare();
}

Status ObjectTable::prepare() {
  ASSIGN(const std::int64_t found, database_.number("PRAGMA user_version"));
  if (found > format_version) {
    return fail(
        "the content store's format is version {}, and this release reads up to {}; upgrade "
        "Paddock",
        found, format_version);
  }
  TRY(database_.run_script(settings));
  TRY(files_.open(parent_of(path_)));
  if (found < 1) {
    TRY(database_.run_script(format_1));
    TRY(files_.set_whole(true));
  }
  return found < 2 ? database_.run_script(format_2) : done;
}

bool ObjectTable::is_in_place() const {
  return identity_of(path_) == identity_ && files_.is_in_place();
}

void ObjectTable::close() {
  const std::lock_guard lock(mutex_);
  database_.close();
}

std::unique_lock<std::mutex> ObjectTable::enter() {
  ++uses_;
  return std::unique_lock(mutex_);
}

Result<std::vector<ObjectTable::Place>> ObjectTable::chain_of(const Hash& hash) {
  std::vector<Place> chain;
  for (Hash next = hash; chain.size() < max_links;) {
    ASSIGN(const Strings row,
           database_.run("SELECT length(data), base, iif(length(data) < 64, data, '')"
                         " FROM objects"
                         " LEFT JOIN differences USING (hash) WHERE hash = ?",
                         {next}));
    if (row.empty() || (row[0] == "0" && !files_.has(next))) break;
    // What is borrowed is no base, so that a difference never depends on a pack.
    const std::optional<Loan> loan = Loan::decode(row[2]);
    if (loan && (!chain.empty() || !packs_.has(loan->pack))) break;
    chain.push_back({std::exchange(next, row[1]), row[0] == "0"});
    if (next.empty()) return chain;
  }
  return std::vector<Place>();
}

Result<bool> ObjectTable::has(const Hash& hash) {
  const auto lock = enter();
  ASSIGN(const auto chain, chain_of(hash));
  if (watch_ && !chain.empty()) watch_->spared.insert(hash);
  return !chain.empty();
}

Result<std::vector<ObjectTable::Link>> ObjectTable::read(const Hash& hash) {
  auto lock = enter();
  ASSIGN(const auto chain, chain_of(hash));
  std::vector<Link> links;
  links.reserve(chain.size());
  for (const Place& place : chain) {
    ASSIGN(Strings row, database_.run("SELECT data FROM objects WHERE hash = ?", {place.hash}));
    links.push_back({place.hash, std::move(row.at(0))});
  }
  // A difference is never in a file.
  if (chain.empty() || !chain.back().is_in_file) return links;
  ASSIGN(const Fd file, files_.open_frame(chain.back().hash));
  lock.unlock();
  ASSIGN(links.back().frame, read_all(file.get(), 2 * ContentStore::max_object_bytes));
  return links;
}

Result<bool> ObjectTable::add(const Hash& hash, std::string_view frame, const Hash& base) {
  std::string draft;
  if (base.empty() && frame.size() > max_row_bytes) {
    ASSIGN(draft, files_.write_draft(frame));
  }
  const auto lock = enter();
  if (Loan::decode(frame)) {
    // Another may have stored it just now, and built a difference on it.
    ASSIGN(const auto chain, chain_of(hash));
    if (!chain.empty()) return true;
  }
  if (!base.empty()) {
    ASSIGN(const auto chain, chain_of(base));
    if (chain.empty() || std::ranges::count(chain, hash, &Place::hash) > 0) return false;
  }
  if (const Status adopted = draft.empty() ? done : files_.adopt(draft, hash); !adopted) {
    files_.drop_draft(draft);
    return adopted.error();
  }
  if (const Status inserted = insert(hash, draft.empty() ? frame : "", base); !inserted)
    return lose(inserted.error());
  if (watch_) watch_->spared.insert(hash);
  if (uncommitted_ > batch_weight) TRY(commit_now());
  return true;
}

Status ObjectTable::insert(const Hash& hash, std::string_view data, const Hash& base) {
  if (!database_.is_in_transaction()) TRY(database_.run("BEGIN"));
  TRY(delete_rows(hash));
  TRY(database_.run("INSERT INTO objects VALUES (?, ?)", {hash, data}));
  if (!base.empty()) TRY(database_.run("INSERT INTO differences VALUES (?, ?)", {hash, base}));
  if (const std::optional<Loan> loan = Loan::decode(data))
    TRY(database_.run("INSERT INTO loans VALUES (?, ?)", {hash, loan->pack}));
  uncommitted_ += row_weight + data.size();
  return done;
}

Status ObjectTable::commit() {
  const auto lock = enter();
  return commit_now();
}

Status ObjectTable::commit_now() {
  if (!database_.is_in_transaction()) return done;
  Status committed = files_.sync();
  if (committed) committed = database_.run_script("COMMIT");
  if (!committed) return lose(committed.error());
  uncommitted_ = 0;
  if (!watch_ || !watch_->is_removing) keep_reserve();
  return done;
}

Error ObjectTable::lose(const Error& error) {
  ignore(database_.run("ROLLBACK"));
  ignore(files_.set_whole(false));
  uncommitted_ = 0;
  last_loss_ = error;
  ++losses_;
  return error;
}

Error ObjectTable::last_loss() {
  const auto lock = enter();
  return last_loss_;
}

Result<std::int64_t> ObjectTable::database_bytes() {
  ASSIGN(const std::int64_t pages, database_.number("PRAGMA page_count"));
  ASSIGN(const std::int64_t page_bytes, database_.number("PRAGMA page_size"));
  return pages * page_bytes;
}

void ObjectTable::keep_reserve() {
  const auto bytes = database_bytes();
  if (!bytes) return;
  const std::uint64_t share = std::bit_floor(static_cast<std::uint64_t>(*bytes) / 4);
  files_.set_reserve(static_cast<std::int64_t>(std::clamp(share, least_reserve, most_reserve)));
}

bool ObjectTable::is_whole() {
  const auto lock = enter();
  return !watch_ && files_.is_whole();
}

void ObjectTable::watch() {
  const std::lock_guard lock(mutex_);
  watch_ = Watch{losses_, {}, false};
}

void ObjectTable::unwatch(bool is_whole) {
  const std::lock_guard lock(mutex_);
  if (watch_) ignore(files_.set_whole(is_whole && watch_->losses == losses_));
  watch_.reset();
  keep_reserve();
}

Result<std::vector<ObjectTable::Row>> ObjectTable::list_after(const Hash& hash) {
  const std::lock_guard lock(mutex_);
  ASSIGN(Strings columns,
         database_.run("SELECT rowid, hash FROM objects WHERE hash > ? ORDER BY hash LIMIT 4000",
                       {hash}));
  std::vector<Row> rows;
  for (size_t at = 0; at < columns.size(); at += 2)
    rows.push_back({parse_number(columns[at]).value_or(0), std::move(columns[at + 1])});
  return rows;
}

Status ObjectTable::remove_if_stray(const Hash& hash) {
  const std::lock_guard lock(mutex_);
  ASSIGN(const auto chain, chain_of(hash));
  if (!chain.empty() && chain.front().is_in_file) return done;
  TRY(commit_now());
  TRY(files_.remove(hash));
  return done;
}

// Through a connection of its own, so that the lock is free while the disk works.
void ObjectTable::drain_log() const {
  Connection other;
  if (!is_in_place() || !other.open(path_) || !other.run("PRAGMA user_version")) return;
  ignore(other.run("PRAGMA wal_checkpoint(PASSIVE)"));
}

// Deleting rows takes room in the database's log first. Where there is none, the reserve goes, and
// the steps get smaller.
Result<ObjectTable::Removal> ObjectTable::remove_some(std::span<const Hash> hashes) {
  drain_log();
  const std::lock_guard lock(mutex_);
  ignore(commit_now());  // those whom a loss concerns are told when they flush
  if (watch_ && !std::exchange(watch_->is_removing, true)) TRY(files_.set_whole(false));
  for (size_t budget = batch_weight / 2;; budget /= 4) {
    // A deletion that a power cut undoes is only done again, so nobody waits for the disk here.
    TRY(database_.run_script("PRAGMA synchronous = NORMAL"));
    Result<Removal> removal = try_to_remove(hashes, budget);
    if (!removal) ignore(database_.run("ROLLBACK"));
    TRY(database_.run_script("PRAGMA synchronous = FULL"));
    if (removal || budget < row_weight) return removal;
    files_.set_reserve(0);
    ignore(database_.run("PRAGMA wal_checkpoint(RESTART)"));
  }
}

// A file goes before its row, which counts for nothing without it.
Result<ObjectTable::Removal> ObjectTable::try_to_remove(std::span<const Hash> hashes,
                                                        size_t budget) {
  Removal removal;
  TRY(database_.run("BEGIN"));
  for (size_t weight = 0; weight < budget && removal.seen < hashes.size(); weight += row_weight) {
    const Hash& hash = hashes[removal.seen++];
    if (watch_ && watch_->spared.contains(hash)) continue;
    ASSIGN(const std::int64_t is_base,
           database_.number("SELECT 1 FROM differences WHERE base = ? LIMIT 1", {hash}));
    if (is_base != 0) {
      removal.bases.push_back(hash);
      continue;
    }
    ASSIGN(std::int64_t bytes,
           database_.number("SELECT length(data) FROM objects WHERE hash = ?", {hash}));
    weight += bytes == 0 ? file_weight : bytes;
    if (bytes == 0) {
      ASSIGN(bytes, files_.remove(hash));
    }
    removal.freed += bytes;
    TRY(delete_rows(hash));
  }
  TRY(database_.run("COMMIT"));
  return removal;
}

Result<std::vector<Hash>> ObjectTable::built_on(const Hash& base) {
  const std::lock_guard lock(mutex_);
  return database_.run("SELECT hash FROM differences WHERE base = ?", {base});
}

Result<bool> ObjectTable::borrows_from(const std::string& pack) {
  const std::lock_guard lock(mutex_);
  ASSIGN(const std::int64_t found,
         database_.number("SELECT 1 FROM loans WHERE pack = ? LIMIT 1", {pack}));
  return found != 0;
}

Status ObjectTable::drop(const Hash& hash) {
  const std::lock_guard lock(mutex_);
  TRY(commit_now());
  return delete_rows(hash);
}

Status ObjectTable::delete_rows(const Hash& hash) {
  TRY(database_.run("DELETE FROM objects WHERE hash = ?", {hash}));
  TRY(database_.run("DELETE FROM differences WHERE hash = ?", {hash}));
  TRY(database_.run("DELETE FROM loans WHERE hash = ?", {hash}));
  return done;
}

Result<bool> ObjectTable::settle() {
  drain_log();
  const std::lock_guard lock(mutex_);
  TRY(commit_now());
  ASSIGN(const Strings outcome, database_.run("PRAGMA wal_checkpoint(TRUNCATE)"));
  return outcome.at(0) == "0";
}

Status ObjectTable::rewrite(std::int64_t max_bytes) {
  {
    const std::lock_guard lock(mutex_);
    ASSIGN(const std::int64_t bytes, database_bytes());
    if (bytes > max_bytes) return done;
    TRY(commit_now());
    TRY(database_.run("VACUUM"));
  }
  ASSIGN(const bool is_settled, settle());
  if (is_settled) return done;
  return fail("another program is reading the content store; close it");
}

}  // namespace paddock::workspace
