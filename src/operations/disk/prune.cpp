#include "operations/disk/prune.h"

#include <unistd.h>

#include <algorithm>

#include "base/backup_lock.h"
#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "operations/disk/census.h"
#include "plan/labels.h"
#include "store/room.h"
#include "store/sandboxes.h"

namespace paddock::operations {
namespace {

struct Candidate {
  contract::PrunedItem item;
  std::int64_t used_at = 0;
  std::string folder;  // empty for a sandbox
  bool is_orphan = false;
};

bool is_at_work(const supervisor::Entry& entry) {
  const supervisor::State state = entry.state();
  return entry.is_locked() ||
         (state != supervisor::State::Stopped && state != supervisor::State::Removed);
}

Strings losses_of(const Census::Member& member) {
  Strings losses;
  if (member.turns > 0) {
    losses.push_back(fmt::format("the agent's conversations ({} turn{})", member.turns,
                                 member.turns == 1 ? "" : "s"));
  }
  if (member.record.settings.copy && !member.is_untouched)
    losses.emplace_back("all work in its copy of the project that was not applied");
  return losses;
}

class Pruner {
 public:
  Pruner(const Facilities& facilities, supervisor::Lifecycle& lifecycle, std::string owner)
      : facilities_(facilities), lifecycle_(lifecycle), owner_(std::move(owner)) {}

  // The least recently used first, after those whose projects are gone.
  std::vector<Candidate> candidates(const Census& census) const {
    std::vector<Candidate> all;
    std::map<std::string, std::int64_t> bytes;  // by sandbox
    for (const Census::Part& part : census.parts) {
      bytes[part.sandbox] += part.shown.bytes;
      if (auto folder = folder_candidate(part)) all.push_back(std::move(*folder));
    }
    for (const Census::Member& member : census.sandboxes) {
      const Record& record = member.record;
      const supervisor::EntryPtr entry = lifecycle_.registry.in_use(record.id);
      if (record.running || (entry && is_at_work(*entry))) continue;
      if (record.companion() != nullptr || record.build() != nullptr) continue;
      all.push_back({.item = {.id = record.id,
                              .kind = "sandbox",
                              .name = record.name,
                              .bytes = bytes[record.id],
                              .loses = losses_of(member)},
                     .used_at = member.used_at});
    }
    std::ranges::sort(
        all, {}, [](const Candidate& each) { return std::pair(!each.is_orphan, each.used_at); });
    return all;
  }

  Task<Status> check_synced(const Candidate& candidate) {
    if (!candidate.folder.empty()) co_return done;
    CO_ASSIGN(const Record record,
              co_await facilities_.store.call(store::load_sandbox, candidate.item.id));
    co_return co_await lifecycle_.supervisor.check_synced(record);
  }

  Task<Status> erase(const Candidate& candidate) {
    return candidate.folder.empty() ? erase_sandbox(candidate) : erase_folder(candidate);
  }

 private:
  std::optional<Candidate> folder_candidate(const Census::Part& part) const {
    const std::string& kind = part.shown.kind;
    const std::string project = part.shown.project.value_or("");
    if (!part.sandbox.empty() || (kind != "cache" && kind != "stores" && kind != "memory"))
      return std::nullopt;
    const bool is_orphan =
        !project.empty() && access(project.c_str(), F_OK) != 0 && errno == ENOENT;
    if ((kind == "memory" && !is_orphan) || may_be_mounted(project)) return std::nullopt;
    Candidate candidate{.item = {.id = part.path.substr(facilities_.state.path().size() + 1),
                                 .kind = kind,
                                 .name = project,
                                 .bytes = part.shown.bytes},
                        .used_at = part.used_at,
                        .folder = part.path,
                        .is_orphan = is_orphan};
    if (kind == "memory") candidate.item.loses = {"what agents remember of the project"};
    return candidate;
  }

  // An empty `project` may be any. A pool's spare jails have their caches mounted already.
  bool may_be_mounted(const std::string& project) const {
    if (!facilities_.config.pool.empty()) return true;
    return std::ranges::any_of(lifecycle_.registry.all_in_use(), [&](const auto& entry) {
      const Record& record = entry->record();
      return is_at_work(*entry) && (project.empty() || record.project == project) &&
             (record.owner == owner_ || !facilities_.config.is_service());
    });
  }

  Task<Status> erase_sandbox(Candidate candidate) {
    const std::string& id = candidate.item.id;
    CO_ASSIGN(const supervisor::EntryPtr entry, co_await lifecycle_.registry.load(id));
    CO_ASSIGN(const Cleanup locked, entry->try_lock());
    CO_ASSIGN(const std::int64_t used_at, co_await facilities_.store.call(store::last_used, id));
    if (entry->state() != supervisor::State::Stopped || used_at > began_at_)
      co_return fail(Fault::Conflict, "it has been used meanwhile");
    co_return co_await lifecycle_.supervisor.erase(entry);
  }

  // It is moved away with no wait since the check, so no start can find it half deleted. A daemon
  // that starts clears the folder to which it is moved.
  Task<Status> erase_folder(Candidate candidate) {
    const StateFolder& state = facilities_.state;
    const Fd no_backup = co_await lock_for_deleting(state);
    if (may_be_mounted(candidate.item.name))
      co_return fail(Fault::Conflict, "a jail that may use it has started meanwhile");
    store::use_reserve_if_short(state.database());
    CO_TRY(make_private_folders(state.transfers()));
    const std::string aside = join_path(state.transfers(), "pruned-" + hex(random_bytes(8)));
    if (rename(candidate.folder.c_str(), aside.c_str()) != 0)
      co_return os_error("cannot move {}", candidate.folder);
    if (candidate.item.kind == "cache") unlink(plan::label_file(state, candidate.folder).c_str());
    const auto work = [&] {
      Status removed = remove_tree(aside);
      store::keep_reserve(state.database());
      return removed;
    };
    co_return co_await facilities_.workers.run(work);
  }

  const Facilities& facilities_;
  supervisor::Lifecycle& lifecycle_;
  std::string owner_;
  std::int64_t began_at_ = now_ms();
};

// Empty if it stays. `left` is what the state would take if nothing more went.
std::string reason_to_go(const Candidate& candidate, const contract::Pruning& request,
                         std::int64_t left) {
  if (request.only && !contains(*request.only, candidate.item.id)) return "";
  if (candidate.is_orphan) return "gone";
  if (request.older_than_ms && now_ms() - candidate.used_at >= *request.older_than_ms) return "age";
  return request.keep_bytes && left > *request.keep_bytes ? "size" : "";
}

}  // namespace

Task<Result<contract::Pruned>> prune(const Facilities& facilities, supervisor::Lifecycle& lifecycle,
                                     std::string owner, contract::Pruning request) {
  if (request.older_than_ms.value_or(0) < 0 || request.keep_bytes.value_or(0) < 0)
    co_return fail(Fault::Invalid, "older_than_ms and keep_bytes cannot be negative");
  Pruner pruner(facilities, lifecycle, owner);
  CO_ASSIGN(const Census census, co_await take_census(facilities, owner));
  contract::Pruned pruned{.left_bytes = census.bytes()};
  std::vector<Candidate> candidates = pruner.candidates(census);
  for (Candidate& candidate : candidates) {
    contract::PrunedItem& item = candidate.item;
    item.why = reason_to_go(candidate, request, pruned.left_bytes);
    if (item.why.empty()) continue;
    item.used_at = format_time(candidate.used_at);
    Status erased = co_await pruner.check_synced(candidate);
    if (erased && !request.dry_run) erased = co_await pruner.erase(candidate);
    if (erased) {
      pruned.freed_bytes += item.bytes;
      pruned.left_bytes -= item.bytes;
    } else {
      item.error = erased.error().message;
    }
    pruned.items.push_back(item);
  }
  co_return pruned;
}

}  // namespace paddock::operations
