#include "workspace/content.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <zstd.h>

#include <atomic>
#include <map>
#include <mutex>

#include "base/crypto.h"
#include "base/fd.h"
#include "base/files.h"
#include "base/text.h"
#include "workspace/manifest.h"

namespace paddock::workspace {
namespace {

constexpr std::int64_t format_version = 1;
constexpr size_t batch_bytes = 32 * mib;

Result<std::string> compress(std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  if (!context) return fail("out of memory");
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size(), 1);
  if (ZSTD_isError(size) != 0) return fail("cannot compress: {}", ZSTD_getErrorName(size));
  frame.resize(size);
  return frame;
}

}  // namespace

// Objects go into one open transaction, which a flush or its own size commits.
struct ContentStore::State {
  std::mutex mutex;
  sqlite3* connection = nullptr;
  std::map<const char*, sqlite3_stmt*> statements;
  size_t unflushed = 0;
  // Set when a transaction is lost, and until all who may have had objects in it have been told.
  std::optional<Error> lost;
  std::atomic<std::int64_t> leases = 0;
  std::atomic<std::int64_t> leases_ever = 0;
  std::mutex pinning;
  std::multiset<Hash> pinned;

  State() = default;
  State(const State&) = delete;
  ~State() {
    for (const auto& [sql, statement] : statements) sqlite3_finalize(statement);
    sqlite3_close(connection);
  }

  Error last_error() const { return fail("the content store: {}", sqlite3_errmsg(connection)); }

  // Returns each row's first column. `sql` must be a literal, and the values are bound as bytes.
  Result<Strings> run(const char* sql, std::initializer_list<std::string_view> values = {}) {
    sqlite3_stmt*& statement = statements[sql];
    if (statement == nullptr &&
        sqlite3_prepare_v2(connection, sql, -1, &statement, nullptr) != SQLITE_OK)
      return last_error();
    int index = 0;
    for (const std::string_view value : values)
      sqlite3_bind_blob64(statement, ++index, value.data(), value.size(), SQLITE_STATIC);
    Strings rows;
    int step = sqlite3_step(statement);
    for (; step == SQLITE_ROW; step = sqlite3_step(statement)) {
      const auto* data = static_cast<const char*>(sqlite3_column_blob(statement, 0));
      rows.emplace_back(data != nullptr ? data : "", sqlite3_column_bytes(statement, 0));
    }
    Result<Strings> outcome = std::move(rows);
    if (step != SQLITE_DONE) outcome = last_error();
    sqlite3_reset(statement);
    return outcome;
  }

  Status write(const char* sql, std::initializer_list<std::string_view> values = {}) {
    if (lost) return *lost;
    const auto written = run(sql, values);
    if (written) return done;
    ignore(run("ROLLBACK"));
    unflushed = 0;
    lost = written.error();
    return written.error();
  }

  Status begin() { return sqlite3_get_autocommit(connection) != 0 ? write("BEGIN") : done; }

  Status commit() {
    unflushed = 0;
    return lost || sqlite3_get_autocommit(connection) == 0 ? write("COMMIT") : done;
  }

  Status prepare() {
    ASSIGN(const Strings version, run("PRAGMA user_version"));
    const std::int64_t found = parse_number(join(version, "")).value_or(0);
    if (found > format_version) {
      return fail(
          "the content store's format is version {}, and this release reads up to {}; upgrade "
          "Paddock",
          found, format_version);
    }
    std::string sql =
        "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        "PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 4194304;";
    // `data` is one zstd frame; manifest.h says what an object holds.
    if (found == 0) {
      sql +=
          "BEGIN; CREATE TABLE objects (hash BLOB NOT NULL UNIQUE, data BLOB NOT NULL) STRICT;"
          "PRAGMA user_version = 1; COMMIT";
    }
    if (sqlite3_exec(connection, sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK)
      return last_error();
    return done;
  }
};

ContentStore::ContentStore(std::unique_ptr<State> state) : state_(std::move(state)) {}
ContentStore::~ContentStore() = default;

Result<std::shared_ptr<ContentStore>> ContentStore::open(const std::string& folder) {
  TRY(make_private_folders(folder));
  const std::string path = folder + "/objects.db";
  TRY(open_file(path, O_RDWR | O_CREAT | O_NOFOLLOW, 0600));
  auto state = std::make_unique<State>();
  if (sqlite3_open_v2(path.c_str(), &state->connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
                      nullptr) != SQLITE_OK)
    return state->last_error();
  TRY(state->prepare());
  return std::shared_ptr<ContentStore>(new ContentStore(std::move(state)));
}

ContentStore::Lease ContentStore::lease() {
  State* state = state_.get();
  ++state->leases;
  ++state->leases_ever;
  return {state, [](State* held) {
            // Never waits: whoever has the mutex has a lease too, or is about to clear `lost`.
            const std::unique_lock lock(held->mutex, std::try_to_lock);
            if (--held->leases == 0 && lock) held->lost.reset();
          }};
}

std::shared_ptr<void> ContentStore::pin(const std::vector<Hash>& trees) {
  const std::lock_guard lock(state_->pinning);
  state_->pinned.insert(trees.begin(), trees.end());
  return {state_.get(), [self = shared_from_this(), trees](State* state) {
            const std::lock_guard again(state->pinning);
            for (const Hash& tree : trees) state->pinned.erase(state->pinned.find(tree));
          }};
}

Result<bool> ContentStore::has(const Hash& hash) {
  const std::lock_guard lock(state_->mutex);
  ASSIGN(const Strings rows, state_->run("SELECT 1 FROM objects WHERE hash = ?", {hash}));
  return !rows.empty();
}

Result<Hash> ContentStore::put(std::string_view bytes) {
  if (bytes.size() > max_object_bytes)
    return fail("an object is larger than {}", format_size(max_object_bytes));
  Hash hash = sha256({bytes});
  ASSIGN(const bool known, has(hash));
  if (known) return hash;
  ASSIGN(const std::string frame, compress(bytes));
  const std::lock_guard lock(state_->mutex);
  TRY(state_->begin());
  TRY(state_->write("INSERT OR IGNORE INTO objects VALUES (?, ?)", {hash, frame}));
  state_->unflushed += frame.size();
  if (state_->unflushed > batch_bytes) TRY(state_->commit());
  return hash;
}

Status ContentStore::flush() {
  const std::lock_guard lock(state_->mutex);
  return state_->commit();
}

Result<std::string> ContentStore::get(const Hash& hash) {
  std::unique_lock lock(state_->mutex);
  ASSIGN(const Strings rows, state_->run("SELECT data FROM objects WHERE hash = ?", {hash}));
  lock.unlock();
  if (rows.empty())
    return fail(Fault::NotFound, "the content store lacks the object {}", hex(hash));
  const std::string& frame = rows.front();
  const unsigned long long size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  std::string bytes(size <= max_object_bytes ? size : 0, '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), frame.data(), frame.size()) != size ||
      sha256({bytes}) != hash)
    return fail("the object {} of the content store is damaged", hex(hash));
  return bytes;
}

// What is live is found with nobody held up. The deletion then happens under the mutex, and only if
// no lease was taken meanwhile; one that is taken later finds it over.
Result<std::int64_t> ContentStore::collect(
    const std::function<Result<std::vector<Hash>>()>& roots) {
  const Error in_use = fail(Fault::Conflict, "the content store is in use");
  std::set<Hash> live;
  std::unique_lock lock(state_->mutex, std::defer_lock);
  // A later round looks only at the trees that are new, and so is soon quick enough to get through.
  for (int round = 0; !lock; ++round) {
    const std::int64_t before = state_->leases_ever;
    if (state_->leases > 0 || round == 10) return in_use;
    // The pins are read first: one is dropped only after its tree has become a root.
    std::unique_lock pinning(state_->pinning);
    std::vector<Hash> trees(state_->pinned.begin(), state_->pinned.end());
    pinning.unlock();
    ASSIGN(const std::vector<Hash> recorded, roots());
    trees.insert(trees.end(), recorded.begin(), recorded.end());
    for (const Hash& tree : trees)
      TRY(visit_objects(*this, tree, live, [](const Hash&) { return done; }));
    lock.lock();
    if (state_->leases_ever != before || state_->leases > 0) lock.unlock();
  }
  state_->lost.reset();
  const auto sweep = [&]() -> Result<std::int64_t> {
    ASSIGN(const Strings all, state_->run("SELECT hash FROM objects"));
    std::int64_t freed = 0;
    TRY(state_->begin());
    for (const Hash& hash : all) {
      if (live.contains(hash)) continue;
      ASSIGN(const Strings size,
             state_->run("SELECT length(data) FROM objects WHERE hash = ?", {hash}));
      freed += parse_number(join(size, "")).value_or(0);
      TRY(state_->write("DELETE FROM objects WHERE hash = ?", {hash}));
    }
    TRY(state_->commit());
    TRY(state_->run("PRAGMA wal_checkpoint(TRUNCATE)"));
    return freed;
  };
  Result<std::int64_t> freed = sweep();
  if (!freed) ignore(state_->run("ROLLBACK"));
  state_->lost.reset();
  return freed;
}

Status ContentStore::rewrite(std::int64_t max_bytes) {
  const std::lock_guard lock(state_->mutex);
  ASSIGN(const Strings size,
         state_->run("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"));
  if (parse_number(join(size, "")).value_or(0) > max_bytes) return done;
  TRY(state_->commit());
  TRY(state_->run("VACUUM"));
  ASSIGN(const Strings blocked, state_->run("PRAGMA wal_checkpoint(TRUNCATE)"));
  if (join(blocked, "") == "0") return done;
  return fail("another program is reading the content store; close it");
}

}  // namespace paddock::workspace
