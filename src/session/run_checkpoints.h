#pragma once

#include <list>

#include <set>
#include "checkpoints/checkpoints.h"
#include "llmproxy/file_keeper.h"
#include "sandbox/facilities.h"

// The checkpoints that a run gets by itself. One that fails is reported, and stops nothing.

namespace paddock::session {

class Session;
class Witness;

// Returns notices for the user. `facts.checkpointed` then says whether there is one.
Task<Strings> checkpoint_before_run(const Facilities& facilities, Sandbox sandbox,
                                    JailFacts& facts);
// `session` is null if the jail ended while no daemon was there. Says whether it has been taken.
Task<bool> checkpoint_after_run(const Facilities& facilities, Sandbox sandbox, Session* session);

class TurnCheckpoints final : public llmproxy::FileKeeper,
                              public std::enable_shared_from_this<TurnCheckpoints> {
 public:
  explicit TurnCheckpoints(Session& session) : session_(session) {}

  std::unique_ptr<Ticket> begin() override;
  Task<bool> wait_for(std::int64_t turn, Duration timeout) override;
  void release(std::int64_t turn, Strings calls) override;
  // When the jail has ended.
  void close();

 private:
  struct Job;
  class Handle;
  static Task<> keep(std::shared_ptr<TurnCheckpoints> self, std::shared_ptr<Job> job);
  Task<Status> try_to_keep(Job& job);
  Task<Status> mark_off_the_wait(std::int64_t until);
  static Task<> prepare_release(std::shared_ptr<TurnCheckpoints> self, std::shared_ptr<Job> job);
  Task<Status> record(store::Checkpoint checkpoint);
  void take_turn(Job& job, const Turn& turn);
  bool may_hold_others_changes() const;
  void finish(const std::shared_ptr<Job>& job, const Status& outcome);

  Session& session_;  // gone some time after `closed_` is set
  std::list<std::shared_ptr<Job>> jobs_;
  std::set<std::int64_t> prepared_;  // the turns whose tools are about to be released
  store::Checkpoint latest_;
  std::optional<std::int64_t> changes_at_latest_;  // none while a later one is being taken
  Signal finished_;
  bool closed_ = false;
  bool has_complained_ = false;
};

}  // namespace paddock::session
