#include "supervisor/starter.h"

#include <unistd.h>

#include "contract/events/daemon.h"
#include "contract/events/files.h"
#include "contract/events/jail.h"
#include "egress/dns.h"
#include "plan/once.h"
#include "plan/plan.h"
#include "plan/preview.h"
#include "sandbox/kept_secrets.h"
#include "session/run_checkpoints.h"
#include "session/watchers.h"
#include "store/daemon_timeline.h"
#include "supervisor/grants.h"
#include "supervisor/kept_variables.h"
#include "supervisor/mcp_servers.h"

namespace paddock::supervisor {
namespace {

Result<std::vector<session::OpenPort>> open_ports(const Facilities& facilities,
                                                  const std::string& owner, const Strings& ports) {
  if (ports.size() > max_published_ports) {
    return fail(Fault::Invalid, "a jail publishes at most {} ports", max_published_ports);
  }
  std::vector<session::OpenPort> opened;
  for (const std::string& text : ports) {
    ASSIGN(session::OpenPort open, session::open_port(facilities.config, owner, text));
    opened.push_back(std::move(open));
  }
  return opened;
}

void fill_in_from(const Sandbox& sandbox, RunRequest& request) {
  const JailFacts& last = sandbox.jail;
  if (request.arguments.empty()) {
    request.arguments = last.arguments;
    request.folder = last.folder;
    if (request.publish.empty()) request.publish = last.published;
  }
  if (!sandbox.has_project()) request.git.clear();
  request.stands_by =
      request.wake || (request.arguments.empty() && sandbox.settings.terms.stands_by);
  if (request.stands_by) request.arguments = {"sleep", "infinity"};
}

// The settings name whoever asked for the latest run of the team's agent, and no other run.
bool is_for_the_team(const RunRequest& request) {
  return request.by.empty() && !request.wake;
}

// `forget` and `rm` drop jail.started. Who asked stays known, as for a start through the API.
Task<> record_who_asked(store::DaemonTimeline& trail, const Record& record) {
  const store::Settings& settings = record.settings;
  const bool is_trigger = settings.requester.empty();
  if (is_trigger && settings.trigger.empty()) co_return;
  const events::Entry event =
      events::api_call({.by = is_trigger ? "trigger:" + settings.trigger : settings.requester,
                        .caller = record.owner,
                        .from = "daemon",
                        .operation = "startSandbox",
                        .path = fmt::format("/v1/sandboxes/{}/start", record.name),
                        .sandbox = record.id});
  co_await trail.record(event);
}

Task<Status> record_start(Entry& entry, const plan::Plan& plan, const jail::Connection& jail,
                          const egress::SecretSet* secrets, bool warm, const RunRequest& request) {
  const bool woken = request.wake;
  const store::Settings& settings = entry.record().settings;
  const bool is_teams = is_for_the_team(request);
  const store::Change change{
      events::jail_started(
          {.command = session::command_for_event(
               plan.facts.setup ? plan.command.arguments : plan.facts.arguments, secrets),
           .credentials = plan.facts.credentials,
           .landlock = jail.landlock_abi,
           .warm = warm,
           .unenforced = jail.group.unenforced,
           .by = request.by,
           .trigger = is_teams ? settings.trigger : "",
           .requester = is_teams ? settings.requester : ""}),
      store::Durability::ProcessCrash};
  const jail::ProcessName init = jail.init();
  const auto edit = [&](Record& record) {
    const JailFacts last = std::exchange(record.jail, plan.facts);
    record.jail.freezer = jail.group.freezer;
    record.jail.init_pid = init.pid;
    record.jail.init_birth = init.birth;
    record.jail.revoked = last.revoked;
    record.jail.woken = woken;
    if (woken) record.jail.arguments = last.arguments;
    if (woken) record.jail.forgotten_program = last.forgotten_program;
    if (!request.by.empty()) record.settings.trigger = record.settings.requester = "";
    record.running = true;
    record.started_at = now_ms();
    record.exit_code.reset();
  };
  co_return co_await entry.stored()->change(change, edit);
}

}  // namespace

// A sandbox has its home folder and workspace already, so it needs a build only for the system.
Result<BasePtr> base_to_start_on(const Facilities& facilities, const policy::Profile& profile) {
  auto base = facilities.bases.base_of(profile);
  const auto defined = facilities.config.snapshots.find(profile.files.snapshot);
  if (base || defined == facilities.config.snapshots.end() || defined->second.root ||
      !defined->second.from.empty())
    return base;
  return std::make_shared<const Base>();
}

Task<Result<std::shared_ptr<session::Process>>> Starter::start(EntryPtr entry, RunRequest request,
                                                               plan::Secrets secrets) {
  CO_TRY(check_not_companion(entry->record()));
  co_return co_await start_any(std::move(entry), std::move(request), std::move(secrets));
}

Task<Result<std::shared_ptr<session::Process>>> Starter::start_any(EntryPtr entry,
                                                                   RunRequest request,
                                                                   plan::Secrets secrets) {
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  // A jail that was woken for commands that are over makes way.
  if (entry->has_jail() && entry->record().jail.woken && !entry->session->commands().has_others())
    co_await Supervisor::end_jail(entry, 0ms);
  co_await entry->wait_while(State::Ending);
  if (entry->has_jail()) {
    co_return fail(Fault::Conflict, "{0} is running; join it with `paddock attach {0}`",
                   entry->record().name);
  }
  if (request.arguments.empty()) CO_TRY(check_command_not_forgotten(entry->record()));
  co_return co_await start_locked(entry, std::move(request), std::move(secrets));
}

Task<Result<contract::Preview>> Starter::preview(EntryPtr entry, RunRequest request,
                                                 plan::Secrets secrets) {
  CO_TRY(check_not_companion(entry->record()));
  // Planning writes the sandbox's generated files, which a running jail has mounted.
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  CO_TRY(entry->check_usable());
  if (entry->has_jail()) co_return fail(Fault::Conflict, "{} is running", entry->record().name);
  CO_ASSIGN(const Sandbox sandbox, co_await under_present_grants(*entry));
  fill_in_from(sandbox, request);
  egress::Vault vault;
  BasePtr base;
  CO_ASSIGN(const plan::Plan plan,
            co_await prepare(sandbox, request, std::move(secrets), base, vault));
  co_return plan::preview_of(sandbox, plan, vault);
}

Task<Result<std::shared_ptr<session::Session>>> Starter::awake(EntryPtr entry) {
  if (!facilities_.config.is_service()) co_return session_of(*entry);
  CO_TRY(check_not_companion(entry->record()));
  // Of several requests that come together, the first starts the jail.
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  co_await entry->wait_while(State::Ending);
  if (!entry->has_jail() && entry->record().jail.asleep) {
    const RunRequest request{.wake = true};
    plan::Secrets none;
    CO_TRY(co_await start_locked(entry, request, std::move(none)));
  }
  co_return session_of(*entry);
}

Task<Status> Starter::ensure_running(EntryPtr entry, RunRequest request, plan::Secrets secrets) {
  CO_TRY(check_not_companion(entry->record()));
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  co_await entry->wait_while(State::Ending);
  if (entry->has_jail()) co_return done;
  CO_TRY(check_command_not_forgotten(entry->record()));
  CO_TRY(co_await start_locked(entry, std::move(request), std::move(secrets)));
  co_return done;
}

Task<Result<std::shared_ptr<session::Process>>> Starter::start_locked(EntryPtr entry,
                                                                      RunRequest request,
                                                                      plan::Secrets secrets) {
  CO_TRY(entry->check_usable());
  entry->move_to(State::Starting);
  const std::int64_t began = now_ms();
  auto process = co_await launch(entry, std::move(request), std::move(secrets));
  if (process) {
    start_times_.add(now_ms() - began);
    co_return process;
  }
  if (entry->state() == State::Starting) entry->move_to(State::Stopped);
  // The jail may have come up and then failed to start the command.
  co_await entry->wait_while(State::Running);
  co_await entry->wait_while(State::Ending);
  unlink(facilities_.state.init_socket(entry->record().id).c_str());
  facilities_.kept.drop(entry->record().id);
  store::Timeline timeline(facilities_.store, entry->record().id);
  const events::Entry event = events::jail_failed({.why = printable(process.error().message)});
  ignore(co_await timeline.record(event));
  co_return process;
}

Task<Result<std::shared_ptr<session::Process>>> Starter::launch(EntryPtr entry, RunRequest request,
                                                                plan::Secrets secrets) {
  CO_ASSIGN(Sandbox sandbox, co_await under_present_grants(*entry));
  if (!request.setup) CO_TRY(sandbox.check_filled());
  fill_in_from(sandbox, request);
  CO_ASSIGN(std::vector<session::OpenPort> ports,
            open_ports(facilities_, sandbox.owner, request.publish));
  plan::Secrets for_servers;
  for (const auto& [name, value] : secrets) for_servers[name] = Secret(value.reveal());
  session::Session::Parts parts;
  BasePtr base;  // held until the jail is on record, so that its build is not deleted
  CO_ASSIGN(plan::Plan plan,
            co_await prepare(sandbox, request, std::move(secrets), base, parts.vault));
  CO_ASSIGN(parts.names, co_await names_for_a_new_jail(sandbox.id));
  if (!request.setup) {
    const Strings said = co_await session::checkpoint_before_run(facilities_, sandbox, plan.facts);
    plan.notices.insert(plan.notices.end(), said.begin(), said.end());
  }

  bound_files(facilities_.config, sandbox.owner, plan.spec);
  bool warm = false;
  CO_ASSIGN(parts.connection, co_await get_jail(sandbox, plan.spec, warm));
  const auto known = parts.known.in(parts.vault);
  if (is_for_the_team(request)) co_await record_who_asked(facilities_.trail, entry->record());
  Status stored = done;
  if (withdrawal_of(facilities_.config, entry->record())) {
    stored = fail(Fault::Denied, "its profile is no longer granted to {}", sandbox.owner);
  } else {
    stored = co_await record_start(*entry, plan, *parts.connection, known.get(), warm, request);
  }
  if (!stored) {
    co_await parts.connection->destroy();
    co_return stored.error();
  }
  const Strings of_the_host =
      sandbox.is_build() ? Strings() : notices_of_the_host(*parts.connection);
  plan.notices.insert(plan.notices.end(), of_the_host.begin(), of_the_host.end());

  parts.profile = std::move(sandbox.profile);
  if (const auto& stand_ins = plan.host_files.stand_ins)
    keep_pipes(facilities_.kept, sandbox.id, *stand_ins);
  const auto session = open_session(entry, std::move(parts), std::move(plan.host_files));
  session->take_keys(plan.masks.keys);
  if (const auto servers = entry->servers.lock()) servers->keep(for_servers, true);
  // A client that is attached sends them again by itself.
  if (const Status kept = keep_variables(*entry);
      !kept && !request.attach && !std::exchange(told_of_the_keyring_, true)) {
    plan.notices.push_back(
        fmt::format("{}; if the daemon restarts, secrets from the environment are missing until "
                    "`paddock resume`",
                    kept.error().message));
  }
  for (session::OpenPort& open : ports)
    session->add_watcher(session::relay_port(*session, std::move(open)));
  const auto process = session->commands().start(plan.command);
  if (request.attach) process->expect_owner();
  for (const std::string& notice : plan.notices) process->notify(notice);
  for (const std::string& what : plan.masks.edits)
    session->report(what, events::secrets_edited({what}));
  for (const std::string& what : plan.masks.masked)
    session->report(what, events::secrets_masked({what}));
  CO_TRY(co_await process->wait_until_started());
  co_return process;
}

// In a service, each start is under the caller's grants and the profile's text as they are now.
Task<Result<Sandbox>> Starter::under_present_grants(Entry& entry) {
  CO_ASSIGN(const JsonArray layers, granted_layers(facilities_.config, entry.record()));
  CO_TRY(check_max_running(facilities_.config, registry_, entry.record()));
  CO_TRY(co_await quotas_.check(entry.record().owner));
  CO_TRY(co_await adopt_layers(*entry.stored(), layers));
  Record record = entry.record();
  const auto combine = [&] { return Sandbox::from(std::move(record)); };
  co_return co_await facilities_.workers.run(combine);
}

// Reads the secrets, and works out what the jail will see.
Task<Result<plan::Plan>> Starter::prepare(const Sandbox& sandbox, const RunRequest& request,
                                          plan::Secrets secrets, BasePtr& base,
                                          egress::Vault& vault) {
  CO_ASSIGN(base, base_to_start_on(facilities_, sandbox.profile));
  CO_TRY(co_await facilities_.bases.layers.mount(sandbox.id));
  const auto work = [&]() -> Result<plan::Plan> {
    if (sandbox.is_build()) base = std::make_shared<Base>(Base::read(sandbox.build()->folder));
    if (sandbox.is_replay()) {
      vault = plan::reopen_vault(facilities_.loop, facilities_.workers, sandbox, sandbox.jail);
    } else {
      ASSIGN(vault, plan::open_vault(facilities_.loop, facilities_.workers, sandbox,
                                     sandbox.jail.revoked, std::move(secrets)));
    }
    ASSIGN(plan::Plan plan, plan::plan_jail(facilities_.state, facilities_.authority, sandbox,
                                            vault, request, base.get()));
    if (request.preview) return plan;
    // Nobody reads what a jail says that only fills a copy.
    if (request.setup) plan.notices_once.clear();
    for (std::string& notice : plan::not_yet_said(facilities_.state, sandbox, plan.notices_once))
      plan.notices.push_back(std::move(notice));
    return plan;
  };
  // A secret's command may hang, and must not take a worker from the others.
  std::optional<Workers> apart;
  for (const auto& [name, rules] : sandbox.profile.credentials) {
    if (!apart && egress::runs_a_command(rules)) apart.emplace(facilities_.loop, 1);
  }
  Workers& workers = apart ? *apart : facilities_.workers;
  co_return co_await workers.run(work);
}

Task<Result<Strings>> Starter::names_for_a_new_jail(std::string id) {
  CO_ASSIGN(Strings names, co_await facilities_.store.call(store::load_names, id));
  // No process is left that knows the old addresses, so a table that is filling up can go.
  if (names.size() > egress::max_names / 2) {
    names.clear();
    CO_TRY(co_await facilities_.store.call(store::forget_names, id));
  }
  co_return names;
}

Task<Result<std::unique_ptr<jail::Connection>>> Starter::get_jail(const Sandbox& sandbox,
                                                                  const jail::Spec& spec,
                                                                  bool& warm) {
  auto spare = co_await pool_.jail_for(sandbox.id, spec);
  warm = spare != nullptr;
  if (warm) co_return spare;
  auto made = co_await facilities_.launcher.launch(spec, facilities_.state.init_socket(sandbox.id));
  if (!made) co_return made.error().within("cannot start the jail");
  co_return made;
}

// Each daemon says them once.
Strings Starter::notices_of_the_host(const jail::Connection& jail) {
  Strings notices;
  if (std::exchange(told_of_the_host_, true)) return notices;
  if (jail.landlock_abi == 0)
    notices.emplace_back("this kernel has no Landlock, so the mounts alone guard your files");
  if (!jail.group.unenforced.empty()) {
    notices.push_back(fmt::format("the defaults of {} are not enforced: {}",
                                  join(jail.group.unenforced, " and "), jail.group.why));
  }
  return notices;
}

std::shared_ptr<session::Session> Starter::open_session(const EntryPtr& entry,
                                                        session::Session::Parts parts,
                                                        plan::HostFiles files) {
  auto session = std::make_shared<session::Session>(facilities_, entry->stored(), std::move(parts));
  for (const EntryPtr& other : files.guard ? registry_.all_in_use() : std::vector<EntryPtr>()) {
    if (other->state() == State::Running) session->witness().meet(other->session->witness());
  }
  session->add_watcher(session::watch_limits(*session));
  session::serve_ssh(*session);
  entry->servers.reset();
  if (!session->sandbox().profile.mcp.servers.empty()) {
    const auto servers = std::make_shared<McpServers>(
        *session, McpServers::Means{registry_, factory_, *this, supervisor_});
    entry->servers = servers;
    session->serve_mcp(servers);
    session->add_watcher(McpServers::see_out(servers));
  }
  if (files.guard) session->add_watcher(session::watch_files(*session, std::move(files)));
  supervisor_.supervise(entry, session);
  quotas_.watch(session->sandbox().owner);
  return session;
}

}  // namespace paddock::supervisor
