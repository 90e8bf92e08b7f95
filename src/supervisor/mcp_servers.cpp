#include "supervisor/mcp_servers.h"

#include "base/files.h"
#include "contract/events/tools.h"
#include "mcp/messages.h"
#include "mcp/stage.h"
#include "policy/mcp_servers.h"
#include "profiles/loader.h"
#include "supervisor/grants.h"

namespace paddock::supervisor {
namespace {

constexpr size_t max_name_stem = 34;
constexpr Duration time_to_leave = 1s;

class JailedStdio final : public mcp::Stdio {
 public:
  JailedStdio(std::string name, std::shared_ptr<session::Process> process,
              std::unique_ptr<http::Body> view)
      : name_(std::move(name)), process_(std::move(process)), view_(std::move(view)) {}

  Task<std::string> read() override {
    std::string output;
    while (output.empty()) {
      const auto piece = co_await view_->read();
      if (!piece || piece->empty()) break;
      frames_ += *piece;
      while (const auto frame = http::take_frame(frames_)) {
        if (frame->kind == http::FrameKind::Stdout) output += frame->data;
      }
    }
    co_return output;
  }
  Task<Status> write(std::string bytes) override {
    CO_TRY(co_await process_->write_input(std::move(bytes), std::nullopt));
    co_return done;
  }
  std::string name() const override { return name_; }

 private:
  std::string name_;
  std::shared_ptr<session::Process> process_;
  std::unique_ptr<http::Body> view_;  // as the owner, so the jail ends when this goes
  std::string frames_;
};

// An agent that could rewrite the server would have all that the server may do.
Status check_program(const Strings& command, const Sandbox& agent, const Strings& trees) {
  for (const std::string& word : command) {
    const std::string path = profiles::resolve_path(word, agent.settings.home, agent.project);
    const auto real = real_path(path);
    if (real && !is_folder(*real) && (is_within_any(path, trees) || is_within_any(*real, trees)) &&
        contains(word, "/")) {
      return fail(Fault::Denied, "its command names {}, which the agent can change; move it", word);
    }
  }
  return done;
}

Result<Sandbox> describe_companion(const Sandbox& agent, const std::string& name) {
  store::Companion role{agent.id, name};
  if (!agent.in_service()) {
    role.agent_trees = plan::writable_trees(agent);
    TRY(check_program(agent.profile.mcp.servers.at(name).command, agent, role.agent_trees));
  }
  Settings settings = agent.settings;
  settings.copy = true;  // and nothing is ever copied
  settings.remove_on_exit = false;
  settings.terms = {.bounds = agent.settings.terms.bounds};
  const std::string& stem = agent.name.size() <= max_name_stem ? agent.name : agent.id;
  return draft_sandbox(agent.owner,
                       {fmt::format("{}.mcp.{}", stem, name), agent.project,
                        profiles::layers_to_json(policy::server_layers(agent.profile, name)),
                        std::move(settings), std::move(role)});
}

}  // namespace

McpServers::McpServers(session::Session& agent, Means means)
    : agent_(&agent), facilities_(agent.facilities()), sandbox_(agent.sandbox()), means_(means) {
  for (const auto& entry : sandbox_.profile.mcp.servers) {
    bridges_.try_emplace(entry.first, facilities_.loop,
                         [this, name = entry.first] { return start(name); });
  }
}

Task<http::Response> McpServers::handle(http::Request request) {
  const auto bridge = bridges_.find(mcp::local_server_of(request));
  if (bridge != bridges_.end()) co_return co_await bridge->second.handle(std::move(request));
  co_return mcp::error_reply(404, "", mcp::invalid_request, "the profile has no such MCP server");
}

void McpServers::keep(const plan::Secrets& secrets, bool replace) {
  for (const policy::Profile& profile : policy::server_profiles(sandbox_.profile)) {
    for (const auto& [name, credential] : profile.credentials) {
      for (const std::string& variable : credential.variables()) {
        const auto found = secrets.find(variable);
        if (found != secrets.end() && (replace || !secrets_.contains(variable)))
          secrets_[variable] = Secret(found->second.reveal());
      }
    }
  }
}

// Why a start failed is for the user: it may name the server's files and credentials.
Task<Result<std::shared_ptr<mcp::Stdio>>> McpServers::start(std::string name) {
  if (agent_ == nullptr) co_return fail("the jail has ended");
  ++starting_;
  auto stdio = co_await launch(name);
  --starting_;
  started_.notify();
  if (stdio) co_return stdio;
  const std::string why = printable(stdio.error().message);
  if (agent_ != nullptr) {
    agent_->report(fmt::format("the MCP server {} cannot start: {}", name, why),
                   events::mcp_failed({.server = name, .why = why}));
  }
  co_return fail("the server {} cannot start; `paddock log {}` says why", name, sandbox_.name);
}

Task<Result<EntryPtr>> McpServers::companion(std::string name) {
  const auto describe = [&] { return describe_companion(sandbox_, name); };
  CO_ASSIGN(const Sandbox wanted, co_await facilities_.workers.run(describe));
  auto found = co_await means_.registry.find(wanted.owner, wanted.name);
  if (!found && found.error().kind == Fault::NotFound)
    co_return co_await means_.factory.create(wanted);
  if (!found) co_return found;
  const store::Companion* role = (*found)->record().companion();
  if (role == nullptr || role->agent != sandbox_.id)
    co_return fail(Fault::Conflict, "another sandbox is called {}; remove it", wanted.name);
  // A service's profile may have changed. On a personal daemon only `paddock allow` changes one.
  if (sandbox_.in_service()) CO_TRY(co_await adopt_layers(*(*found)->stored(), wanted.layers));
  // A trigger may have moved the agent to another profile, whose grant then counts.
  if ((*found)->record().settings.profile_name != wanted.settings.profile_name) {
    const store::Change quietly;
    const auto edit = [&](Record& record) {
      record.settings.profile_name = wanted.settings.profile_name;
    };
    CO_TRY(co_await (*found)->stored()->change(quietly, edit));
  }
  co_return found;
}

Task<Result<std::shared_ptr<mcp::Stdio>>> McpServers::launch(std::string name) {
  CO_ASSIGN(const EntryPtr entry, co_await companion(name));
  const Record record = entry->record();
  companions_[name] = entry;
  CO_TRY(co_await means_.supervisor.stop(entry, 0ms));  // its last jail may be on its way out
  RunRequest request;
  for (const std::string& word : sandbox_.profile.mcp.servers.at(name).command) {
    request.arguments.push_back(word.starts_with("~/") ? sandbox_.settings.home + word.substr(1)
                                                       : word);
  }
  if (!sandbox_.jail.caller_path.empty()) request.environment["PATH"] = sandbox_.jail.caller_path;
  request.attach = true;
  plan::Secrets secrets;
  for (const auto& [variable, value] : secrets_) secrets[variable] = Secret(value.reveal());
  CO_ASSIGN(const auto process,
            co_await means_.starter.start_any(entry, request, std::move(secrets)));
  CO_ASSIGN(auto view, process->view(std::make_shared<Cancellation>(), true, {}));
  const store::Timeline timeline(facilities_.store, sandbox_.id);
  const events::Entry event = events::mcp_started({.server = name, .sandbox = record.name});
  co_await store::record_quietly(timeline, event);
  co_return std::make_shared<JailedStdio>(record.name, process, std::move(view));
}

Task<> McpServers::see_out(std::shared_ptr<McpServers> self) {
  for (bool runs = true; runs;) runs = co_await self->agent_->pause_for(forever);
  self->agent_ = nullptr;
  while (self->starting_ > 0) co_await self->started_.wait();
  for (const auto& [name, entry] : self->companions_) {
    const Status stopped = co_await self->means_.supervisor.stop(entry, time_to_leave);
    if (!stopped) log_line(stopped.error().within(entry->record().name).message);
  }
}

}  // namespace paddock::supervisor
