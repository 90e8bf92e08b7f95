#pragma once

#include <list>

#include "checkpoints/checkpoints.h"
#include "llmproxy/file_keeper.h"
#include "sandbox/facilities.h"

// The checkpoints that a run gets by itself. One that fails is reported, and stops nothing.

namespace paddock::session {

class Session;

// Returns notices for the user. `facts.checkpointed` then says whether there is one.
Task<Strings> checkpoint_before_run(const Facilities& facilities, Sandbox sandbox,
                                    JailFacts& facts);
// `watched`: the jail has only just ended, so that all changes are the run's own. Says whether it
// has been taken.
Task<bool> checkpoint_after_run(const Facilities& facilities, Sandbox sandbox, bool watched);

class TurnCheckpoints final : public llmproxy::FileKeeper,
                              public std::enable_shared_from_this<TurnCheckpoints> {
 public:
  explicit TurnCheckpoints(Session& session) : session_(session) {}

  std::unique_ptr<Ticket> begin() override;
  Task<bool> wait_for(std::int64_t turn, Duration timeout) override;
  // When the jail has ended.
  void close();

 private:
  struct Job;
  class Handle;
  static Task<> keep(std::shared_ptr<TurnCheckpoints> self, std::shared_ptr<Job> job);
  Task<Status> try_to_keep(Job& job);

  Session& session_;  // gone some time after `closed_` is set
  std::list<std::shared_ptr<Job>> jobs_;
  Signal finished_;
  bool closed_ = false;
  bool has_complained_ = false;
};

}  // namespace paddock::session
