#include "supervisor/session.h"

#include <algorithm>
#include <csignal>

#include "policy/daemon_config.h"
#include "supervisor/gate.h"
#include "supervisor/output_recorder.h"
#include "supervisor/pipeline.h"
#include "supervisor/run_checkpoints.h"

namespace paddock::supervisor {
namespace {

constexpr int exit_time_limit = 124;
constexpr int exit_own_failure = 125;
constexpr int exit_killed = 128 + SIGKILL;

}  // namespace

Session::Session(const Services& services, Parts parts)
    : services_(services),
      sandbox_(std::move(parts.sandbox)),
      facts_(std::move(parts.facts)),
      connection_(std::move(parts.connection)),
      gate_(std::make_shared<Gate>(services, sandbox_, [this] { on_too_many_refusals(); })),
      checkpoints_(std::make_shared<TurnCheckpoints>(*this)),
      pipeline_(std::make_shared<Pipeline>(
          services, gate_, checkpoints_,
          llmproxy::Payer{sandbox_.record.id, sandbox_.in_service() ? "" : sandbox_.record.name,
                          sandbox_.record.owner, sandbox_.is_replay()},
          llmproxy::Recording{sandbox_.settings.replays, sandbox_.settings.replay.after,
                              sandbox_.settings.replay.last},
          sandbox_.profile, std::move(parts.vault), std::move(parts.names))) {
  pipeline_->internal.skills = facts_.skills;
  pipeline_->gateway.start(std::move(connection_->dns), std::move(connection_->listeners),
                           pipeline_);
  if (const std::int64_t limit = services.config.audit.max_output; limit > 0 && !facts_.setup)
    recorder_ = std::make_unique<OutputRecorder>(services, sandbox_.record.id, limit);
  for (const jail::Message& message : connection_->commands) {
    if (message.type() != "started") continue;
    const auto adopted = add_process(number_of(message.body, "id"));
    if (recorder_) recorder_->add(adopted, true);
    if (facts_.attached || adopted->id() != jail::main_command) adopted->expect_owner();
  }
  oversee();
}

Session::~Session() = default;

std::shared_ptr<Process> Session::add_process(std::int64_t id) {
  last_id_ = std::max(last_id_, id);
  const std::int64_t limit = sandbox_.profile.limits.output.value_or(INT64_MAX);
  Process::Hooks hooks;
  hooks.tell = [this](JsonObject message) { connection_->send(std::move(message)); };
  hooks.flooded = [this, limit] {
    hit_limit("output", format_size(limit), "the jail was ended", true);
  };
  hooks.orphaned = [this, id] {
    if (id == jail::main_command) {
      stop("abandoned", 2s);
    } else {
      connection_->send({{"type", "signal"}, {"id", id}, {"signal", SIGKILL}, {"group", true}});
    }
  };
  if (recorder_) hooks.wrote = [this, id] { recorder_->on_output(id); };
  const auto added = std::make_shared<Process>(services_.loop, id, limit, std::move(hooks));

  added->set_attention(attention_);
  return processes_[id] = added;
}

std::shared_ptr<Process> Session::start(jail::Command command, bool recorded) {
  command.id = last_id_ + 1;
  auto added = add_process(command.id);
  if (recorder_ && recorded) recorder_->add(added, false);
  if (ending_.cancelled()) added->on_failed(fail(Fault::Conflict, "the jail has ended"));
  connection_->send({{"type", "run"}, {"command", jail::encode(command)}});
  return added;
}

std::shared_ptr<Process> Session::process(std::int64_t id) const {
  const auto found = processes_.find(id);
  return found != processes_.end() ? found->second : nullptr;
}

std::uint64_t Session::traffic() const {
  auto total = static_cast<std::uint64_t>(last_id_);
  for (const auto& [id, each] : processes_) total += each->traffic();
  return total;
}

bool Session::has_other_commands() const {
  return std::ranges::any_of(processes_, [](const auto& entry) {
    return entry.first != jail::main_command && !entry.second->has_finished();
  });
}

std::optional<Session::Ending> Session::take(jail::Message& message) {
  const std::string type = message.type();
  if (type == "answer") {
    const std::int64_t question = number_of(message.body, "question");
    answers_[question] = std::move(message);
    answered_.notify();
    return std::nullopt;
  }
  const std::int64_t id = number_of(message.body, "id");
  const auto subject = process(id);
  if (!subject) return std::nullopt;
  if (type == "started" && !message.is_whole) {
    subject->on_failed(Error{"the command was ended at its start: too many files are open"});
    if (id == jail::main_command) return Ending{exit_own_failure, "failed"};
    connection_->send({{"type", "signal"}, {"id", id}, {"signal", SIGKILL}, {"group", true}});
    return std::nullopt;
  }
  if (type == "started") subject->on_started(message);
  if (type == "suspended") subject->on_suspended();
  if (type != "exited" && type != "failed") return std::nullopt;

  Ending ending{static_cast<int>(number_of(message.body, "code")), text_of(message.body, "reason")};
  if (ending.reason.empty()) ending.reason = "exited";
  if (ending.reason == "time" || ending.reason == "idle") ending.exit_code = exit_time_limit;
  if (type == "failed") {
    subject->on_failed(Error{text_of(message.body, "message")});
    ending = {exit_own_failure, "failed"};
  }
  last_usage_ = member(message.body, "usage");
  if (id == jail::main_command) return ending;
  subject->drain();
  subject->finish(JsonObject{{"exit_code", ending.exit_code}, {"reason", ending.reason}});
  // Until then init holds the output, for a next daemon.
  const auto forget = [this, id] { connection_->send({{"type", "forget"}, {"id", id}}); };
  if (recorder_) {
    recorder_->on_exit(id, forget);
  } else {
    forget();
  }
  std::erase_if(processes_, [](const auto& entry) {
    return entry.second->has_finished() && !entry.second->is_expected();
  });
  return std::nullopt;
}

Task<Session::Ending> Session::run() {
  if (recorder_) add_watcher(recorder_->run());
  std::optional<Ending> found;
  for (jail::Message& message : std::exchange(connection_->commands, {})) {
    if (auto ended = take(message)) found = std::move(ended);
  }
  while (!found) {
    auto message = co_await connection_->next();
    found = message ? take(*message) : Ending{exit_killed, "lost"};
  }
  Ending ending = found.value_or(Ending());
  ending_.cancel();
  answered_.notify();
  changed_.notify();
  gate_->close();
  pipeline_->gateway.close();
  for (const auto& [id, each] : processes_) {
    each->drain();
    if (id == jail::main_command) continue;
    each->finish(JsonObject{{"exit_code", exit_killed}, {"reason", "stopped"}});
  }
  if (recorder_) recorder_->close();
  if (ending.reason == "time") {
    hit_limit("time", format_duration(sandbox_.profile.limits.time.value_or(0ms)),
              "the jail was ended", false);
  }
  // Output that was cut off is no success, though the command finished before it could be ended.
  if (limits_hit_.contains("output")) ending = {exit_killed, "output"};
  co_await pipeline_->gateway.wait_until_quiet(200ms);
  checkpoints_->close();
  while (watchers_ > 0) co_await changed_.wait();
  co_return ending;
}

void Session::add_watcher(Task<> watcher) {
  ++watchers_;
  services_.loop.spawn(run_watcher(std::move(watcher)));
}

Task<> Session::run_watcher(Task<> watcher) {
  co_await std::move(watcher);
  if (--watchers_ == 0 && ending_.cancelled()) changed_.notify();
}

Task<bool> Session::pause_for(Duration duration) {
  if (!ending_.cancelled()) co_await changed_.wait(duration);
  co_return !ending_.cancelled();
}

Task<jail::Message> Session::ask(const std::string& type, JsonObject question) {
  question["type"] = type;
  question["question"] = ++last_question_;
  if (!ending_.cancelled()) connection_->send(std::move(question));
  return await_answer(last_question_);
}

Task<jail::Message> Session::await_answer(std::int64_t question) {
  while (!ending_.cancelled() && !answers_.contains(question)) co_await answered_.wait();
  auto answer = answers_.extract(question);
  if (answer) co_return std::move(answer.mapped());
  co_return jail::Message{last_usage_};
}

void Session::report(std::string notice, std::string kind, JsonObject event) {
  for (const auto& [id, each] : processes_) each->notify(notice);
  add_watcher(store::record_quietly({services_.store, sandbox_.record.id}, std::move(kind),
                                    std::move(event)));
}

void Session::hit_limit(const std::string& limit, const std::string& value, const std::string& what,
                        bool fatal) {
  if (!limits_hit_.insert(fatal && limit == "pids" ? "pids for good" : limit).second) return;
  report(fmt::format("limits.{} ({}) was reached: {}", limit, value, what), "limit.hit",
         {{"limit", limit}, {"value", value}});
  if (fatal) stop(limit, limit == "idle" ? 5s : 0s);
}

Task<> Session::release() {
  return connection_->destroy();
}

void Session::announce(const Ending& ending, JsonObject summary) {
  JsonArray refused;
  for (const auto& [what, tally] : pipeline_->judge.tallies()) {
    refused.push_back(
        JsonObject{{"what", what}, {"why", tally.why}, {"fix", tally.fix}, {"count", tally.count}});
  }
  for (const auto& [why, tally] : pipeline_->models.tallies()) {
    refused.push_back(JsonObject{{"what", "a model request"},
                                 {"why", why},
                                 {"fix", tally.denial.fix},
                                 {"count", tally.count}});
  }
  for (const auto& [tool, tally] : gate_->tallies()) {
    refused.push_back(JsonObject{
        {"what", "a call of " + tool}, {"why", tally.why}, {"fix", ""}, {"count", tally.count}});
  }
  summary.insert({{"exit_code", ending.exit_code},
                  {"reason", ending.reason},
                  {"duration_ms", now_ms() - sandbox_.record.started_at.value_or(0)},
                  {"refused", std::move(refused)},
                  {"runnables", to_json(runnables)}});
  if (const auto main = process(jail::main_command)) main->finish(summary);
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
  if (held_) grace = 0ms;
  connection_->send({{"type", grace > 0ms ? "terminate" : "kill"}, {"reason", reason}});
  if (std::exchange(held_, false)) set_frozen(false);
  services_.loop.spawn(kill_later(shared_from_this(), grace));
}

Task<> Session::kill_later(std::shared_ptr<Session> self, Duration grace) {
  if (!self->ending_.cancelled()) co_await self->changed_.wait(grace);
  self->connection_->send({{"type", "kill"}});
}

void Session::set_frozen(bool frozen) {
  freezes_ += frozen ? 1 : -1;
  if (freezes_ != (frozen ? 1 : 0)) return;
  if (!connection_->group.set_frozen(frozen))
    connection_->send({{"type", frozen ? "pause" : "resume"}});
}

void Session::set_profile(policy::Profile profile) {
  pipeline_->profile = profile;
  sandbox_.profile = std::move(profile);
}

std::shared_ptr<egress::Vault> Session::vault() const {
  return {pipeline_, &pipeline_->vault};
}

egress::Judge& Session::judge() {
  return pipeline_->judge;
}

policy::Gate& Session::gate() {
  return *gate_;
}

}  // namespace paddock::supervisor
