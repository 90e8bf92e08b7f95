#include "operations/undo.h"

#include "base/files.h"
#include "checkpoints/checkpoints.h"
#include "plan/masks.h"
#include "secrets/restoration.h"

namespace paddock::operations {
namespace {

// What changes while a jail runs is taken for the agent's. Where the end of a run or of an undo was
// not seen, it may be either's.
std::vector<workspace::Period> periods_since(const std::vector<store::Checkpoint>& all,
                                             std::int64_t target, bool is_copy) {
  std::vector<workspace::Period> periods;
  bool running = false;
  for (size_t i = 0; i + 1 < all.size(); ++i) {
    const store::Checkpoint& from = all[i];
    const store::Checkpoint& to = all[i + 1];
    if (from.kind == "start") running = true;
    if (from.kind == "end" || from.kind == "undo") running = false;
    if (from.number < target) continue;
    const bool by_agent = running || from.kind == "undo";
    const bool is_unwatched = from.kind == "undo" ? to.kind != "undone"
                                                  : to.kind == "start" || to.kind == "undo" ||
                                                        (to.kind == "end" && !to.exact);
    periods.push_back(
        {from.tree, to.tree, !is_copy && (!by_agent || is_unwatched), is_copy || by_agent});
  }
  return periods;
}

}  // namespace

Task<Result<Undone>> undo(store::Store& store, const StateFolder& state,
                          checkpoints::Checkpoints& checkpoints, supervisor::EntryPtr entry,
                          contract::Undo request) {
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  const Record record = entry->record();
  if (record.running)
    co_return fail(Fault::Conflict, "{0} is running; first `paddock stop {0}`", record.name);
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(record));
  CO_ASSIGN(const auto running, co_await store.call(store::list_running_sandboxes));
  for (const store::SandboxRecord& other : running) {
    const bool shares =
        !sandbox.is_copy() && !other.settings.copy &&
        (is_within(other.project, record.project) || is_within(record.project, other.project));
    if (shares && !request.force && !request.dry_run)
      co_return fail(Fault::Conflict, "{} is working in that project; stop it, or use --force",
                     other.name);
  }
  CO_ASSIGN(auto all, co_await store.call(store::list_checkpoints, record.id));
  if (request.to.empty()) {
    // An older run's start would take back more than was asked for.
    if (!all.empty() && record.started_at > all.back().time && !record.jail.checkpointed)
      co_return fail(Fault::Conflict, "the last run of {} has no checkpoints", record.name);
    request.to = "run";
  }
  Undone undone;
  CO_ASSIGN(undone.target, co_await store.call(store::find_checkpoint, record.id, request.to));
  CO_ASSIGN(const auto content, co_await checkpoints.content_of(record.owner));
  CO_ASSIGN(checkpoints::Checkpoints::Shot now, co_await checkpoints.capture(sandbox));
  now.checkpoint.kind = "undo";
  all.push_back(now.checkpoint);

  const std::string root = checkpoints.files_scope(sandbox).root;
  const auto periods = periods_since(all, undone.target.number, sandbox.is_copy());
  const workspace::ContentStore::Lease lease = content->lease();
  secrets::Restoration restoration(plan::masker_for(state, sandbox), sandbox.settings.home, root,
                                   workspace::fetch_from(*content));
  const auto plan = [&]() -> Status {
    ASSIGN(undone.plan, workspace::plan_undo(*content, root, periods, request.force));
    return restoration.prepare(undone.plan.changes);
  };
  CO_TRY(co_await checkpoints.workers().run(plan));
  undone.refused.assign(restoration.left.begin(), restoration.left.end());
  undone.notices = restoration.notices;
  if (request.dry_run || undone.plan.changes.empty() ||
      (!undone.plan.conflicts.empty() && !request.force))
    co_return undone;
  if (!now.checkpoint.exact)
    co_return fail(Fault::Conflict, "something is changing the files; stop it, and try again");

  CO_ASSIGN(const auto saved, co_await checkpoints.record(sandbox, now.checkpoint));
  undone.saved = saved.number;
  const auto write = [&] { return restoration.write(undone.plan.changes); };
  const Status written = co_await checkpoints.workers().run(write);
  undone.notices = restoration.notices;
  const std::string kind = "undone";
  const auto after = co_await checkpoints.take(sandbox, kind);
  if (written && after) co_return undone;
  co_return (written ? after.error() : written.error())
      .within(
          fmt::format("the undo did not finish (c{} has the files as they were)", saved.number));
}

}  // namespace paddock::operations
