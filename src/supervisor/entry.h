#pragma once

#include <memory>

#include "sandbox/stored_sandbox.h"

namespace paddock::session {
class Session;
}

namespace paddock::supervisor {

class McpServers;

//   Stopped --> Starting --> Running --> Ending --> Stopped
//                  |                        |          |
//                  +--> Stopped, Stranded   +----------+--> Removed
//
// Taking over an earlier daemon's jail is a start too. If that fails the sandbox is Stranded, from
// where it can only be Starting again: for another try, or to have its jail killed.
enum class State : std::uint8_t { Stopped, Starting, Running, Ending, Stranded, Removed };

bool may_follow(State from, State to);

// What has gone from the state folder, if a jail is being ended for that.
enum class Loss : std::uint8_t { None, Folder, Database };

// The owner of one sandbox for as long as anything uses it: its record, its state, its lock and
// its jail.
class Entry {
 public:
  Entry(store::Store& store, Record record)
      : stored_(std::make_shared<StoredSandbox>(store, std::move(record))) {}

  const Record& record() const { return stored_->record(); }
  const std::shared_ptr<StoredSandbox>& stored() const { return stored_; }

  State state() const { return state_; }
  bool has_jail() const { return state_ == State::Running || state_ == State::Ending; }
  // A move that may_follow() forbids is a broken invariant.
  void move_to(State next);
  void strand(Error why);
  // Also while it is Starting from there.
  bool is_stranded() const { return why_stranded_.has_value(); }
  Task<> wait_while(State state);

  // Whoever starts, changes or removes the sandbox holds this, and they take turns. The end of a
  // jail does not wait for it. It fails for a sandbox that is Stranded or Removed by then.
  Task<Result<Cleanup>> lock();
  // Fails also if it would have to wait.
  Result<Cleanup> try_lock();
  bool is_locked() const { return lock_.is_locked(); }
  bool is_awaited() const { return waiting_ > 0; }
  Status check_usable() const;

  // While it has a jail, and after that for as long as a client is expected to fetch its output.
  std::shared_ptr<session::Session> session;
  std::weak_ptr<McpServers> servers;
  // Its stranded jail is being killed, so whoever finds that gone does not call it lost.
  bool is_being_killed = false;
  Loss loss = Loss::None;
  Mutex deadline_turn;  // held to move its deadline, and to act on it

 private:
  std::shared_ptr<StoredSandbox> stored_;
  State state_ = State::Stopped;
  std::optional<Error> why_stranded_;
  Signal moved_;
  Mutex lock_;
  size_t waiting_ = 0;  // for the lock
};

using EntryPtr = std::shared_ptr<Entry>;

// The jail of a sandbox that has one, for its owner's use. A companion's is refused: its files and
// input are for nobody but its server, whose rights anything that ran there would have.
Result<std::shared_ptr<session::Session>> session_of(const Entry& entry);
Status check_not_companion(const Record& record);
// Before its last command is run again.
Status check_command_not_forgotten(const Record& record);
Error not_running(const Record& record);

}  // namespace paddock::supervisor
