#include "session/commands.h"

#include <algorithm>
#include <csignal>

namespace paddock::session {
namespace {

constexpr int exit_time_limit = 124;

Ending ending_in(const jail::Message& exited) {
  Ending ending{static_cast<int>(number_of(exited.body, "code")), text_of(exited.body, "reason"),
                number_of(exited.body, "time")};
  if (ending.reason.empty()) ending.reason = "exited";
  if (ending.reason == "time" || ending.reason == "idle" || ending.reason == "timeout")
    ending.exit_code = exit_time_limit;
  return ending;
}

}  // namespace

Strings command_for_event(const Strings& arguments, const egress::SecretSet* secrets) {
  Strings shown;
  shown.reserve(arguments.size());
  for (const std::string& argument : arguments) {
    const std::string clean = secrets != nullptr ? secrets->in_text(argument) : argument;
    shown.emplace_back(printable(clean, "\n\t"));
  }
  return shown;
}

Commands::Commands(Loop& loop, InitChannel& init, OutputRecorder* recorder, Terms terms)
    : loop_(loop), init_(init), recorder_(recorder), terms_(std::move(terms)) {
  for (const jail::Message& message : init.jail().commands) {
    if (message.type() != "started") continue;
    const auto adopted = add(number_of(message.body, "id"));
    if (recorder_ != nullptr) recorder_->add(adopted, true);
    if (terms_.main_has_owner || adopted->id() != jail::main_command) adopted->expect_owner();
  }
}

std::shared_ptr<Process> Commands::add(std::int64_t id) {
  if (id < unannounced_ids) pass_id(id);
  unannounced_ = std::max(unannounced_, id - unannounced_ids);
  Process::Hooks hooks;
  hooks.tell = [this](JsonObject message) { init_.send(std::move(message)); };
  hooks.flooded = terms_.flooded;
  hooks.orphaned = terms_.abandoned;
  if (id != jail::main_command) hooks.orphaned = [this, id] { kill(id); };
  if (recorder_ != nullptr) hooks.wrote = [this, id] { recorder_->on_output(id); };
  const auto added = std::make_shared<Process>(loop_, id, terms_.output_limit, std::move(hooks));
  added->set_attention(attention_);
  return processes_[id] = added;
}

std::shared_ptr<Process> Commands::start(jail::Command command, bool recorded) {
  if (command.id == jail::main_command && !processes_.empty())
    command.id = unannounced_ids + unannounced_ + 1;
  auto added = add(command.id);
  if (recorder_ != nullptr && recorded) recorder_->add(added, false);
  if (closed_) added->on_failed(fail(Fault::Conflict, "the jail has ended"));
  init_.send({{"type", "run"}, {"command", jail::encode(command)}});
  return added;
}

std::shared_ptr<Process> Commands::find(std::int64_t id) const {
  const auto found = processes_.find(id);
  return found != processes_.end() ? found->second : nullptr;
}

Task<Ending> Commands::run() {
  // The greeting of a jail that has ended goes on after its main command, with the others.
  std::optional<Ending> ending;
  while (!ending || !init_.jail().commands.empty()) {
    auto message = co_await init_.next();
    if (!message) break;
    if (auto ended = take(*message)) ending = std::move(ended);
  }
  co_return ending.value_or(Ending{exit_killed, "lost"});
}

// Returns how the main command ended, if the message says so.
std::optional<Ending> Commands::take(jail::Message& message) {
  const std::string type = message.type();
  const auto subject = find(number_of(message.body, "id"));
  if (!subject) return std::nullopt;
  const bool is_main = subject->id() == jail::main_command;
  Ending ending{exit_own_failure, "failed"};
  if (type == "started" && !message.is_whole) {
    subject->on_failed(Error{"the command was ended at its start: too many files are open"});
    if (is_main) return ending;
    kill(subject->id());
    return std::nullopt;
  }
  if (type == "started") subject->on_started(message);
  if (type == "suspended") subject->on_suspended();
  if (type != "exited" && type != "failed") return std::nullopt;

  if (type == "exited") ending = ending_in(message);
  if (type == "failed") {
    subject->on_failed(Error{text_of(message.body, "message"),
                             flag_of(message.body, "invalid") ? Fault::Invalid : Fault::Failed});
  }
  if (is_main) return ending;
  finish(*subject, ending);
  return std::nullopt;
}

void Commands::end(Process& process, const Ending& ending, const std::function<void()>& then) {
  if (process.id() < unannounced_ids && !process.has_finished()) {
    terms_.ended(process.shared_from_this(), ending, then);
  } else {
    then();
  }
  process.finish({.exit_code = ending.exit_code, .reason = ending.reason});
}

void Commands::finish(Process& process, const Ending& ending) {
  const std::int64_t id = process.id();
  process.drain();
  // Init holds the output, for a next daemon, until the journal and the recorder both have it.
  const auto forget = [this, id, waiting = std::make_shared<int>(2)] {
    if (--*waiting == 0) init_.send({{"type", "forget"}, {"id", id}});
  };
  end(process, ending, forget);
  if (recorder_ != nullptr) {
    recorder_->on_exit(id, forget);
  } else {
    forget();
  }
  std::erase_if(processes_, [](const auto& entry) {
    return entry.second->has_finished() && !entry.second->is_expected();
  });
}

void Commands::kill(std::int64_t id) {
  init_.send({{"type", "signal"}, {"id", id}, {"signal", SIGKILL}, {"group", true}});
}

void Commands::close() {
  closed_ = true;
  for (const auto& [id, each] : processes_) {
    each->drain();
    if (id == jail::main_command) continue;
    end(*each, {exit_killed, "stopped"}, [] {});
  }
  if (recorder_ != nullptr) recorder_->close();
}

bool Commands::has_others() const {
  return std::ranges::any_of(processes_, [](const auto& entry) {
    return entry.first != jail::main_command && !entry.second->has_finished();
  });
}

bool Commands::is_at_a_terminal() const {
  return std::ranges::any_of(processes_, [](const auto& entry) {
    const Process& process = *entry.second;
    return process.has_terminal() && !process.has_finished() &&
           (process.has_viewers() || process.is_expected());
  });
}

std::uint64_t Commands::traffic() const {
  auto total = static_cast<std::uint64_t>(last_id_ + unannounced_);
  for (const auto& [id, each] : processes_) total += each->traffic();
  return total;
}

void Commands::notify(const std::string& notice) {
  for (const auto& [id, each] : processes_) each->notify(notice);
}

void Commands::set_attention(std::string attention) {
  attention_ = std::move(attention);
  for (const auto& [id, each] : processes_) each->set_attention(attention_);
}

}  // namespace paddock::session
