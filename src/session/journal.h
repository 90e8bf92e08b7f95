#pragma once

#include "session/commands.h"
#include "store/commands.h"

namespace paddock::session {

// Keeps one jail's commands on record, so that they can be asked about long after they have ended.
class Journal {
 public:
  // A command whose end is not on record yet.
  struct Open {
    store::CommandRecord record;
    StringMap variables;  // its own, which are never stored, and so unknown to a later daemon
  };

  Journal(store::Store& store, std::string sandbox, Commands& commands, bool stores_output)
      : store_(store),
        sandbox_(std::move(sandbox)),
        commands_(commands),
        stores_output_(stores_output) {}

  // Comes first, and the rest waits for it. It learns what earlier daemons and jails left, and
  // begins `main`, if that is given.
  Task<> open(std::set<std::int64_t> adopted, std::optional<store::CommandRecord> main);
  Task<> until_open();
  // Gives the command its number, and returns that.
  Task<Result<std::int64_t>> begin(Open command);
  // `process` is null for a command that never ran.
  Task<> end(std::int64_t id, std::shared_ptr<Process> process, Ending ending,
             pipeline::Redactor& redactor);

  const Open* find(std::int64_t id) const;
  // Until its end is on record, `patience` is over, or the caller has gone.
  Task<> wait_for(std::int64_t id, Duration patience, Cancellation& abandoned);

 private:
  Task<Status> catch_up(std::set<std::int64_t> adopted);
  Task<Status> add(Open command);

  store::Store& store_;
  std::string sandbox_;
  Commands& commands_;
  bool stores_output_;
  std::map<std::int64_t, Open> open_;
  bool is_ready_ = false;
  Signal changed_;
};

}  // namespace paddock::session
