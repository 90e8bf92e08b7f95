#include "checkpoints/stores.h"

#include <algorithm>

#include "base/backup_lock.h"
#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "base/mutex.h"
#include "store/checkpoints.h"
#include "workspace/borrowing/keeper.h"

namespace paddock::checkpoints {
namespace {

// A database up to this size is written afresh before anyone would notice.
constexpr std::int64_t small_store = 2 * mib;
constexpr Duration lease_pause = 50ms;

// These hold the names of files, which may be of a project that has just gone.
Status remove_caches(const std::string& folder) {
  for (const std::string& name : list_folder(folder)) {
    if (name.ends_with(".cache")) TRY(remove_tree(join_path(folder, name)));
  }
  return done;
}

}  // namespace

struct Stores::Owner {
  std::string name;
  std::string folder;
  bool collecting = false;
  bool has_garbage = false;
  Mutex sweeping;
  // Held while its store is opened or rewritten. Work that waited for that on a worker would starve
  // other owners.
  Mutex closed;
  std::shared_ptr<workspace::ContentStore> content;
};

void Stores::start_borrowing() {
  keeper_ = std::make_shared<workspace::PackKeeper>(state_);
}

std::string Stores::folder_of(const std::string& owner) const {
  return fmt::format("{}/content/{}", state_.path(), hex(sha256({owner})).substr(0, 32));
}

std::shared_ptr<Stores::Owner> Stores::owner_named(const std::string& name) {
  std::shared_ptr<Owner>& owner = owners_[name];
  if (!owner) {
    owner = std::make_shared<Owner>();
    owner->name = name;
    owner->folder = folder_of(name);
  }
  return owner;
}

Task<Result<std::shared_ptr<workspace::ContentStore>>> Stores::content_of(std::string owner) {
  const auto found = owner_named(owner);
  const Cleanup turn = co_await found->closed.lock();
  if (found->content && found->content->is_in_place()) co_return found->content;
  const auto deleted = std::exchange(found->content, nullptr);
  if (deleted) log_line(fmt::format("{} was deleted, and its checkpoints are lost", found->folder));
  const auto open = [&] {
    if (deleted) deleted->close();
    return workspace::ContentStore::open(found->folder, keeper_);
  };
  CO_ASSIGN(found->content, co_await opener_.run(open));
  co_return found->content;
}

Task<Status> Stores::purge(std::string owner) {
  const Status swept = co_await sweep(owner_named(owner), true);
  if (!swept) collect(owner);
  co_return swept;
}

void Stores::collect(const std::string& owner) {
  const auto found = owner_named(owner);
  found->has_garbage = true;
  if (!std::exchange(found->collecting, true)) loop_.spawn(collect_until_done(found));
}

// A capture that is never recorded, as for a diff, leaves garbage too.
Task<> Stores::collect_hourly() {
  for (;;) {
    co_await sleep_for(1h);
    for (const auto& [name, owner] : owners_) collect(name);
  }
}

bool Stores::is_busy() const {
  return std::ranges::any_of(owners_, [](const auto& entry) { return entry.second->collecting; });
}

Task<Status> Stores::sweep(std::shared_ptr<Owner> owner, bool thoroughly) {
  const Cleanup turn = co_await owner->sweeping.lock();
  const Fd no_backup = co_await lock_for_deleting(state_);
  if (!exists(owner->folder)) co_return done;
  CO_ASSIGN(const auto content, co_await content_of(owner->name));
  const auto roots = [&]() -> Result<Strings> {
    ASSIGN(const auto database, store::Database::open("file:" + percent_encode(state_.database())));
    return store::checkpoint_trees(*database, owner->name);
  };
  const auto collect = [&] { return content->collect(roots); };
  Result<std::int64_t> freed = co_await sweeper_.run(collect);
  while (!freed && freed.error().kind == Fault::Conflict) {
    co_await sleep_for(lease_pause);
    freed = co_await sweeper_.run(collect);
  }
  if (!freed) co_return freed.error();
  const auto wipe = [&]() -> Status {
    if (*freed > 0) TRY(remove_caches(owner->folder));
    return *freed > 0 ? content->rewrite(small_store) : done;
  };
  CO_TRY(co_await sweeper_.run(wipe));
  if (!thoroughly) co_return done;
  const Cleanup closed = co_await owner->closed.lock();
  const auto rewrite = [&] { return content->rewrite(INT64_MAX); };
  co_return co_await sweeper_.run(rewrite);
}

Task<> Stores::collect_until_done(std::shared_ptr<Owner> owner) {
  while (std::exchange(owner->has_garbage, false)) {
    const auto began = std::chrono::steady_clock::now();
    const Status collected = co_await sweep(owner, false);
    if (!collected) log_line(collected.error().within("cannot collect old checkpoints").message);
    // A run of removals is dealt with in a few collections.
    const auto spent = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - began);
    if (owner->has_garbage) co_await sleep_for(std::clamp<Duration>(spent * 9, 500ms, 5s));
  }
  owner->collecting = false;
}

}  // namespace paddock::checkpoints
