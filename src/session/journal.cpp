#include "session/journal.h"

#include "base/log.h"

namespace paddock::session {

Task<> Journal::open(std::set<std::int64_t> adopted, std::optional<store::CommandRecord> main) {
  Status opened = co_await catch_up(std::move(adopted));
  if (opened && main) {
    Open command{std::move(*main)};
    opened = co_await add(std::move(command));
  }
  if (!opened) log_line(opened.error().within("cannot keep commands on record").message);
  is_ready_ = true;
  changed_.notify();
}

Task<> Journal::until_open() {
  while (!is_ready_) co_await changed_.wait();
}

Task<Status> Journal::catch_up(std::set<std::int64_t> adopted) {
  CO_ASSIGN(const std::int64_t last, co_await store_.call(store::last_command_number, sandbox_));
  commands_.pass_id(last);
  if (adopted.empty()) co_return done;
  // A daemon may have died between recording a command and starting it.
  CO_TRY(co_await store_.call(store::lose_commands, sandbox_, adopted));
  const store::CommandFilter running{.running = true};
  CO_ASSIGN(auto records, co_await store_.call(store::list_commands, sandbox_, running));
  for (store::CommandRecord& record : records) {
    const std::int64_t id = record.process;
    const auto process = commands_.find(id);
    if (process && !record.attached && id != jail::main_command) {
      process->keep_tails();
      process->detach();  // no owner will come
    }
    open_[id].record = std::move(record);
  }
  co_return done;
}

Task<Status> Journal::add(Open command) {
  const std::int64_t id = command.record.process;
  const Open& added = open_[id] = std::move(command);
  Status stored = co_await store_.call(store::begin_command, sandbox_, added.record);
  if (!stored) open_.erase(id);
  co_return stored;
}

Task<Result<std::int64_t>> Journal::begin(Open command) {
  co_await until_open();
  const std::int64_t id = command.record.process = commands_.take_id();
  CO_TRY(co_await add(std::move(command)));
  co_return id;
}

Task<> Journal::end(std::int64_t id, std::shared_ptr<Process> process, Ending ending,
                    pipeline::Redactor& redactor) {
  co_await until_open();
  const Open* command = find(id);
  if (command == nullptr) co_return;
  store::CommandRecord record{.process = id,
                              .ended_at = ending.time != 0 ? ending.time : now_ms(),
                              .exit_code = ending.exit_code,
                              .reason = ending.reason};
  if (process && (command->record.attached || !stores_output_)) {
    record.output = process->bare_tails();
  } else if (process) {
    co_await redactor.catch_up();
    record.output = process->tails(redactor.secrets().get());
  }
  const Status stored = co_await store_.call(store::end_command, sandbox_, record);
  if (!stored) log_line(stored.error().within("cannot record a command's end").message);
  open_.erase(id);
  changed_.notify();
}

const Journal::Open* Journal::find(std::int64_t id) const {
  const auto found = open_.find(id);
  return found != open_.end() ? &found->second : nullptr;
}

Task<> Journal::wait_for(std::int64_t id, Duration patience, Cancellation& abandoned) {
  const Cleanup watch = abandoned.on_cancel([this] { changed_.notify(); });
  const auto began = std::chrono::steady_clock::now();
  while ((!is_ready_ || open_.contains(id)) && !abandoned.cancelled()) {
    const auto waited = std::chrono::floor<Duration>(std::chrono::steady_clock::now() - began);
    if (waited >= patience) break;
    const Duration left = patience == forever ? forever : patience - waited;
    co_await changed_.wait(left);
  }
}

}  // namespace paddock::session
