#pragma once

#include "triggers/listener.h"
#include "triggers/run.h"

namespace paddock::triggers {

// A service's ways in besides its API: Slack, webhooks and schedules. Each leaves a job in the
// database, and this runs the jobs. It lasts as long as the daemon.
class Triggers {
 public:
  Triggers(const Facilities& facilities, supervisor::Lifecycle& lifecycle)
      : facilities_(facilities),
        lifecycle_(lifecycle),
        slack_(facilities, std::bind_front(&Triggers::stop, this)),
        listener_(facilities, slack_, chains_) {}

  Status start();
  Status reload() { return listener_.reload(); }
  Slack& slack() { return slack_; }
  // As the daemon stops.
  Task<> finish() { return listener_.finish(); }
  // Whether an idle daemon must stay for it.
  bool is_busy() const;

 private:
  bool has_room_for(const store::Job& job) const;
  Task<Status> dispatch();
  Task<Status> stop(std::string job, std::string user);
  Task<> see_through(std::shared_ptr<Run> run, std::string lane);
  Task<Status> tick(std::string name);
  Task<> keep_going();

  const Facilities& facilities_;
  supervisor::Lifecycle& lifecycle_;
  Slack slack_;
  Chains chains_;
  Listener listener_;
  std::map<std::string, std::shared_ptr<Run>> runs_;  // by lane
  std::map<std::string, std::int64_t> last_slots_;    // by schedule
  bool has_changed_ = true;
};

}  // namespace paddock::triggers
