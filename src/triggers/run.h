#pragma once

#include "config/trigger_config.h"
#include "store/jobs.h"
#include "supervisor/lifecycle.h"
#include "triggers/account.h"
#include "triggers/slack/report.h"

namespace paddock::triggers {

// Sees one job through, from wherever an earlier daemon left it.
class Run {
 public:
  Run(const Facilities& facilities, supervisor::Lifecycle& lifecycle, SlackApi& slack,
      store::Job job);
  Run(const Run&) = delete;

  // Fails only if the job could not be closed.
  Task<Status> perform();
  // For a Slack user who wrote its message or is an approver. It holds across a restart.
  Task<Status> stop_for(std::string user);
  // How many jobs of its lane are queued behind it.
  void set_waiting(std::int64_t count) { waiting_ = count; }
  std::int64_t id() const { return job_.id; }
  bool is_from_slack() const { return job_.origin.empty(); }
  // Whether it has a jail, or may yet start one.
  bool is_working() const { return member(job_.progress, "result").is_null(); }

 private:
  Task<Status> note(std::string key, Json value);
  std::string profile() const;
  std::string input() const;
  Task<Status> prepare();
  Task<Status> start();
  Task<Status> catch_up();
  std::string stopper() const { return text_of(job_.progress, "stopped_by"); }
  void stop_jail();
  Task<Status> follow();
  std::string reminder() const;
  std::string allowance() const;
  Task<Result<bool>> prepare_repeat();
  Task<> wait_for_allowance();
  Json remainder_of(const contract::TriggerResult& result) const;
  Json result_of(const Status& followed) const;

  Task<> deliver(std::function<Task<Status>()> attempt);

  const Facilities& facilities_;
  supervisor::Lifecycle& lifecycle_;
  store::Job job_;
  config::AgentLoop agent_;
  config::Trigger trigger_;     // with no profile if it has left the configuration
  supervisor::EntryPtr entry_;  // once the job has been prepared
  std::string sandbox_id_;
  Account account_;
  SlackReport report_;
  std::string allowance_at_start_ = allowance();
  std::int64_t seen_ = 0;  // on its timeline
  std::int64_t waiting_ = 0;
  bool has_been_stopped_ = false;
};

}  // namespace paddock::triggers
