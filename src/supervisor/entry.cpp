#include "supervisor/entry.h"

namespace paddock::supervisor {

bool may_follow(State from, State to) {
  switch (from) {
    case State::Stopped:
      return to == State::Starting || to == State::Removed;
    case State::Starting:
      return to == State::Running || to == State::Stopped || to == State::Stranded;
    case State::Running:
      return to == State::Ending;
    case State::Ending:
      return to == State::Stopped || to == State::Removed;
    case State::Stranded:
      return to == State::Starting;
    case State::Removed:
      break;
  }
  return false;
}

void Entry::move_to(State next) {
  if (!may_follow(state_, next)) {
    panic(fmt::format("a sandbox cannot go from state {} to {}", static_cast<int>(state_),
                      static_cast<int>(next)));
  }
  state_ = next;
  if (next != State::Starting && next != State::Stranded) why_stranded_.reset();
  moved_.notify();
}

void Entry::strand(Error why) {
  why_stranded_ = std::move(why);
  move_to(State::Stranded);
}

Task<> Entry::wait_while(State state) {
  while (state_ == state) co_await moved_.wait();
}

Status Entry::check_usable() const {
  if (state_ == State::Stranded && why_stranded_) return *why_stranded_;
  if (state_ == State::Removed) return fail(Fault::NotFound, "{} has been removed", record().name);
  return done;
}

Task<Result<Cleanup>> Entry::lock() {
  ++waiting_;
  Cleanup held = co_await lock_.lock();
  --waiting_;
  // A takeover has the sandbox to itself without the lock.
  co_await wait_while(State::Starting);
  CO_TRY(check_usable());
  co_return held;
}

Result<Cleanup> Entry::try_lock() {
  TRY(check_usable());
  std::optional<Cleanup> held = lock_.try_lock();
  if (held && state_ != State::Starting) return std::move(*held);
  return fail(Fault::Conflict, "{} is being started, changed or removed", record().name);
}

Result<std::shared_ptr<session::Session>> session_of(const Entry& entry) {
  TRY(check_not_companion(entry.record()));
  if (!entry.has_jail()) return not_running(entry.record());
  return entry.session;
}

Status check_not_companion(const Record& record) {
  if (record.companion() == nullptr) return done;
  return fail(Fault::Denied, "{} runs an MCP server and nothing else; it starts when it is called",
              record.name);
}

Status check_command_not_forgotten(const Record& record) {
  if (record.jail.forgotten_program.empty()) return done;
  return fail(Fault::Invalid,
              "the last command of {0} was deleted with its history; name one, as in `paddock "
              "resume {0} -- {1}`",
              record.name, printable(shorten(record.jail.forgotten_program, 200)));
}

Error not_running(const Record& record) {
  return fail(Fault::Conflict, "{0} is not running; start it with `paddock resume {0}`",
              record.name);
}

}  // namespace paddock::supervisor
