#pragma once

#include <map>
#include <set>

#include "base/async.h"
#include "checkpoints/logbook.h"
#include "sandbox/sandbox.h"

namespace paddock::session {

class Session;

// Whether both work in the same project, or one within the other's.
bool share_files(const Record& one, const Record& other);

// Watches what a jail does in the user's own project, so that an undo can tell its changes from
// those of the user and of other sandboxes.
class Witness {
 public:
  explicit Witness(Session& session);

  // If the two jails write to the same files, each notes when the other is at work.
  void meet(Witness& other);
  checkpoints::Logbook& logbook() { return *logbook_; }
  bool is_watching() const { return is_watching_; }

  // Runs beside the jail, and looks into it after files have changed.
  Task<> watch();
  void note_changes();
  // Goes up whenever files may have changed.
  std::int64_t changes() const { return changes_; }

  Task<> look_at_request(std::int64_t asked_at, bool follows_tools);
  // Says whether a tool's command is running.
  Task<bool> look_now();
  // When the jail has ended, and the watch on its files too.
  void end(std::int64_t time, bool by_itself);

  // For store::Checkpoint::witnessed.
  checkpoints::Witnessed account() { return {logbook_->take()}; }

 private:
  // By process, a number that goes up whenever it runs; negative while it does.
  using Pulses = std::map<std::int64_t, std::int64_t>;
  struct Look {
    std::int64_t time = 0;
    std::int64_t changes_before = 0;
    bool is_in_a_call = false;
    Pulses pulses;  // empty if init did not answer
    bool is_under_a_shell = false;
  };

  Task<Look> look();
  void take_in(const Look& look, std::int64_t as_of);
  void note_stillness(const Look& look, std::int64_t until);
  // The processes that are neither the agent nor a command that it waits for.
  Pulses strangers_in(const Look& look) const;
  bool has_a_command(const Look& look) const;

  Session& session_;
  bool is_watching_;
  std::shared_ptr<checkpoints::Logbook> logbook_;
  std::set<std::int64_t> residents_;  // the agent's own processes
  std::set<std::int64_t> leftovers_;  // those that its tools have left running
  Look last_;
  Pulses still_pulses_;
  std::int64_t still_since_ = 0;
  int quiet_looks_ = 0;  // in a row, at all that could be writing
  std::int64_t changes_ = 0;
  Signal prompted_;
};

}  // namespace paddock::session
