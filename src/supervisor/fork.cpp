#include "supervisor/fork.h"

#include "policy/daemon_config.h"
#include "store/fork.h"
#include "supervisor/checkpoints.h"
#include "supervisor/snapshots.h"

namespace paddock::supervisor {
namespace {

// A fork never opens the project, which may be gone by now.
Result<store::SandboxRecord> record_like(const Sandbox& source, const std::string& name,
                                         const Rerun* rerun) {
  Settings settings = source.settings;
  settings.copy = settings.broad = true;
  settings.remove_on_exit = false;
  const JsonArray* layers = source.record.profile.if_array();
  ASSIGN(store::SandboxRecord record,
         new_record(source.record.owner,
                    {name, "/", layers != nullptr ? *layers : JsonArray(), settings}));
  record.project = source.record.project;
  settings.broad = source.settings.broad;
  settings.replays = rerun != nullptr ? source.record.id : "";
  settings.replay = rerun != nullptr ? rerun->replay : Settings::Replay();
  settings.pooled = false;
  record.settings = settings.encode();
  return record;
}

// A stopped sandbox in direct mode shares its files with the user, so its "now" is as it left them.
Task<Result<store::Checkpoint>> checkpoint_for(const Services& services, Sandbox source,
                                               std::string point) {
  if (point.empty() && (source.record.running || source.is_copy())) {
    const std::string kind = "manual";
    co_return co_await services.checkpoints.take(source, kind);
  }
  if (point.empty()) point = "end";
  co_return co_await services.store.call(store::find_checkpoint, source.record.id, point);
}

Task<Status> furnish(const Services& services, Supervisor& supervisor, const Sandbox& source,
                     const Forked& made, const Rerun* rerun) {
  CO_ASSIGN(const Cleanup claimed, supervisor.claim(made.record));
  CO_ASSIGN(const Sandbox target, Sandbox::from(made.record));
  CO_TRY(co_await services.snapshots.seed(target));
  CO_TRY(co_await services.checkpoints.fill(target, made.from));
  const JailFacts last = JailFacts::decode(source.record.jail);
  JailFacts facts{last.arguments, last.folder};
  facts.revoked = last.revoked;
  if (rerun != nullptr) facts = rerun->facts;
  const store::Fork fork{source.record.id, made.record.id, source.record.name, made.record.name,
                         made.from.number, made.from.turn, facts.encode()};
  co_return co_await services.store.call(store::fork_sandbox, fork);
}

}  // namespace

Task<Result<Forked>> fork_sandbox(const Services& services, Supervisor& supervisor,
                                  store::SandboxRecord source, std::string name, std::string point,
                                  const Rerun* rerun) {
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(source));
  if (!Checkpoints::covers(sandbox))
    co_return fail(Fault::Conflict, "{} keeps no checkpoints, so it cannot be forked", source.name);
  if (name.empty()) co_return fail(Fault::Invalid, "name the fork");
  store::MaybeNumber quota;
  if (services.config.is_service()) {
    CO_TRY(services.config.granted(source.owner, sandbox.settings.profile_name));
    quota = services.config.callers.at(source.owner).max_sandboxes;
  }
  Forked made;
  const auto make = [&] { return record_like(sandbox, name, rerun); };
  CO_ASSIGN(made.record, co_await services.workers.run(make));
  CO_ASSIGN(made.from, co_await checkpoint_for(services, sandbox, point));
  CO_TRY(co_await services.store.call(store::create_sandbox, made.record, quota));
  const Status furnished = co_await furnish(services, supervisor, sandbox, made, rerun);
  if (!furnished) {
    ignore(co_await supervisor.remove(made.record, false));
    co_return furnished.error();
  }
  CO_ASSIGN(made.record, co_await services.store.call(store::find_sandbox, source.owner, name));
  co_return made;
}

}  // namespace paddock::supervisor
