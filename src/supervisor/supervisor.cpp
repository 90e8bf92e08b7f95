#include "supervisor/supervisor.h"

#include <unistd.h>

#include "approvals/approvals.h"
#include "base/backup_lock.h"
#include "base/files.h"
#include "base/log.h"
#include "contract/events/files.h"
#include "contract/events/sandbox.h"
#include "jail/killing.h"
#include "plan/agent/loans.h"
#include "plan/git_files.h"
#include "plan/masks.h"
#include "sandbox/kept_secrets.h"
#include "session/run_checkpoints.h"
#include "session/session.h"
#include "session/watchers.h"
#include "store/charges.h"
#include "store/removal.h"
#include "store/transfer.h"
#include "supervisor/disk_quotas.h"
#include "supervisor/grants.h"
#include "workspace/guard.h"

namespace paddock::supervisor {
namespace {

// The closing summary's turns and their cost.
contract::Exit describe(const store::Bill& bill) {
  contract::Exit summary{.turns = bill.turns};
  const store::Unpriced& unpriced = bill.unpriced;
  summary.known_cost_usd = (bill.cost - unpriced.cost) / store::nanos_per_dollar;
  if (unpriced.models.empty()) {
    summary.cost_usd = summary.known_cost_usd;
  } else {
    summary.unpriced = {unpriced.models, unpriced.cost / store::nanos_per_dollar};
  }
  return summary;
}

events::JailEnded details_of(const session::Session& session, const session::Ending& ending) {
  events::JailEnded details{
      .exit_code = ending.exit_code, .reason = ending.reason, .runnables = session.runnables};
  // Nobody may have seen why a command in the background ended.
  const auto main = session.commands().find(jail::main_command);
  if (main && (!session.sandbox().jail.attached || session.sandbox().is_companion()))
    details.output = printable(main->last_output(2 * kib, session.secrets().get()), "\n\t");
  return details;
}

// Of masked files, by a jail whose end no session has seen.
Task<> write_back_last_edits(const Facilities& facilities, Sandbox sandbox) {
  const auto finish = [&] {
    const auto stand_ins = plan::stand_ins_for(facilities.state, sandbox,
                                               plan::masker_for(facilities.state, sandbox), {});
    return stand_ins ? stand_ins->finish() : Strings();
  };
  const Strings sentences = co_await facilities.workers.run(finish);
  const store::Timeline timeline(facilities.store, sandbox.id);
  for (const std::string& sentence : sentences) {
    const events::Entry event = events::secrets_edited({.what = sentence});
    co_await store::record_quietly(timeline, event);
  }
  const auto finish_git = [&] {
    const auto configs = plan::git_configs_of(facilities.state, sandbox,
                                              plan::masker_for(facilities.state, sandbox));
    return configs ? configs->finish() : Strings();
  };
  const Strings settings = co_await facilities.workers.run(finish_git);
  for (const std::string& sentence : settings) {
    const events::Entry event = events::guard_setting({.what = sentence});
    co_await store::record_quietly(timeline, event);
  }
}

// A failure leaves copies in the home folder, until the next start tries again.
Task<> return_borrowed_files(const Facilities& facilities, Record record) {
  const auto work = [&] { return plan::end_loans(facilities.state, record); };
  const Status ended = co_await facilities.workers.run(work);
  if (!ended) log_line(ended.error().within(record.name).message);
}

Task<Status> set_asleep(Entry& entry, bool asleep) {
  if (entry.record().jail.asleep == asleep) co_return done;
  const store::Change change{asleep ? events::sandbox_asleep() : events::sandbox_stopped()};
  const auto edit = [asleep](Record& record) { record.jail.asleep = asleep; };
  co_return co_await entry.stored()->change(change, edit);
}

// Only a checkpoint can be synced.
Task<Status> check_end_is_kept(store::Store& stored, Record record) {
  const std::string point = "end";
  const auto end = co_await stored.call(store::find_checkpoint, record.id, point);
  if (end && end->time >= record.started_at)
    co_return co_await stored.call(store::begin_syncing, record.id);
  co_return fail("its last run left no checkpoint; see `paddock log {}`", record.name);
}

bool has_state_to_sync(const Sandbox& sandbox) {
  return sandbox.is_synced() && sandbox.started_at && !sandbox.jail.setup &&
         !sandbox.is_companion() && !sandbox.settings.unfilled;
}

}  // namespace

void Supervisor::supervise(const EntryPtr& entry, std::shared_ptr<session::Session> session) {
  entry->session = std::move(session);
  entry->move_to(State::Running);
  facilities_.loop.spawn(see_through(entry));
}

Task<> Supervisor::see_through(EntryPtr entry) {
  const std::shared_ptr<session::Session> session = entry->session;
  const Cleanup watch = session->ending().on_cancel([&] { entry->move_to(State::Ending); });
  const session::Ending ending = co_await session->run();
  const Sandbox& sandbox = session->sandbox();
  const std::string id = sandbox.id;
  const events::JailEnded details = details_of(*session, ending);
  // A state folder that has lost its database may be another daemon's by now.
  const bool wants_checkpoint = sandbox.jail.checkpointed && entry->loss != Loss::Database;
  if (wants_checkpoint && ending.reason == over_disk_quota) {
    const store::Timeline timeline(facilities_.store, id);
    const events::Entry event =
        events::checkpoint_failed({.at = "end", .why = "max_disk leaves no room for it"});
    co_await store::record_quietly(timeline, event);
  } else if (wants_checkpoint) {
    co_await session::checkpoint_after_run(facilities_, sandbox, session.get());
  }
  co_await return_borrowed_files(facilities_, sandbox);
  if (ending.reason == "idle" && sandbox.in_service()) ignore(co_await set_asleep(*entry, true));
  Status stored = co_await record_end(*entry, details, sandbox.profile.limits.ttl.has_value());
  const std::int64_t started_at = sandbox.started_at.value_or(0);
  const auto bill = co_await facilities_.store.call(store::bill_since, id, started_at);
  co_await session->release();
  unlink(facilities_.state.init_socket(id).c_str());
  Status synced = done;
  if (entry->loss != Loss::Database) synced = co_await sync_last_state(sandbox);
  const bool is_over = stored && sandbox.settings.remove_on_exit && !sandbox.jail.setup &&
                       !is_withdrawal(ending.reason);
  if ((is_over && synced) || entry->record().settings.unfilled) stored = co_await erase(entry);
  if (is_over && !synced) ttl_news_.ring();
  if (!stored) log_line(stored.error().within(sandbox.name).message);

  if (entry->state() == State::Ending) entry->move_to(State::Stopped);
  contract::Exit summary = bill ? describe(*bill) : contract::Exit();
  if (!synced) summary.unsynced = synced.error().message;
  session->announce(ending, summary);
  const auto main = session->commands().find(jail::main_command);
  while (main && main->is_expected()) co_await sleep_for(1s);
  if (entry->session == session) entry->session.reset();
}

Task<Status> Supervisor::sync_last_state(Sandbox sandbox) {
  if (!has_state_to_sync(sandbox)) co_return done;
  CO_TRY(co_await check_end_is_kept(facilities_.store, sandbox));
  co_return co_await flush_(sandbox.id);
}

Task<Status> Supervisor::check_synced(Record record) {
  const auto sandbox = Sandbox::from(record);
  if (sandbox && !has_state_to_sync(*sandbox)) co_return done;
  if (sandbox) CO_TRY(co_await check_end_is_kept(facilities_.store, record));
  CO_ASSIGN(const auto found, co_await facilities_.store.call(store::list_synced, record.id));
  if (!found.empty() && found.front().behind) co_return fail("its last state is not synced yet");
  co_return done;
}

Task<Status> Supervisor::record_end(Entry& entry, events::JailEnded details, bool has_ttl) {
  facilities_.kept.drop(entry.record().id);
  // A jail that no session has served may still have those of an earlier daemon.
  facilities_.approvals.withdraw_all(entry.record().id);
  const store::Change change{events::jail_ended(details), store::Durability::ProcessCrash};
  const auto edit = [&](Record& record) {
    record.running = false;
    record.exit_code = details.exit_code;
    if (details.exit_code == 0 && details.reason == "exited") record.settings.unfilled = false;
    // A slip in the configuration must cost nobody their work.
    if (is_withdrawal(details.reason)) record.settings.remove_on_exit = false;
  };
  CO_TRY(co_await entry.stored()->change(change, edit));
  if (has_ttl) ttl_news_.ring();
  co_return done;
}

// Nobody has had a last look at its files.
Task<Status> Supervisor::bury(EntryPtr entry) {
  const Record record = entry->record();
  const auto disarm = [&]() -> Result<Strings> {
    workspace::Guard guard(record.jail.guard);
    return session::disarm_hazards(guard);
  };
  const Result<Strings> outcome = co_await facilities_.workers.run(disarm);
  const Strings sentences = outcome ? *outcome : Strings{outcome.error().message};
  const store::Timeline timeline(facilities_.store, record.id);
  for (const std::string& sentence : sentences) {
    log_line(sentence);
    const auto kind = outcome ? events::guard_disarmed : events::guard_failed;
    const events::Entry event = kind({.what = sentence});
    co_await store::record_quietly(timeline, event);
  }
  const Result<Sandbox> sandbox = Sandbox::from(record);
  if (sandbox) co_await write_back_last_edits(facilities_, *sandbox);
  if (record.jail.checkpointed && sandbox)
    co_await session::checkpoint_after_run(facilities_, *sandbox, nullptr);
  co_await return_borrowed_files(facilities_, record);
  // Only the profile says which files a checkpoint must leave out.
  if (record.jail.checkpointed && !sandbox) {
    const events::Entry event =
        events::checkpoint_failed({.at = "end", .why = printable(sandbox.error().message)});
    co_await store::record_quietly(timeline, event);
  }
  events::JailEnded details{.exit_code = session::exit_killed, .reason = "lost"};
  if (entry->is_being_killed)
    details.reason = withdrawal_of(facilities_.config, record).value_or("stopped");
  const bool has_ttl = sandbox && sandbox->profile.limits.ttl;
  CO_TRY(co_await record_end(*entry, details, has_ttl));
  entry->move_to(State::Stopped);
  if (entry->record().settings.remove_on_exit || record.settings.unfilled)
    co_return co_await discard(entry);
  co_return done;
}

Task<Status> Supervisor::end_stranded(EntryPtr entry) {
  const Record record = entry->record();
  const jail::Whereabouts whereabouts{{record.jail.init_pid, record.jail.init_birth},
                                      record.jail.freezer,
                                      facilities_.state.init_socket(record.id)};
  const Cleanup afterwards([&] { entry->is_being_killed = false; });
  entry->is_being_killed = true;
  // A try at taking it over would wait a minute for an init that does not answer.
  if (entry->state() == State::Starting) jail::kill_init(whereabouts);
  co_await entry->wait_while(State::Starting);
  if (entry->state() != State::Stranded) co_return done;

  entry->is_being_killed = true;  // again, if another caller has failed meanwhile
  entry->move_to(State::Starting);
  const Status killed = co_await jail::kill_jail(whereabouts);
  if (!killed) {
    entry->move_to(State::Stranded);
    co_return killed.error().within("cannot stop " + record.name);
  }
  unlink(whereabouts.socket_path.c_str());
  // As after any jail, a full disk does not keep the sandbox from being stopped and removed.
  const Status buried = co_await bury(entry);
  if (!buried) log_line(buried.error().within(record.name).message);
  if (entry->is_stranded()) entry->move_to(State::Stopped);
  co_return done;
}

Task<Status> Supervisor::stop(EntryPtr entry, Duration grace) {
  if (entry->is_stranded()) CO_TRY(co_await end_stranded(entry));
  // A start holds the lock until its command runs, so a stuck one is ended without it.
  co_await entry->wait_while(State::Starting);
  if (!entry->has_jail()) {
    const auto locked = co_await entry->lock();
    if (entry->state() == State::Removed) co_return done;
    if (!locked) co_return locked.error();
    if (!entry->has_jail()) co_return co_await set_asleep(*entry, false);
  }
  co_await end_jail(entry, grace);
  co_return done;
}

Task<Status> Supervisor::pause(EntryPtr entry, bool keeps_memory) {
  co_await entry->wait_while(State::Starting);
  if (keeps_memory && entry->state() == State::Running) {
    const std::shared_ptr<session::Session> session = entry->session;
    CO_TRY(co_await session->oversight().freeze(session::Oversight::pause));
    if (entry->record().jail.frozen == session::Oversight::pause) co_return done;
  }
  co_return co_await stop(entry, 0ms);
}

Task<> Supervisor::end_jail(EntryPtr entry, Duration grace) {
  const std::shared_ptr<session::Session> session = entry->session;
  session->stop("stopped", grace);
  co_await session->wait_until_announced();
}

void Supervisor::enforce_grant(const EntryPtr& entry) {
  const Record& record = entry->record();
  const auto reason = withdrawal_of(facilities_.config, record);
  if (!reason) return;
  if (entry->state() == State::Starting) {
    facilities_.loop.spawn(enforce_grant_once_started(entry));
  } else if (entry->state() == State::Running || entry->state() == State::Stranded) {
    log_line(fmt::format("stopping {} of {}: {}", record.name, record.owner, *reason));
    // With time to end by itself, it could go on using its credentials.
    if (entry->has_jail()) entry->session->stop(*reason, 0ms);
    if (entry->is_stranded()) facilities_.loop.spawn(end_stranded_quietly(entry));
  }
}

Task<> Supervisor::enforce_grant_once_started(EntryPtr entry) {
  co_await entry->wait_while(State::Starting);
  enforce_grant(entry);
}

Task<> Supervisor::end_stranded_quietly(EntryPtr entry) {
  if (!entry->is_stranded()) co_return;
  const Status ended = co_await end_stranded(entry);
  if (!ended) log_line(ended.error().message);
}

Task<Status> Supervisor::remove(EntryPtr entry, bool force) {
  if (force && entry->is_stranded()) CO_TRY(co_await end_stranded(entry));
  // As in stop(), the jail is ended first without the lock.
  co_await entry->wait_while(State::Starting);
  if (force && entry->has_jail()) co_await end_jail(entry, 0ms);
  const auto locked = co_await entry->lock();
  if (locked && force && entry->has_jail()) co_await end_jail(entry, 0ms);
  co_await entry->wait_while(State::Ending);
  // It may have gone with its jail.
  if (entry->state() == State::Removed) co_return done;
  if (!locked) co_return locked.error();
  if (entry->has_jail()) {
    co_return fail(Fault::Conflict, "{0} is running; stop it first, or use `paddock rm -f {0}`",
                   entry->record().name);
  }
  co_return co_await erase(entry);
}

Task<Status> Supervisor::discard(EntryPtr entry) {
  const auto sandbox = Sandbox::from(entry->record());
  if (sandbox && has_state_to_sync(*sandbox)) {
    if (entry->has_jail()) co_await end_jail(entry, 0ms);
    if (const Status synced = co_await check_synced(entry->record()); !synced) {
      const store::Change quietly;
      const auto edit = [](Record& record) { record.settings.remove_on_exit = true; };
      CO_TRY(co_await entry->stored()->change(quietly, edit));
      ttl_news_.ring();
      co_return done;
    }
  }
  co_return co_await remove(entry, true);
}

// The files go first: if this is interrupted, the sandbox is still listed and can be removed
// again.
Task<Status> Supervisor::erase(EntryPtr entry) {
  const Record record = entry->record();
  CO_TRY(co_await remove_companions(record));
  co_await pool_.drop(record.id);
  const auto leave = [&] { return plan::leave_project(facilities_.state, record); };
  CO_TRY(co_await facilities_.workers.run(leave));
  // On a disk that is too full even for this, deleting the files is what helps.
  ignore(co_await facilities_.store.call(store::begin_removal, record.id));
  // A backup that is under way may have the sandbox, so then its files stay until that is over.
  const std::optional<Fd> no_backup = try_lock_for_deleting(facilities_.state);
  if (no_backup) CO_TRY(co_await facilities_.bases.layers.remove_files(record.id));
  if (!no_backup) CO_TRY(co_await factory_.mark(record.id));
  const std::string start = "start";
  const auto first = co_await facilities_.store.call(store::find_checkpoint, record.id, start);
  CO_ASSIGN(const bool had_text, co_await store::remove_sandbox(facilities_.store, record.id));
  if (!no_backup) facilities_.loop.spawn(factory_.clear_after_backup(record.id));
  entry->move_to(State::Removed);
  facilities_.checkpoints.rest(record.id);
  if (first && entry->loss != Loss::Database) facilities_.checkpoints.collect(record.owner);
  // Sandboxes that go with their jails may be many, so they share the rewriting of the database.
  if (had_text && record.settings.remove_on_exit) facilities_.store.release_space_later();
  if (had_text && !record.settings.remove_on_exit) co_await facilities_.store.release_space();
  co_return done;
}

Task<Status> Supervisor::remove_companions(Record record) {
  if (record.companion() != nullptr) co_return done;
  // Only a service's profile can have lost a server, and listing every sandbox has its cost.
  const auto sandbox = Sandbox::from(record);
  if (sandbox && !sandbox->in_service() && sandbox->profile.mcp.servers.empty()) co_return done;
  CO_ASSIGN(auto others, co_await facilities_.store.call(store::list_sandboxes, record.owner));
  std::erase_if(others, [&](const Record& other) {
    return other.companion() == nullptr || other.companion()->agent != record.id;
  });
  const std::vector<EntryPtr> companions = registry_.entries_for(std::move(others));
  for (const EntryPtr& companion : companions) CO_TRY(co_await remove(companion, true));
  co_return done;
}

}  // namespace paddock::supervisor
