#include "supervisor/session.h"

#include <csignal>

#include "base/log.h"
#include "supervisor/pipeline.h"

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
      pipeline_(std::make_shared<Pipeline>(services, sandbox_.record.id, sandbox_.record.name,
                                           sandbox_.profile, std::move(parts.vault),
                                           std::move(parts.names))) {
  pipeline_->gateway.start(std::move(connection_->dns), std::move(connection_->listeners),
                           pipeline_);
  for (const jail::Message& message : connection_->commands) {
    if (message.type() != "started") continue;
    const auto adopted = add_process(number_of(message.body, "id"));
    if (facts_.attached || adopted->id() != jail::main_command) adopted->expect_viewer();
  }
}

Session::~Session() = default;

std::shared_ptr<Process> Session::add_process(std::int64_t id) {
  last_id_ = std::max(last_id_, id);
  auto added = std::make_shared<Process>(
      services_.loop, id, [this](JsonObject message) { connection_->send(std::move(message)); });
  added->orphaned = [this, id, &process = *added] {
    if (id == jail::main_command) {
      stop("abandoned", 2s);
    } else {
      process.signal(SIGKILL, true);
    }
  };
  return processes_[id] = added;
}

std::shared_ptr<Process> Session::start(jail::Command command) {
  command.id = last_id_ + 1;
  auto added = add_process(command.id);
  if (ended_) added->on_failed(fail(Fault::Conflict, "the jail has ended"));
  connection_->send({{"type", "run"}, {"command", jail::encode(command)}});
  return added;
}

std::shared_ptr<Process> Session::process(std::int64_t id) const {
  const auto found = processes_.find(id);
  return found != processes_.end() ? found->second : nullptr;
}

std::optional<Session::Ending> Session::take(jail::Message& message) {
  const std::string type = message.type();
  const std::int64_t id = number_of(message.body, "id");
  const auto subject = process(id);
  if (!subject) return std::nullopt;
  if (type == "started") subject->on_started(message);
  if (type == "suspended") subject->publish(http::FrameKind::Suspended, "");
  if (type != "exited" && type != "failed") return std::nullopt;

  Ending ending{static_cast<int>(number_of(message.body, "code")), text_of(message.body, "reason")};
  if (ending.reason.empty()) ending.reason = "exited";
  if (ending.reason == "time") ending.exit_code = exit_time_limit;
  if (type == "failed") {
    subject->on_failed(Error{text_of(message.body, "message")});
    ending = {exit_own_failure, "failed"};
  }
  if (id == jail::main_command) return ending;
  subject->drain();
  subject->finish(JsonObject{{"exit_code", ending.exit_code}, {"reason", ending.reason}});
  connection_->send({{"type", "forget"}, {"id", id}});
  if (!subject->is_expected()) processes_.erase(id);
  return std::nullopt;
}

Task<Session::Ending> Session::run() {
  std::optional<Ending> ending;
  for (jail::Message& message : std::exchange(connection_->commands, {})) {
    if (auto ended = take(message)) ending = std::move(ended);
  }
  while (!ending) {
    auto message = co_await connection_->next();
    ending = message ? take(*message) : Ending{exit_killed, "lost"};
  }
  ended_ = true;
  pipeline_->gateway.close();
  for (const auto& [id, each] : processes_) {
    each->drain();
    if (id == jail::main_command) continue;
    each->finish(JsonObject{{"exit_code", exit_killed}, {"reason", "stopped"}});
  }
  co_await pipeline_->gateway.wait_until_quiet(200ms);
  co_return *ending;
}

Task<> Session::release() {
  return connection_->destroy();
}

void Session::announce(const Ending& ending, std::int64_t turns) {
  JsonArray refused;
  for (const auto& [what, tally] : pipeline_->judge.tallies()) {
    refused.push_back(
        JsonObject{{"what", what}, {"why", tally.why}, {"fix", tally.fix}, {"count", tally.count}});
  }
  if (const auto main = process(jail::main_command)) {
    main->finish(JsonObject{{"exit_code", ending.exit_code},
                            {"reason", ending.reason},
                            {"duration_ms", now_ms() - sandbox_.record.started_at.value_or(0)},
                            {"turns", turns - facts_.turns_before},
                            {"refused", std::move(refused)}});
  }
  // The secrets go with the last connection.
  pipeline_.reset();
  announced_ = true;
  announcement_.notify();
}

Task<> Session::wait_until_announced() {
  while (!announced_) co_await announcement_.wait();
}

void Session::stop(const std::string& reason, Duration grace) {
  connection_->send({{"type", grace > 0ms ? "terminate" : "kill"}, {"reason", reason}});
  services_.loop.spawn(kill_later(shared_from_this(), grace));
}

Task<> Session::kill_later(std::shared_ptr<Session> self, Duration grace) {
  if (!self->announced_) co_await self->announcement_.wait(grace);
  self->connection_->send({{"type", "kill"}});
}

void Session::set_profile(policy::Profile profile) {
  pipeline_->profile = profile;
  sandbox_.profile = std::move(profile);
}

egress::Vault& Session::vault() {
  return pipeline_->vault;
}

}  // namespace paddock::supervisor
