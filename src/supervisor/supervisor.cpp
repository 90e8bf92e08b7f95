#include "supervisor/supervisor.h"
#include "supervisor/ssh.h"

#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "policy/daemon_config.h"
#include "policy/decision.h"
#include "policy/loader.h"
#include "store/charges.h"
#include "supervisor/plan.h"
#include "supervisor/run_checkpoints.h"

namespace paddock::supervisor {
namespace {

Error cannot_widen() {
  return fail(Fault::Denied,
              "a service runs only the profiles that its operator grants; ask for the rule there");
}

// The closing summary's turns, and their cost if every model has a price.
JsonObject describe(const store::Bill& bill) {
  JsonObject summary{{"turns", bill.turns}};
  if (bill.priced) summary["cost_usd"] = bill.cost / store::nanos_per_dollar;
  return summary;
}

}  // namespace

Result<Cleanup> Supervisor::claim(const Record& record) {
  if (stranded_.contains(record.id)) return Error{stranded_.at(record.id)};
  if (!busy_.emplace(record.id, record.owner).second) {
    return fail(Fault::Conflict, "{} is being started, changed or removed; try again", record.name);
  }
  return Cleanup([this, id = record.id] { busy_.erase(id); });
}

Task<Result<Cleanup>> Supervisor::claim_in_turn(Record& record) {
  while (busy_.contains(record.id)) co_await sleep_for(10ms);
  CO_ASSIGN(Cleanup claimed, claim(record));
  CO_ASSIGN(record, co_await services_.store.call(store::find_sandbox, record.owner, record.name));
  co_return claimed;
}

Result<std::shared_ptr<Session>> Supervisor::any_session_of(const Record& record) const {
  if (const auto found = running_.find(record.id); found != running_.end()) return found->second;
  return fail(Fault::Conflict, "{0} is not running; start it with `paddock resume {0}`",
              record.name);
}

std::string Supervisor::init_socket(const Record& record) const {
  return services_.state.sandbox(record.id) + "/init.sock";
}

Task<Result<Supervisor::Record>> Supervisor::create(std::string owner, CreateRequest request) {
  std::optional<std::int64_t> quota;
  std::string& name = request.settings.profile_name;
  request.settings.serves.clear();
  request.settings.replays.clear();
  if (services_.config.is_service()) {
    if (!request.profile.empty()) co_return cannot_widen();
    const auto caller = services_.config.callers.find(owner);
    if (caller != services_.config.callers.end()) {
      quota = caller->second.max_sandboxes;
      if (name.empty() && !caller->second.profiles.empty()) name = caller->second.profiles[0];
    }
    CO_ASSIGN(const auto layers, services_.config.granted(owner, name));
    request.profile = policy::layers_to_json(layers);
  } else if (!name.empty()) {
    co_return fail(Fault::Invalid, "only a service has named profiles; this is a personal daemon");
  }
  const auto make = [&] { return new_record(owner, request); };
  CO_ASSIGN(Record record, co_await services_.workers.run(make));
  Status made = co_await furnish(record);
  if (made) made = co_await services_.store.call(store::create_sandbox, record, quota);
  if (made) {
    begin_ttl(record);
    co_return record;
  }
  co_await pool_.drop(record.id);
  const auto remove_files = [&] { return remove_tree(services_.state.sandbox(record.id)); };
  ignore(co_await services_.workers.run(remove_files));
  co_return made.error();
}

// Gives a record that is not stored yet its files: those of a spare jail, or else of its snapshot.
Task<Status> Supervisor::furnish(Record& record) {
  CO_ASSIGN(Sandbox sandbox, Sandbox::from(record));
  CO_ASSIGN(BasePtr base, services_.snapshots.base_of(sandbox.profile));
  sandbox.settings.pooled = pool_.take(record);
  if (!sandbox.settings.pooled) {
    CO_ASSIGN(base, co_await services_.snapshots.seed(sandbox));
  }
  sandbox.settings.filled = base && base->has_workspace;
  sandbox.settings.copy = sandbox.settings.copy || sandbox.settings.filled;
  record.settings = sandbox.settings.encode();
  co_return done;
}

std::shared_ptr<Session> Supervisor::open_session(Session::Parts parts,
                                                  std::shared_ptr<workspace::Guard> guard) {
  auto session = std::make_shared<Session>(services_, std::move(parts));
  running_[session->sandbox().record.id] = session;
  session->add_watcher(watch_limits(*session));
  serve_ssh(*session);
  serve_mcp(*session);
  if (guard) session->add_watcher(watch_files(*session, std::move(guard)));
  services_.loop.spawn(see_through(session));
  return session;
}

Task<> Supervisor::see_through(std::shared_ptr<Session> session) {
  const Record record = session->sandbox().record;
  const Session::Ending ending = co_await session->run();
  const std::int64_t code = ending.exit_code;
  const JailFacts& facts = session->facts();
  const auto main = session->process(jail::main_command);
  JsonObject details{{"exit_code", code}, {"reason", ending.reason}};
  if (!session->runnables.empty()) details["runnables"] = to_json(session->runnables);
  // Nobody may have seen why a command in the background ended.
  if (main && (!facts.attached || session->sandbox().is_companion()))
    details["output"] = printable(main->last_output(2 * kib), "\n\t");
  const Json event = std::move(details);
  if (facts.checkpointed) co_await checkpoint_after_run(services_, session->sandbox(), true);
  if (ending.reason == "idle" && session->sandbox().in_service())
    ignore(co_await set_asleep(record, facts, true));
  Status stored = co_await services_.store.call(store::mark_stopped, record.id, code, event);
  const std::int64_t started_at = record.started_at.value_or(0);
  const auto bill = co_await services_.store.call(store::bill_since, record.id, started_at);
  co_await session->release();
  unlink(init_socket(record).c_str());
  if (stored && session->sandbox().settings.remove_on_exit && !facts.setup) {
    stored = co_await erase(record);
  }
  if (!stored) log_line(stored.error().within(record.name).message);

  running_.erase(record.id);
  servers_.erase(record.id);
  begin_ttl(record);
  session->announce(ending, bill ? describe(*bill) : JsonObject());
  if (main && main->is_expected()) {
    awaited_[record.id] = session;
    while (main->is_expected()) co_await sleep_for(1s);
    std::erase_if(awaited_, [&](const auto& entry) { return entry.second == session; });
  }
}

std::shared_ptr<Process> Supervisor::find_process(const std::string& owner,
                                                  const std::string& sandbox_id,
                                                  std::int64_t id) const {
  for (const auto* sessions : {&running_, &awaited_}) {
    const auto found = sessions->find(sandbox_id);
    if (found != sessions->end() && found->second->sandbox().record.owner == owner) {
      // A server's input is the gate's alone.
      return found->second->sandbox().is_companion() ? nullptr : found->second->process(id);
    }
  }
  return nullptr;
}

Task<Status> Supervisor::stop(Record record, Duration grace) {
  if (stranded_.contains(record.id)) co_return Error{stranded_.at(record.id)};
  // A start that is under way is waited for, so that "stopped" is true when this returns.
  while (busy_.contains(record.id) && !running_.contains(record.id)) co_await sleep_for(10ms);
  const auto session = any_session_of(record);
  if (!session) {
    if (!JailFacts::decode(record.jail).asleep) co_return done;
    CO_ASSIGN(const Cleanup claimed, co_await claim_in_turn(record));
    co_return co_await set_asleep(record, JailFacts::decode(record.jail), false);
  }
  (*session)->stop("stopped", grace);
  co_await (*session)->wait_until_announced();
  co_return done;
}

Task<Status> Supervisor::remove(Record record, bool force) {
  // A jail that has ended may not have been cleared away yet.
  const auto session = any_session_of(record);
  if (force || (session && (*session)->ending().cancelled())) CO_TRY(co_await stop(record, 0ms));
  if (running_.contains(record.id)) {
    co_return fail(Fault::Conflict, "{0} is running; stop it first, or use `paddock rm -f {0}`",
                   record.name);
  }
  CO_ASSIGN(const Cleanup claimed, claim(record));
  co_return co_await erase(record);
}

// The files go first: if this is interrupted, the sandbox is still listed and can be removed again.
Task<Status> Supervisor::erase(Record record) {
  CO_TRY(co_await remove_companions(record));
  co_await pool_.drop(record.id);
  const auto remove_files = [&] { return remove_tree(services_.state.sandbox(record.id)); };
  CO_TRY(co_await services_.workers.run(remove_files));
  const std::string start = "start";
  const auto first = co_await services_.store.call(store::find_checkpoint, record.id, start);
  // Sandboxes that go with their jails may be many, so they share the rewriting of the database.
  if (Settings::decode(record.settings).remove_on_exit) {
    CO_ASSIGN(const bool had_text, co_await services_.store.call(store::drop_sandbox, record.id));
    if (had_text) services_.store.release_space_later();
  } else {
    CO_TRY(co_await services_.store.call(store::delete_sandbox, record.id));
  }
  services_.checkpoints.rest(record.id);
  if (first) services_.checkpoints.collect(record.owner);
  co_return done;
}

Task<Result<Strings>> Supervisor::allow(Record record, Strings rules) {
  if (services_.config.is_service()) co_return cannot_widen();
  CO_ASSIGN(const Cleanup claimed, co_await claim_in_turn(record));
  CO_ASSIGN(const policy::Layer layer, policy::allow_layer(rules));
  if (JsonArray* layers = record.profile.if_array()) {
    layers->push_back(policy::layers_to_json({layer}).front());
  }
  CO_ASSIGN(const Sandbox changed, Sandbox::from(record));
  const Json event = JsonObject{{"allow", to_json(rules)}};
  const std::string kind = "profile.changed";
  CO_TRY(
      co_await services_.store.call(store::change_profile, record.id, record.profile, kind, event));
  Strings notices;
  if (const auto session = any_session_of(record)) {
    if (policy::granted_ipv4(changed.profile) !=
        policy::granted_ipv4((*session)->sandbox().profile)) {
      notices.emplace_back(
          "until the next start, a new address is reached only through $HTTPS_PROXY");
    }
    (*session)->set_profile(changed.profile);
  }
  co_return notices;
}

Task<Status> Supervisor::publish(Record record, std::string port) {
  CO_ASSIGN(const auto session, session_of(record));
  if (session->ending().cancelled()) co_return fail(Fault::Conflict, "the jail has ended");
  if (session->facts().published.size() >= max_published_ports) {
    co_return fail(Fault::Invalid, "a jail publishes at most {} ports", max_published_ports);
  }
  CO_ASSIGN(OpenPort open, open_port(services_, record.owner, port));
  const PublishedPort parsed = open.port;
  session->add_watcher(relay_port(*session, std::move(open)));
  session->facts().published.push_back(port);
  const Json facts = session->facts().encode();
  const Json event = JsonObject{{"host_port", parsed.host}, {"port", parsed.jail}};
  const std::string kind = "port.published";
  co_return co_await services_.store.call(store::change_jail, record.id, facts, kind, event);
}

}  // namespace paddock::supervisor
