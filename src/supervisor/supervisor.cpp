#include "supervisor/supervisor.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/log.h"
#include "egress/dns.h"
#include "policy/loader.h"
#include "supervisor/plan.h"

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

JailFacts facts_for(const Plan& plan, const egress::Vault& vault,
                    const store::SandboxRecord& record, bool attached) {
  JailFacts facts{plan.command.arguments,
                  plan.command.folder,
                  plan.command.environment,
                  {},
                  record.turns,
                  attached};
  for (const auto& [name, credential] : vault) {
    if (credential.in_use) facts.credentials.push_back(name);
  }
  return facts;
}

}  // namespace

Result<Cleanup> Supervisor::claim(const Record& record) {
  if (!busy_.insert(record.id).second) {
    return fail(Fault::Conflict, "{} is being started, changed or removed; try again", record.name);
  }
  return Cleanup([this, id = record.id] { busy_.erase(id); });
}

Result<std::shared_ptr<Session>> Supervisor::session_of(const Record& record) const {
  if (const auto found = running_.find(record.id); found != running_.end()) return found->second;
  return fail(Fault::Conflict, "{0} is not running; start it with `paddock resume {0}`",
              record.name);
}

std::string Supervisor::init_socket(const Record& record) const {
  return services_.state.sandbox(record.id) + "/init.sock";
}

Task<Result<Supervisor::Record>> Supervisor::create(std::string owner, CreateRequest request) {
  const auto make = [&] { return new_record(owner, request); };
  CO_ASSIGN(Record record, co_await services_.workers.run(make));
  CO_TRY(co_await services_.store.call(store::create_sandbox, record));
  co_return record;
}

Task<Result<std::shared_ptr<Process>>> Supervisor::start(Record record, RunRequest request,
                                                         Secrets secrets) {
  if (running_.contains(record.id)) {
    co_return fail(Fault::Conflict, "{0} is running; join it with `paddock attach {0}`",
                   record.name);
  }
  CO_ASSIGN(const Cleanup claimed, claim(record));
  auto process = co_await launch(record, std::move(request), std::move(secrets));
  if (process) co_return process;
  // The jail may have come up and then failed to start the command.
  if (const auto session = session_of(record)) co_await (*session)->wait_until_announced();
  unlink(init_socket(record).c_str());
  store::Timeline timeline(services_.store, record.id);
  const Json event = JsonObject{{"why", printable(process.error().message)}};
  ignore(co_await timeline.record("jail.failed", event));
  co_return process;
}

Task<Result<std::shared_ptr<Process>>> Supervisor::launch(Record record, RunRequest request,
                                                          Secrets secrets) {
  if (request.arguments.empty()) {
    const JailFacts last = JailFacts::decode(record.jail);
    request.arguments = last.arguments;
    request.folder = last.folder;
  }
  if (!is_within(request.folder, record.project) || !is_folder(request.folder)) {
    request.folder = record.project;
  }
  Session::Parts parts;
  const auto prepare = [&]() -> Result<Plan> {
    ASSIGN(parts.sandbox, Sandbox::from(record));
    parts.vault = empty_vault(parts.sandbox);
    TRY(fill_vault(parts.vault, parts.sandbox, secrets));
    return plan_jail(services_, parts.sandbox, parts.vault, request);
  };
  CO_ASSIGN(Plan plan, co_await services_.workers.run(prepare));
  CO_ASSIGN(parts.names, co_await services_.store.call(store::load_names, record.id));
  // No process is left that knows the old addresses, so a table that is filling up can go.
  if (parts.names.size() > egress::max_names / 2) {
    parts.names.clear();
    CO_TRY(co_await services_.store.call(store::forget_names, record.id));
  }

  auto connection = co_await services_.launcher.launch(plan.spec, init_socket(record));
  if (!connection) co_return connection.error().within("cannot start the jail");
  parts.connection = std::move(*connection);
  const int landlock = parts.connection->landlock_abi;
  if (landlock == 0) {
    plan.notices.emplace_back("this kernel has no Landlock, so the mounts alone guard your files");
  }
  parts.facts = facts_for(plan, parts.vault, record, request.attach);
  const Json facts = parts.facts.encode();
  const Json event = JsonObject{{"command", command_for_event(plan.command.arguments)},
                                {"credentials", to_json(parts.facts.credentials)},
                                {"landlock", landlock}};
  const Status stored = co_await services_.store.call(store::mark_started, record.id, facts, event);
  if (!stored) {
    co_await parts.connection->destroy();
    co_return stored.error();
  }

  parts.sandbox.record.started_at = now_ms();
  const auto process = open_session(std::move(parts))->start(plan.command);
  if (request.attach) process->expect_viewer();
  for (const std::string& notice : plan.notices) process->publish(http::FrameKind::Notice, notice);
  CO_TRY(co_await process->wait_until_started());
  co_return process;
}

Task<Result<std::shared_ptr<Process>>> Supervisor::exec(Record record, RunRequest request) {
  CO_ASSIGN(const auto session, session_of(record));
  if (!is_within(request.folder, record.project)) request.folder = record.project;
  CO_ASSIGN(const jail::Command command, make_command(request, session->facts().environment));
  CO_TRY(check_no_secret(session->vault(), command));
  store::Timeline timeline(services_.store, record.id);
  const Json event = JsonObject{{"command", command_for_event(command.arguments)}};
  CO_TRY(co_await timeline.record("jail.exec", event));
  const auto process = session->start(command);
  if (request.attach) process->expect_viewer();
  CO_TRY(co_await process->wait_until_started());
  co_return process;
}

std::shared_ptr<Session> Supervisor::open_session(Session::Parts parts) {
  auto session = std::make_shared<Session>(services_, std::move(parts));
  running_[session->sandbox().record.id] = session;
  services_.loop.spawn(see_through(session));
  return session;
}

Task<> Supervisor::see_through(std::shared_ptr<Session> session) {
  const Record record = session->sandbox().record;
  const Session::Ending ending = co_await session->run();
  const std::int64_t code = ending.exit_code;
  const Json event = JsonObject{{"exit_code", code}, {"reason", ending.reason}};
  Status stored = co_await services_.store.call(store::mark_stopped, record.id, code, event);
  const auto latest = co_await services_.store.call(store::find_sandbox, record.owner, record.name);
  co_await session->release();
  unlink(init_socket(record).c_str());
  if (stored && session->sandbox().settings.remove_on_exit) stored = co_await erase(record);
  if (!stored) log_line(stored.error().within(record.name).message);

  running_.erase(record.id);
  session->announce(ending, latest ? latest->turns : record.turns);
  if (const auto main = session->process(jail::main_command); main && main->is_expected()) {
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
      return found->second->process(id);
    }
  }
  return nullptr;
}

Task<> Supervisor::stop(Record record, Duration grace) {
  // A start that is under way is waited for, so that "stopped" is true when this returns.
  while (busy_.contains(record.id) && !running_.contains(record.id)) co_await sleep_for(10ms);
  const auto session = session_of(record);
  if (!session) co_return;
  (*session)->stop("stopped", grace);
  co_await (*session)->wait_until_announced();
}

Task<Status> Supervisor::remove(Record record, bool force) {
  if (force) co_await stop(record, 0ms);
  if (running_.contains(record.id)) {
    co_return fail(Fault::Conflict, "{0} is running; stop it first, or use `paddock rm -f {0}`",
                   record.name);
  }
  CO_ASSIGN(const Cleanup claimed, claim(record));
  co_return co_await erase(record);
}

// The files go first: if this is interrupted, the sandbox is still listed and can be removed again.
Task<Status> Supervisor::erase(Record record) {
  const auto remove_files = [&] { return remove_tree(services_.state.sandbox(record.id)); };
  CO_TRY(co_await services_.workers.run(remove_files));
  co_return co_await services_.store.call(store::delete_sandbox, record.id);
}

Task<Result<Strings>> Supervisor::allow(Record record, Strings rules) {
  while (busy_.contains(record.id)) co_await sleep_for(10ms);
  CO_ASSIGN(const Cleanup claimed, claim(record));
  CO_ASSIGN(record, co_await services_.store.call(store::find_sandbox, record.owner, record.name));
  CO_ASSIGN(const policy::Layer layer, policy::allow_layer(rules));
  if (JsonArray* layers = record.profile.if_array()) {
    layers->push_back(policy::layers_to_json({layer}).front());
  }
  CO_ASSIGN(const Sandbox changed, Sandbox::from(record));
  const Json event = JsonObject{{"allow", to_json(rules)}};
  CO_TRY(co_await services_.store.call(store::change_profile, record.id, record.profile, event));
  Strings notices;
  if (const auto session = session_of(record)) {
    if (names_other_ports(changed.profile) && !names_other_ports((*session)->sandbox().profile)) {
      notices.emplace_back("until the next start, that port is reached only through $HTTPS_PROXY");
    }
    (*session)->set_profile(changed.profile);
  }
  co_return notices;
}

Status Supervisor::resend_secrets(const Record& record, const Secrets& secrets) {
  ASSIGN(const auto session, session_of(record));
  refill_vault(session->vault(), session->sandbox(), secrets);
  return done;
}

Task<Status> Supervisor::adopt(Record record) {
  Session::Parts parts;
  CO_ASSIGN(parts.sandbox, Sandbox::from(record));
  CO_ASSIGN(parts.names, co_await services_.store.call(store::load_names, record.id));
  auto connection = co_await jail::Connection::adopt(init_socket(record));
  if (!connection && connection.error().kind != Fault::Failed) co_return connection.error();
  if (!connection || (*connection)->commands.empty()) {
    const std::int64_t code = 128 + SIGKILL;
    const Json event = JsonObject{{"exit_code", code}, {"reason", "lost"}};
    CO_TRY(co_await services_.store.call(store::mark_stopped, record.id, code, event));
    if (parts.sandbox.settings.remove_on_exit) co_return co_await erase(record);
    co_return done;
  }
  parts.connection = std::move(*connection);
  parts.facts = JailFacts::decode(record.jail);
  parts.vault = empty_vault(parts.sandbox);
  for (auto& [name, credential] : parts.vault) {
    credential.in_use = contains(parts.facts.credentials, name);
  }
  refill_vault(parts.vault, parts.sandbox, {});
  store::Timeline timeline(services_.store, record.id);
  const Json event = JsonObject();
  ignore(co_await timeline.record("jail.adopted", event));
  open_session(std::move(parts));
  co_return done;
}

Task<Status> Supervisor::adopt_all() {
  CO_TRY(make_private_folders(services_.state.sandboxes()));
  CO_ASSIGN(const auto records, co_await services_.store.call(store::list_running_sandboxes));
  for (const Record& record : records) {
    const Status adopted = co_await adopt(record);
    if (!adopted) co_return adopted.error().within("cannot take over " + record.name);
  }
  co_return done;
}

}  // namespace paddock::supervisor
