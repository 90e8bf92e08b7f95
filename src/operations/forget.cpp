#include "operations/forget.h"

#include <set>

#include "base/log.h"
#include "checkpoints/checkpoints.h"
#include "config/daemon_config.h"
#include "plan/agent/loans.h"
#include "store/jobs.h"
#include "store/retention.h"
#include "workspace/erase.h"

namespace paddock::operations {
namespace {

bool belongs_to_triggers(const Facilities& facilities, const Record& record) {
  return record.owner == facilities.config.triggers.agent.caller;
}

// Fault::Conflict if the sandbox has work to finish. The caller holds its lock.
Task<Status> forget_tasks(const Facilities& facilities, supervisor::EntryPtr entry) {
  const Record record = entry->record();
  if (entry->has_jail()) {
    co_return fail(Fault::Conflict, "{0} is running; end its jail first with `paddock stop {0}`",
                   record.name);
  }
  if (!belongs_to_triggers(facilities, record)) co_return done;
  co_return co_await facilities.store.call(store::forget_jobs, record.name);
}

// No rule tells a prompt from another argument. A program without any can be run again.
Task<Status> forget_command(supervisor::EntryPtr entry) {
  if (entry->record().jail.arguments.size() < 2) co_return done;
  const store::Change quietly;
  const auto edit = [](Record& record) {
    record.jail.forgotten_program = std::exchange(record.jail.arguments, {}).front();
  };
  co_return co_await entry->stored()->change(quietly, edit);
}

Task<Status> forget_transcripts(const Facilities& facilities, Record record) {
  Strings patterns;
  if (belongs_to_triggers(facilities, record)) patterns.emplace_back("~/payload");
  const auto erase = [&]() -> Status {
    ASSIGN(const Sandbox sandbox, Sandbox::from(record));
    const policy::Profile& profile = sandbox.profile;
    for (const Strings* more : {&profile.agent.transcripts, &profile.checkpoints.state})
      patterns.insert(patterns.end(), more->begin(), more->end());
    const std::string home = facilities.checkpoints.state_scope(sandbox).root;
    for (const auto& [folder, kind] : profile.agent.conversations) patterns.push_back(folder);
    Status outcome = plan::end_loans(facilities.state, record);
    for (const std::string& pattern : patterns) {
      const Status erased = workspace::erase_matches(home, pattern.substr(2));
      if (outcome && !erased) outcome = erased.error().within(pattern);
    }
    const Status recalled = plan::recall_loans(facilities.state, record);
    return outcome ? recalled : outcome;
  };
  const Status erased = co_await facilities.checkpoints.workers().run(erase);
  const Status dropped = co_await facilities.checkpoints.drop_state_cache(record.id);
  if (!erased) co_return erased.error().within("the agent's own transcripts may be left");
  co_return dropped;
}

// These go before the rows: a later checkpoint would take the transcripts in again, and the sync
// that the rows' event sets off sends the command.
Task<Status> forget_beside_the_rows(const Facilities& facilities, supervisor::EntryPtr entry) {
  const Status transcripts = co_await forget_transcripts(facilities, entry->record());
  const Status command = co_await forget_command(entry);
  co_return transcripts ? command : transcripts;
}

// A server's timeline has what it printed of the agent's calls.
Task<Status> forget_companions(const Facilities& facilities, supervisor::Registry& registry,
                               Record agent) {
  CO_ASSIGN(auto records, co_await facilities.store.call(store::list_sandboxes, agent.owner));
  std::erase_if(records, [&](const Record& other) {
    return other.companion() == nullptr || other.companion()->agent != agent.id;
  });
  const std::vector<supervisor::EntryPtr> companions = registry.entries_for(std::move(records));
  for (const supervisor::EntryPtr& companion : companions)
    CO_TRY(co_await forget(facilities, registry, companion));
  co_return done;
}

}  // namespace

Task<Result<std::int64_t>> forget(const Facilities& facilities, supervisor::Registry& registry,
                                  supervisor::EntryPtr entry) {
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  co_await entry->wait_while(supervisor::State::Ending);
  CO_TRY(entry->check_usable());
  CO_TRY(co_await forget_tasks(facilities, entry));
  const Record record = entry->record();
  const Status beside = co_await forget_beside_the_rows(facilities, entry);
  const auto turns = co_await facilities.store.call(store::forget_history, record.id);
  Status purged = done;
  if (record.companion() == nullptr)
    purged = co_await facilities.checkpoints.stores().purge(record.owner);
  const Status companions = co_await forget_companions(facilities, registry, record);
  if (!beside) co_return beside.error();
  if (!purged) {
    co_return purged.error().within(
        "the agent's transcripts may be left in the files of checkpoints, so try again");
  }
  if (!companions) co_return companions.error();
  co_return turns;
}

Task<Result<size_t>> forget_expired(const Facilities& facilities, supervisor::Registry& registry,
                                    std::int64_t time) {
  CO_ASSIGN(auto records, co_await facilities.store.call(store::list_expired, time));
  const std::vector<supervisor::EntryPtr> entries = registry.entries_for(std::move(records));
  // All are locked before any wait, in which one could run again and so be no longer old.
  std::vector<std::pair<supervisor::EntryPtr, Cleanup>> held;
  for (const supervisor::EntryPtr& entry : entries) {
    if (auto locked = entry->try_lock()) held.emplace_back(entry, std::move(*locked));
  }
  Strings ids;
  std::set<std::string> owners;
  for (const auto& each : held) {
    const Record record = each.first->record();
    Status outcome = co_await forget_tasks(facilities, each.first);
    if (outcome) outcome = co_await forget_beside_the_rows(facilities, each.first);
    // The rows are what brings a sandbox here again. A profile that cannot be read stays so.
    if (outcome || (outcome.error().kind == Fault::Invalid && !Sandbox::from(record))) {
      ids.push_back(record.id);
      owners.insert(record.owner);
    }
    if (!outcome) log_line(outcome.error().within("keep_history: " + record.name).message);
  }
  if (ids.empty()) co_return 0;
  const Status expired = co_await facilities.store.call(store::expire_history, ids);
  for (const std::string& owner : owners) facilities.checkpoints.collect(owner);
  if (!expired) co_return expired.error();
  co_return ids.size();
}

}  // namespace paddock::operations
