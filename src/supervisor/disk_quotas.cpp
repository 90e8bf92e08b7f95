#include "supervisor/disk_quotas.h"

#include <sys/statvfs.h>

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "checkpoints/checkpoints.h"
#include "config/daemon_config.h"
#include "contract/events/jail.h"
#include "plan/labels.h"
#include "sandbox/layers.h"
#include "session/session.h"
#include "store/feed.h"
#include "store/retention.h"
#include "workspace/tree.h"

namespace paddock::supervisor {
namespace {

constexpr Duration quota_interval = 100ms;
constexpr Duration least_between_walks = 1s;

std::int64_t free_bytes_at(const std::string& path) {
  struct statvfs info{};
  if (statvfs(path.c_str(), &info) != 0) return 0;
  return static_cast<std::int64_t>(info.f_bfree * info.f_frsize);
}

// Where it lies over a snapshot's files, only its changes are its own.
std::int64_t bytes_of_sandbox(const StateFolder& state, const std::string& id) {
  const std::string folder = state.sandbox(id);
  Strings own{layers_folder(state, id)};
  if (!exists(own.front())) return workspace::disk_usage({folder});
  for (const std::string& name : list_folder(folder)) {
    std::string path = join_path(folder, name);
    if (!is_layered_view(path)) own.push_back(std::move(path));
  }
  return workspace::disk_usage(own);
}

// One walk over what an owner has, for a worker.
struct Survey {
  const StateFolder& state;
  std::string owner;
  Strings folders;                  // beside its sandboxes' and its caches
  std::set<std::string> in_use;     // ids
  DiskQuotas::RestingById earlier;  // left with those that are gone or have changed
  DiskQuotas::RestingById resting;
  std::string newcomer;

  Result<std::int64_t> weigh(store::Database& database, const std::string& id) {
    ASSIGN(const std::int64_t last_event, store::end_of_timeline(database, id));
    const auto known = earlier.find(id);
    if (known != earlier.end() && known->second.last_event == last_event && !in_use.contains(id))
      return resting.insert(earlier.extract(known)).position->second.bytes;
    ASSIGN(const std::int64_t history, store::history_bytes(database, id));
    const std::int64_t bytes = history + bytes_of_sandbox(state, id);
    resting[id] = {in_use.contains(id) ? -1 : last_event, bytes};
    return bytes;
  }

  Result<std::int64_t> take() {
    for (const std::string& name : list_folder(state.caches())) {
      std::string folder = join_path(state.caches(), name);
      if (plan::read_label(state, folder).owner == owner) folders.push_back(std::move(folder));
    }
    std::int64_t used = workspace::disk_usage(folders);
    if (!newcomer.empty()) used += bytes_of_sandbox(state, newcomer);
    // A connection of its own, so that no turn waits for this.
    ASSIGN(const auto database, store::Database::open("file:" + percent_encode(state.database())));
    ASSIGN(const auto records, store::list_sandboxes(*database, owner));
    for (const Record& record : records) {
      ASSIGN(const std::int64_t bytes, weigh(*database, record.id));
      used += bytes;
    }
    return used;
  }

  bool saw_a_removal() const {
    return std::ranges::any_of(earlier,
                               [&](const auto& one) { return !resting.contains(one.first); });
  }
};

Error no_room(const std::string& owner, std::int64_t quota, std::int64_t needed) {
  return fail(Fault::Denied,
              "max_disk is {} for {}, who would have {:.1f} MiB; `paddock df` shows what takes the "
              "room, and `paddock rm` or `paddock prune` frees it",
              format_size(quota), owner, static_cast<double>(needed) / mib);
}

}  // namespace

Task<Result<std::int64_t>> DiskQuotas::measure(std::string owner, std::string newcomer) {
  Account& account = accounts_[owner];
  const Cleanup turn = co_await account.measuring.lock();
  Survey survey{.state = facilities_.state,
                .owner = owner,
                .folders = {facilities_.checkpoints.stores().folder_of(owner)},
                .earlier = account.resting};
  survey.newcomer = std::move(newcomer);
  for (const EntryPtr& entry : registry_.all_in_use()) survey.in_use.insert(entry->record().id);
  const auto began = std::chrono::steady_clock::now();
  const std::int64_t disk_free = free_bytes_at(facilities_.state.path());
  const auto work = [&] { return survey.take(); };
  const Result<std::int64_t> used = co_await facilities_.workers.run(work);
  if (!used) co_return used.error().within("cannot measure the disk of " + owner);
  const auto now = std::chrono::steady_clock::now();
  account.used = *used;
  account.disk_free = disk_free;
  // Routine walks may take a tenth of the time, and no more.
  account.due = now + std::max(least_between_walks, std::chrono::ceil<Duration>(now - began) * 9);
  account.may_have_garbage = account.may_have_garbage || survey.saw_a_removal();
  account.resting = std::move(survey.resting);
  co_return *used;
}

// The last measurement does while the whole filesystem has not lost the room that would bring the
// owner to `enough`. So nobody is refused on an old one.
Task<Result<std::int64_t>> DiskQuotas::used_by(std::string owner, std::int64_t enough) {
  const Account& account = accounts_[owner];
  const std::int64_t lost = account.disk_free - free_bytes_at(facilities_.state.path());
  if (std::chrono::steady_clock::now() < account.due &&
      account.used + std::max<std::int64_t>(lost, 0) < enough)
    co_return account.used;
  co_return co_await measure(owner);
}

Task<Status> DiskQuotas::check(std::string owner, std::int64_t more) {
  const auto quota = facilities_.config.max_disk_of(owner);
  if (!quota) co_return done;
  // What others free hides growth from used_by(), which only uploads may risk: they come in runs.
  if (more == 0) accounts_[owner].due = {};
  more = std::min(more, INT64_MAX / 2);
  const std::int64_t enough = *quota - more;
  CO_ASSIGN(std::int64_t used, co_await used_by(owner, enough));
  // The checkpoints of what was removed take their room until the store is rewritten.
  if (used >= enough && std::exchange(accounts_[owner].may_have_garbage, false)) {
    ignore(co_await facilities_.checkpoints.stores().purge(owner));
    CO_ASSIGN(used, co_await measure(owner));
  }
  if (used >= enough) co_return no_room(owner, *quota, used + more);
  co_return done;
}

Task<Result<std::int64_t>> DiskQuotas::room_of(std::string owner) {
  const auto quota = facilities_.config.max_disk_of(owner);
  if (!quota) co_return INT64_MAX;
  CO_TRY(co_await check(owner));
  co_return std::max<std::int64_t>(*quota - accounts_[owner].used, 0);
}

Task<Status> DiskQuotas::check_new(Record record) {
  const auto quota = facilities_.config.max_disk_of(record.owner);
  if (!quota) co_return done;
  CO_ASSIGN(const std::int64_t used, co_await measure(record.owner, record.id));
  if (used < *quota) co_return done;
  accounts_[record.owner].may_have_garbage = true;
  co_return no_room(record.owner, *quota, used);
}

Task<Cleanup> DiskQuotas::take_turn(std::string owner) {
  if (!facilities_.config.max_disk_of(owner)) co_return Cleanup();
  co_return co_await accounts_[owner].writing.lock();
}

std::vector<EntryPtr> DiskQuotas::running_of(const std::string& owner) const {
  std::vector<EntryPtr> entries = registry_.all_in_use();
  std::erase_if(entries, [&](const EntryPtr& entry) {
    return entry->state() != State::Running || entry->record().owner != owner;
  });
  return entries;
}

void DiskQuotas::watch(const std::string& owner) {
  if (facilities_.config.max_disk_of(owner) && !std::exchange(accounts_[owner].is_watched, true))
    facilities_.loop.spawn(keep_watch(owner));
}

Task<> DiskQuotas::keep_watch(std::string owner) {
  while (!running_of(owner).empty()) {
    co_await sleep_for(quota_interval);
    const auto quota = facilities_.config.max_disk_of(owner);
    if (!quota) break;
    const Result<std::int64_t> used = co_await used_by(owner, *quota);
    if (!used) {
      log_line(used.error().message);
      co_await sleep_for(5s);
    }
    if (!used || *used < *quota) continue;
    const std::string size = format_size(*quota);
    for (const EntryPtr& entry : running_of(owner)) {
      log_line(fmt::format("stopping {} of {}: {}", entry->record().name, owner, over_disk_quota));
      entry->session->report(
          fmt::format("max_disk ({}) of {} was reached: the jail was ended", size, owner),
          events::limit_hit({.limit = "max_disk", .value = Json(size)}));
      entry->session->stop(over_disk_quota, 0ms);
    }
  }
  accounts_[owner].is_watched = false;
}

void bound_files(const config::DaemonConfig& config, const std::string& owner, jail::Spec& spec) {
  const auto quota = config.max_disk_of(owner);
  auto& most = spec.resources.file_bytes;
  if (quota && (most == 0 || *quota < most)) most = *quota;
}

}  // namespace paddock::supervisor
