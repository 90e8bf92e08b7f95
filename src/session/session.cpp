#include "session/session.h"

#include "approvals/gate.h"
#include "config/daemon_config.h"
#include "contract/events/jail.h"
#include "contract/events/model.h"
#include "pipeline/pipeline.h"
#include "plan/plan.h"
#include "session/found_keys.h"
#include "session/run_checkpoints.h"

namespace paddock::session {
namespace {

std::unique_ptr<OutputRecorder> recorder_for(const Facilities& facilities, const Sandbox& sandbox) {
  const std::int64_t limit = facilities.config.audit.max_output;
  if (limit <= 0 || sandbox.jail.setup) return nullptr;
  return std::make_unique<OutputRecorder>(facilities.store, facilities.readers, sandbox.id, limit);
}

std::vector<contract::Refused> refusals_in(const pipeline::Pipeline& pipeline,
                                           const approvals::Gate& gate) {
  std::vector<contract::Refused> refused;
  for (const auto& [what, tally] : pipeline.judge.tallies())
    refused.push_back({what, tally.why, tally.fix, tally.count});
  for (const auto& [why, tally] : pipeline.models.tallies())
    refused.push_back({"a model request", why, tally.denial.fix, tally.count});
  for (const auto& [tool, tally] : gate.tallies())
    refused.push_back({"a call of " + tool, tally.why, "", tally.count});
  return refused;
}

Task<> run_watcher(Task<> watcher, Cleanup postponement) {
  const Cleanup until_it_ends = std::move(postponement);
  co_await std::move(watcher);
}

Task<> run_before(Task<> task, std::function<void()> then) {
  co_await std::move(task);
  then();
}

Status check_init_can_run(const jail::Connection& jail, const jail::Command& command) {
  if (jail.version >= 2 || (command.timeout_ms == 0 && command.input.empty())) return done;
  return fail(Fault::Conflict,
              "an earlier release started this jail, which cannot give a command a timeout or its "
              "stdin; start the sandbox again, in a service after restarting the launcher");
}

Task<> nothing_to_wait_for() {
  co_return;
}

Task<Result<Fd>> socket_inside(std::shared_ptr<Session> session, int family) {
  const JsonObject question{{"family", family}};
  jail::Message answer = co_await session->init().ask("socket", question);
  if (answer.descriptors.empty()) co_return fail("the jail gave no socket");
  co_return std::move(answer.descriptors[0]);
}

}  // namespace

Session::Session(const Facilities& facilities, std::shared_ptr<StoredSandbox> stored, Parts parts)
    : catch_up_on_files(nothing_to_wait_for),
      facilities_(facilities),
      stored_(std::move(stored)),
      sandbox_(stored_->begin_jail(std::move(parts.profile))),
      init_(facilities.loop, std::move(parts.connection)),
      freezer_(init_),
      recorder_(recorder_for(facilities, *sandbox_)),
      commands_(facilities.loop, init_, recorder_.get(), terms_of_commands()),
      journal_(facilities.store, sandbox_->id, commands_, facilities.config.audit.max_output > 0),
      gate_(std::make_shared<approvals::Gate>(facilities, *sandbox_,
                                              [this] { on_too_many_refusals(); })),
      oversight_(facilities.approvals, *stored_, *gate_, freezer_, commands_),
      witness_(*this),
      checkpoints_(std::make_shared<TurnCheckpoints>(*this)),
      pipeline_(std::make_shared<pipeline::Pipeline>(facilities, sandbox_, gate_, checkpoints_,
                                                     std::move(parts.vault), std::move(parts.known),
                                                     std::move(parts.names))) {
  facilities.store.redact(sandbox_->id,
                          std::shared_ptr<store::RedactionSource>(pipeline_, &pipeline_->redactor));
  pipeline_->redactor.on_first_replacement([this] { report_redaction(); });
  pipeline_->context.show_delay = [this](std::string why) { oversight_.set_delay(std::move(why)); };
  pipeline_->internal.skills = sandbox_->jail.skills;
  pipeline_->own_servers.take_sockets_from(
      [this](int family) { return socket_inside(shared_from_this(), family); });
  pipeline_->gateway.start(std::move(init_.jail().dns), std::move(init_.jail().listeners),
                           pipeline_);
}

// The pipeline may last a little longer.
Session::~Session() {
  if (pipeline_) pipeline_->own_servers.take_sockets_from(nullptr);
}

Commands::Terms Session::terms_of_commands() {
  const std::int64_t limit = sandbox_->profile.limits.output.value_or(INT64_MAX);
  return {
      .output_limit = limit,
      .main_has_owner = sandbox_->jail.attached,
      .flooded = [this,
                  limit] { hit_limit("output", format_size(limit), "the jail was ended", true); },
      .abandoned = [this] { stop("abandoned", 2s); },
      .ended = std::bind_front(&Session::record_end, this)};
}

Task<> Session::open_journal() {
  std::set<std::int64_t> adopted;
  for (const jail::Message& message : init_.jail().commands)
    adopted.insert(number_of(message.body, "id"));
  const JailFacts& facts = sandbox_->jail;
  std::optional<store::CommandRecord> main;
  if (adopted.empty() && !facts.arguments.empty() && !facts.woken && !sandbox_->is_companion()) {
    main = {.process = jail::main_command,
            .arguments = command_for_event(facts.arguments, secrets().get()),
            .attached = facts.attached,
            .started_at = sandbox_->started_at.value_or(0)};
  }
  return journal_.open(std::move(adopted), std::move(main));
}

void Session::record_end(std::shared_ptr<Process> process, const Ending& ending,
                         std::function<void()> then) {
  const std::int64_t id = process->id();
  add_watcher(store::record_quietly({facilities_.store, sandbox_->id},
                                    events::command_ended({id, ending.exit_code, ending.reason})));
  add_watcher(run_before(journal_.end(id, std::move(process), ending, pipeline_->redactor),
                         std::move(then)));
}

Task<Ending> Session::run() {
  add_watcher(open_journal());
  add_watcher(pipeline_->redactor.read_credentials());
  if (recorder_) add_watcher(recorder_->run(pipeline_->redactor));
  if (witness_.is_watching()) add_watcher(witness_.watch());
  Ending ending = co_await commands_.run();
  const std::int64_t ended_at = now_ms();
  ending_.cancel();
  init_.close();
  changed_.notify();
  oversight_.let_go();
  // What waits for an approval in a stopped sandbox does not wait for a visit to its files.
  if (sandbox_->running) gate_->close();
  pipeline_->gateway.close();
  pipeline_->own_servers.take_sockets_from(nullptr);
  commands_.close();
  if (ending.reason == "time") {
    hit_limit("time", format_duration(sandbox_->profile.limits.time.value_or(0ms)),
              "the jail was ended", false);
  }
  // Output that was cut off is no success, though the command finished before it could be ended.
  if (limits_hit_.contains("output")) ending = {exit_killed, "output"};
  add_watcher(journal_.end(jail::main_command, commands_.find(jail::main_command), ending,
                           pipeline_->redactor));
  co_await pipeline_->gateway.wait_until_quiet(200ms);
  pipeline_->redactor.on_first_replacement(nullptr);
  pipeline_->context.show_delay = nullptr;
  checkpoints_->close();
  while (watchers_ > 0) co_await changed_.wait();
  witness_.end(ended_at + 1, ending.reason == "exited");
  co_return ending;
}

Task<Result<std::shared_ptr<Process>>> Session::exec(RunRequest request) {
  const std::shared_ptr<Session> self = shared_from_this();
  if (ending_.cancelled()) co_return fail(Fault::Conflict, "the jail has ended");
  CO_TRY(oversight_.check_not_frozen());
  CO_ASSIGN(jail::Command command,
            plan::make_command(facilities_.state, *sandbox_, request, sandbox_->jail.environment));
  CO_TRY(plan::check_no_secret(*vault(), command));
  CO_TRY(check_init_can_run(init_.jail(), command));
  const Cleanup postponement = postpone_end();
  const Strings shown = command_for_event(command.arguments, secrets().get());
  Journal::Open entry{{.arguments = shown,
                       .cwd = printable(command.folder),
                       .tag = request.tag,
                       .by = request.by,
                       .terminal = request.terminal.has_value(),
                       .attached = request.attach,
                       .started_at = now_ms()},
                      request.variables};
  CO_ASSIGN(command.id, co_await journal_.begin(std::move(entry)));
  store::Timeline timeline(facilities_.store, sandbox_->id);
  const events::Entry event =
      events::jail_exec({.command = shown, .process = command.id, .by = request.by});
  Status started = co_await timeline.record(event);
  std::shared_ptr<Process> process;
  if (started) {
    process = commands_.start(command, request.recorded);
    if (!request.attach) process->keep_tails();
    if (request.attach || request.followed) process->expect_owner();
    started = co_await process->wait_until_started();
  }
  if (!started) {
    const Ending failure{exit_own_failure, "failed"};
    co_await journal_.end(command.id, nullptr, failure, pipeline_->redactor);
    co_return started.error();
  }
  if (request.input) process->close_stream(0);
  co_return process;
}

void Session::add_watcher(Task<> watcher) {
  facilities_.loop.spawn(run_watcher(std::move(watcher), postpone_end()));
}

Cleanup Session::postpone_end() {
  ++watchers_;
  return Cleanup([this] {
    if (--watchers_ == 0 && ending_.cancelled()) changed_.notify();
  });
}

Task<bool> Session::pause_for(Duration duration) {
  if (!ending_.cancelled()) co_await changed_.wait(duration);
  co_return !ending_.cancelled();
}

void Session::report(std::string notice, events::Entry event) {
  commands_.notify(notice);
  add_watcher(store::record_quietly({facilities_.store, sandbox_->id}, std::move(event)));
}

void Session::report_redaction() {
  report(
      "a request to the model held one of your secrets, and Paddock put its placeholder there; "
      "the agent has been able to read the secret itself",
      events::llm_redacted());
}

void Session::hit_limit(const std::string& limit, const std::string& value, const std::string& what,
                        bool fatal) {
  if (!limits_hit_.insert(fatal && limit == "pids" ? "pids for good" : limit).second) return;
  report(fmt::format("limits.{} ({}) was reached: {}", limit, value, what),
         events::limit_hit({.limit = limit, .value = Json(value)}));
  if (fatal) stop(limit, limit == "idle" ? 5s : 0s);
}

Task<> Session::release() {
  return init_.jail().destroy();
}

void Session::announce(const Ending& ending, contract::Exit summary) {
  summary.exit_code = ending.exit_code;
  summary.reason = ending.reason;
  summary.duration_ms = now_ms() - sandbox_->started_at.value_or(0);
  summary.refused = refusals_in(*pipeline_, *gate_);
  summary.runnables = runnables;
  if (const auto main = commands_.find(jail::main_command)) main->finish(summary);
  // The secrets go with the last connection.
  pipeline_.reset();
  announced_ = true;
  changed_.notify();
}

Task<> Session::wait_until_announced() {
  while (!announced_) co_await changed_.wait();
}

void Session::stop(const std::string& reason, Duration grace) {
  // A frozen jail gets no time to run again.
  if (oversight_.is_frozen()) grace = 0ms;
  init_.send({{"type", grace > 0ms ? "terminate" : "kill"}, {"reason", reason}});
  if (grace == 0ms) oversight_.let_go();
  facilities_.loop.spawn(kill_later(shared_from_this(), grace));
}

Task<> Session::kill_later(std::shared_ptr<Session> self, Duration grace) {
  if (!self->ending_.cancelled()) co_await self->changed_.wait(grace);
  self->init_.send({{"type", "kill"}});
  self->oversight_.let_go();
}

void Session::on_too_many_refusals() {
  const policy::Oversight& rules = sandbox_->profile.oversight;
  const std::string limit = rules.max_refusals.value_or(policy::Rate()).text();
  // Nothing more gets out while the jail is being stopped or frozen.
  gate_->set_frozen(true);
  if (rules.on_refusals == "freeze") {
    add_watcher(freeze_quietly(fmt::format("refusals.limit ({}) was reached", limit)));
    return;
  }
  report(fmt::format("refusals.limit ({}) was reached: the jail was ended", limit),
         events::limit_hit({.limit = "refusals", .value = Json(limit)}));
  stop("refusals", 0ms);
}

Task<> Session::freeze_quietly(std::string why) {
  const Status frozen = co_await oversight_.freeze(std::move(why));
  if (!frozen) log_line(frozen.error().within(sandbox_->name).message);
}

void Session::serve_mcp(std::shared_ptr<http::Handler> servers) {
  pipeline_->local_servers.target = std::move(servers);
}

std::shared_ptr<egress::Vault> Session::vault() const {
  return {pipeline_, &pipeline_->vault};
}

std::shared_ptr<const egress::SecretSet> Session::secrets() const {
  return pipeline_->redactor.secrets();
}

void Session::take_keys(const std::vector<secrets::FoundKey>& keys) {
  take_found_keys(keys, *stored_, pipeline_->vault);
}

egress::Judge& Session::judge() {
  return pipeline_->judge;
}

policy::Gate& Session::gate() {
  return *gate_;
}

}  // namespace paddock::session
