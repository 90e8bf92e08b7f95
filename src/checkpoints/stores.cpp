#include "checkpoints/stores.h"

#include <algorithm>
#include <mutex>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "base/mutex.h"
#include "store/checkpoints.h"

namespace paddock::checkpoints {
namespace {

constexpr std::int64_t small_store = 16 * mib;
constexpr int purge_tries = 300;
constexpr Duration purge_pause = 100ms;

}  // namespace

struct Stores::Owner {
  std::string name;
  std::string folder;
  bool collecting = false;
  bool has_garbage = false;
  // Held while its store is rewritten. Work that waited for that on a worker would starve others.
  Mutex purging;

  // The rest is shared with the workers.
  std::mutex opening;
  std::shared_ptr<workspace::ContentStore> content;

  Result<std::shared_ptr<workspace::ContentStore>> open() {
    const std::lock_guard lock(opening);
    if (!content) {
      ASSIGN(content, workspace::ContentStore::open(folder));
    }
    return content;
  }
};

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
  ignore(co_await found->purging.lock());
  const auto open = [&] { return found->open(); };
  co_return co_await workers_.run(open);
}

Task<Status> Stores::purge(std::string owner) {
  const auto found = owner_named(owner);
  const Cleanup turn = co_await found->purging.lock();
  const auto work = [&] { return sweep(*found, true); };
  Status swept = co_await workers_.run(work);
  for (int tries = 1; !swept && swept.error().kind == Fault::Conflict && tries < purge_tries;
       ++tries) {
    co_await sleep_for(purge_pause);
    swept = co_await workers_.run(work);
  }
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

// For a worker.
Status Stores::sweep(Owner& owner, bool thoroughly) const {
  const auto roots = [&]() -> Result<Strings> {
    ASSIGN(const auto database, store::Database::open("file:" + percent_encode(state_.database())));
    return store::checkpoint_trees(*database, owner.name);
  };
  if (!exists(owner.folder)) return done;
  ASSIGN(const auto content, owner.open());
  ASSIGN(const std::int64_t freed, content->collect(roots));
  // These hold the names of files, which may be of a project that has just gone.
  for (const std::string& name : freed > 0 ? list_folder(owner.folder) : Strings()) {
    if (name.ends_with(".cache")) TRY(remove_tree(join_path(owner.folder, name)));
  }
  if (thoroughly) return content->rewrite(INT64_MAX);
  return freed > 0 ? content->rewrite(small_store) : done;
}

Task<> Stores::collect_until_done(std::shared_ptr<Owner> owner) {
  const auto work = [&] { return sweep(*owner, false); };
  while (std::exchange(owner->has_garbage, false)) {
    const auto began = std::chrono::steady_clock::now();
    const Status collected = co_await workers_.run(work);
    if (!collected && collected.error().kind == Fault::Conflict) {
      owner->has_garbage = true;
    } else if (!collected) {
      log_line(collected.error().within("cannot collect old checkpoints").message);
    }
    // Collecting may take a tenth of the time, and no more.
    const auto spent = std::chrono::ceil<Duration>(std::chrono::steady_clock::now() - began);
    if (owner->has_garbage) co_await sleep_for(std::max<Duration>(spent * 9, 500ms));
  }
  owner->collecting = false;
}

}  // namespace paddock::checkpoints
