#pragma once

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

  // At a model request, when the tools before it are done.
  Task<> look_at_request(std::int64_t asked_at, bool follows_tools);
  Task<bool> is_running_a_command();

  // For store::Checkpoint::witnessed.
  checkpoints::Witnessed account() { return {logbook_->take()}; }

 private:
  struct Look {
    bool is_answered = false;
    std::set<std::int64_t> processes;
    std::string pulse;
    bool is_under_a_shell = false;
  };
  Task<Look> look();
  bool has_strangers(const Look& look) const;
  void report(const Look& look, std::int64_t time);
  Task<bool> look_for_stillness();

  Session& session_;
  bool is_watching_;
  std::shared_ptr<checkpoints::Logbook> logbook_;
  std::set<std::int64_t> residents_;  // the agent's own processes
  std::set<std::int64_t> leftovers_;  // those that its tools have left running
  std::string pulse_;
  std::int64_t still_since_ = 0;
  std::int64_t changes_ = 0;
  Signal changed_;
};

}  // namespace paddock::session
