// The ways in which a sandbox gets a jail: a start, or taking over what an earlier daemon left.

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "egress/dns.h"
#include "policy/daemon_config.h"
#include "policy/loader.h"
#include "supervisor/plan.h"
#include "supervisor/run_checkpoints.h"
#include "supervisor/supervisor.h"
#include "workspace/guard.h"

namespace paddock::supervisor {
namespace {

// An event shows the start of a long command; the sandbox's record has all of it.
JsonArray command_for_event(const Strings& arguments) {
  JsonArray shown;
  for (const std::string& argument : arguments) {
    if (shown.size() < 64) shown.emplace_back(printable(shorten(argument, 1024), "\n\t"));
  }
  return shown;
}

Result<std::vector<OpenPort>> open_ports(const Services& services, const std::string& owner,
                                         const Strings& ports) {
  if (ports.size() > max_published_ports) {
    return fail(Fault::Invalid, "a jail publishes at most {} ports", max_published_ports);
  }
  std::vector<OpenPort> opened;
  for (const std::string& text : ports) {
    ASSIGN(OpenPort open, open_port(services, owner, text));
    opened.push_back(std::move(open));
  }
  return opened;
}

// A daemon may die between recording a jail's end and letting its init go.
Task<> end_unlisted_jails(const StateFolder& state, std::set<std::string> running) {
  for (const std::string& id : list_folder(state.sandboxes())) {
    const std::string socket = state.sandbox(id) + "/init.sock";
    if (running.contains(id) || !exists(socket)) continue;
    const auto connection = co_await jail::Connection::adopt(socket);
    if (connection) co_await (*connection)->destroy();
    unlink(socket.c_str());
  }
}

}  // namespace

Task<Result<std::shared_ptr<Process>>> Supervisor::start(Record record, RunRequest request,
                                                         Secrets secrets) {
  CO_TRY(check_not_companion(record));
  co_return co_await start_any(std::move(record), std::move(request), std::move(secrets));
}

Task<Result<std::shared_ptr<Process>>> Supervisor::start_any(Record record, RunRequest request,
                                                             Secrets secrets) {
  if (const auto last = any_session_of(record);
      last && !request.wake && (*last)->facts().woken && !(*last)->has_other_commands()) {
    CO_TRY(co_await stop(record, 0ms));
  }
  // A jail is listed as stopped a moment before it has been cleared away.
  if (const auto last = any_session_of(record); last && (*last)->ending().cancelled()) {
    co_await (*last)->wait_until_announced();
  }
  if (running_.contains(record.id)) {
    co_return fail(Fault::Conflict, "{0} is running; join it with `paddock attach {0}`",
                   record.name);
  }
  CO_ASSIGN(const Cleanup claimed, claim(record));
  // A credential may have been revoked since the caller read the record.
  CO_ASSIGN(record, co_await services_.store.call(store::find_sandbox, record.owner, record.name));
  auto process = co_await launch(record, std::move(request), std::move(secrets));
  if (process) co_return process;
  // The jail may have come up and then failed to start the command.
  if (const auto session = any_session_of(record)) co_await (*session)->wait_until_announced();
  unlink(init_socket(record).c_str());
  store::Timeline timeline(services_.store, record.id);
  const Json event = JsonObject{{"why", printable(process.error().message)}};
  ignore(co_await timeline.record("jail.failed", event));
  co_return process;
}

// In a service, each start is under the caller's grants and the profile's text as they are now.
Task<Status> Supervisor::apply_grants(Record& record) {
  // A companion runs under the grant of its agent.
  const Settings settings = Settings::decode(record.settings);
  if (!services_.config.is_service() || !settings.serves.empty() || !settings.builds.empty())
    co_return done;
  const std::string name = settings.profile_name;
  CO_ASSIGN(const auto layers, services_.config.granted(record.owner, name));
  std::set<std::string> active;
  for (const auto& [id, session] : running_) {
    if (session->sandbox().record.owner == record.owner && !session->sandbox().is_companion())
      active.insert(id);
  }
  for (const auto& [id, owner] : busy_) {
    if (owner == record.owner) active.insert(id);
  }
  const auto quota = services_.config.callers.at(record.owner).max_running;
  if (quota && static_cast<std::int64_t>(active.size()) > *quota) {
    co_return fail(Fault::Denied, "max_running is {} for {}; `paddock stop` one first", *quota,
                   record.owner);
  }
  const Json current = policy::layers_to_json(layers);
  if (current == record.profile) co_return done;
  record.profile = current;
  const Json event = JsonObject{{"profile", name}};
  const std::string kind = "profile.changed";
  co_return co_await services_.store.call(store::change_profile, record.id, current, kind, event);
}

Task<Result<std::shared_ptr<Process>>> Supervisor::launch(Record record, RunRequest request,
                                                          Secrets secrets) {
  CO_TRY(co_await apply_grants(record));
  const JailFacts last = JailFacts::decode(record.jail);
  if (request.arguments.empty()) {
    request.arguments = last.arguments;
    request.folder = last.folder;
    if (request.publish.empty()) request.publish = last.published;
  }
  if (request.wake) request.arguments = {"sleep", "infinity"};
  CO_ASSIGN(std::vector<OpenPort> ports, open_ports(services_, record.owner, request.publish));
  Session::Parts parts;
  Secrets for_servers;
  for (const auto& [name, value] : secrets) for_servers[name] = Secret(value.reveal());
  const auto read = [&] { return Sandbox::from(record); };
  CO_ASSIGN(parts.sandbox, co_await services_.workers.run(read));
  CO_ASSIGN(BasePtr base, services_.snapshots.base_of(parts.sandbox.profile));
  const auto prepare = [&]() -> Result<Plan> {
    if (parts.sandbox.is_build())
      base = std::make_shared<Base>(Base::read(parts.sandbox.settings.builds));
    if (parts.sandbox.is_replay()) {
      parts.vault = reopen_vault(services_, parts.sandbox, last);
    } else {
      ASSIGN(parts.vault, open_vault(services_, parts.sandbox, last.revoked, std::move(secrets)));
    }
    return plan_jail(services_, parts.sandbox, parts.vault, request, base.get());
  };
  std::optional<Workers> apart;
  for (const auto& [name, rules] : parts.sandbox.profile.credentials) {
    if (!apart && egress::runs_a_command(rules)) apart.emplace(services_.loop, 1);
  }
  Workers& workers = apart ? *apart : services_.workers;
  CO_ASSIGN(Plan plan, co_await workers.run(prepare));
  CO_ASSIGN(parts.names, co_await services_.store.call(store::load_names, record.id));
  // No process is left that knows the old addresses, so a table that is filling up can go.
  if (parts.names.size() > egress::max_names / 2) {
    parts.names.clear();
    CO_TRY(co_await services_.store.call(store::forget_names, record.id));
  }

  if (!request.setup) {
    const Strings said = co_await checkpoint_before_run(services_, parts.sandbox, plan.facts);
    plan.notices.insert(plan.notices.end(), said.begin(), said.end());
  }
  parts.connection = co_await pool_.jail_for(record.id, plan.spec);
  const bool warm = parts.connection != nullptr;
  if (!warm) {
    auto connection = co_await services_.launcher.launch(plan.spec, init_socket(record));
    if (!connection) co_return connection.error().within("cannot start the jail");
    parts.connection = std::move(*connection);
  }
  const jail::JailGroup& group = parts.connection->group;
  const int landlock = parts.connection->landlock_abi;
  if (!parts.sandbox.is_build() && !std::exchange(told_of_defaults_, true)) {
    if (landlock == 0)
      plan.notices.emplace_back(
          "this kernel has no Landlock, so the mounts alone guard your files");
    if (!group.unenforced.empty()) {
      plan.notices.push_back(fmt::format("the defaults of {} are not enforced: {}",
                                         join(group.unenforced, " and "), group.why));
    }
  }
  parts.facts = std::move(plan.facts);
  parts.facts.freezer = group.freezer;
  parts.facts.revoked = last.revoked;
  parts.facts.woken = request.wake;
  if (request.wake) parts.facts.arguments = last.arguments;
  const Json facts = parts.facts.encode();
  const Json event = JsonObject{{"command", command_for_event(plan.command.arguments)},
                                {"credentials", to_json(parts.facts.credentials)},
                                {"landlock", landlock},
                                {"warm", warm},
                                {"unenforced", to_json(group.unenforced)}};
  const Status stored = co_await services_.store.call(store::mark_started, record.id, facts, event);
  if (!stored) {
    co_await parts.connection->destroy();
    co_return stored.error();
  }

  parts.sandbox.record.started_at = now_ms();
  const auto session = open_session(std::move(parts), std::move(plan.guard));
  keep_for_servers(record.id, for_servers, true);
  for (OpenPort& open : ports) session->add_watcher(relay_port(*session, std::move(open)));
  const auto process = session->start(plan.command);
  if (request.attach) process->expect_owner();
  for (const std::string& notice : plan.notices) process->notify(notice);
  CO_TRY(co_await process->wait_until_started());
  co_return process;
}

Task<Result<std::shared_ptr<Process>>> Supervisor::exec(Record record, RunRequest request) {
  CO_ASSIGN(const auto session, co_await awake(record));
  if (!session->facts().frozen.empty())
    co_return fail(Fault::Conflict, "{0} is frozen; `paddock thaw {0}` lets it go on", record.name);
  CO_ASSIGN(const jail::Command command,
            make_command(services_, session->sandbox(), request, session->facts().environment));
  CO_TRY(check_no_secret(*session->vault(), command));
  store::Timeline timeline(services_.store, record.id);
  const Json event = JsonObject{{"command", command_for_event(command.arguments)}};
  CO_TRY(co_await timeline.record("jail.exec", event));
  const auto process = session->start(command, request.recorded);
  if (request.attach) process->expect_owner();
  CO_TRY(co_await process->wait_until_started());
  co_return process;
}

// The jail went while no daemon was there, so nobody has had a last look at its files.
Task<Status> Supervisor::bury(Sandbox sandbox, JailFacts facts) {
  const auto disarm = [&]() -> Result<Strings> {
    workspace::Guard guard(facts.guard);
    return disarm_hazards(guard);
  };
  const Result<Strings> outcome = co_await services_.workers.run(disarm);
  const Strings sentences = outcome ? *outcome : Strings{outcome.error().message};
  const store::Timeline timeline(services_.store, sandbox.record.id);
  for (const std::string& sentence : sentences) {
    log_line(sentence);
    const Json what = JsonObject{{"what", sentence}};
    const std::string kind = outcome ? "guard.disarmed" : "guard.failed";
    co_await store::record_quietly(timeline, kind, what);
  }
  if (facts.checkpointed) co_await checkpoint_after_run(services_, sandbox, false);
  const std::int64_t code = 128 + SIGKILL;
  const Json event = JsonObject{{"exit_code", code}, {"reason", "lost"}};
  CO_TRY(co_await services_.store.call(store::mark_stopped, sandbox.record.id, code, event));
  if (sandbox.settings.remove_on_exit) co_return co_await erase(sandbox.record);
  co_return done;
}

Task<Status> Supervisor::adopt(Record record) {
  Session::Parts parts;
  CO_ASSIGN(parts.sandbox, Sandbox::from(record));
  CO_ASSIGN(parts.names, co_await services_.store.call(store::load_names, record.id));
  parts.facts = JailFacts::decode(record.jail);
  // The daemon may have died while the jail, and so its init, was frozen.
  const jail::JailGroup group{.freezer = parts.facts.freezer};
  group.set_frozen(false);
  auto connection = co_await jail::Connection::adopt(init_socket(record));
  if (!connection && connection.error().kind != Fault::Failed) co_return connection.error();
  if (!connection || (*connection)->commands.empty())
    co_return co_await bury(parts.sandbox, parts.facts);

  parts.connection = std::move(*connection);
  parts.vault = reopen_vault(services_, parts.sandbox, parts.facts);
  const auto watch_again = [&] {
    return parts.facts.guard.is_object() ? std::make_shared<workspace::Guard>(parts.facts.guard)
                                         : nullptr;
  };
  auto guard = co_await services_.workers.run(watch_again);
  const store::Timeline timeline(services_.store, record.id);
  const Json event = JsonObject();
  co_await store::record_quietly(timeline, "jail.adopted", event);
  const auto session = open_session(std::move(parts), std::move(guard));
  for (const std::string& port : session->facts().published) {
    auto open = open_port(services_, record.owner, port);
    if (open) {
      session->add_watcher(relay_port(*session, std::move(*open)));
    } else {
      session->report(open.error().message, "port.failed", {{"why", open.error().message}});
    }
  }
  co_return done;
}

Task<Status> Supervisor::adopt_all() {
  CO_TRY(make_private_folders(services_.state.sandboxes()));
  CO_ASSIGN(auto records, co_await services_.store.call(store::list_running_sandboxes));
  std::set<std::string> running;
  for (const Record& record : records) running.insert(record.id);
  co_await end_unlisted_jails(services_.state, std::move(running));
  // What a server was saying is lost, so it is ended, before its agent can call for a new one.
  const auto is_companion = [](const Record& record) { return !check_not_companion(record); };
  std::ranges::partition(records, is_companion);
  for (const Record& record : records) {
    Status adopted = co_await adopt(record);
    if (adopted && is_companion(record)) adopted = co_await stop(record, 0ms);
    if (adopted) continue;
    // Such a jail has no network, and must not keep the others from theirs.
    stranded_[record.id] = adopted.error().within("cannot take over " + record.name).message;
    log_line(stranded_[record.id]);
  }
  // A daemon may die between recording the end of a `--rm` run and removing its sandbox.
  const auto overdue = co_await services_.store.call(store::list_overdue_sandboxes);
  if (!overdue) co_return done;
  for (const Record& record : *overdue) {
    if (JailFacts::decode(record.jail).setup) continue;
    const Status erased = co_await erase(record);
    if (!erased) log_line(erased.error().within("cannot delete " + record.name).message);
  }
  co_return done;
}

}  // namespace paddock::supervisor
