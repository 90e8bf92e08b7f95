#pragma once

#include "triggers/account.h"
#include "triggers/slack/courier.h"
#include "triggers/slack/report.h"
#include "triggers/workplace.h"

namespace paddock::triggers {

// Sees one job through, from wherever an earlier daemon left it.
class Run {
 public:
  Run(Errand errand, supervisor::Lifecycle& lifecycle, SlackApi& slack);
  Run(const Run&) = delete;

  // Fails only if the job could not be closed.
  Task<Status> perform();
  // For a Slack user who wrote its message or is an approver. It holds across a restart.
  Task<Status> stop_for(std::string user);
  // How many jobs of its lane are queued behind it.
  void set_waiting(std::int64_t count) { waiting_ = count; }
  std::int64_t id() const { return errand_.id; }
  const Errand& errand() const { return errand_; }
  bool is_from_slack() const { return errand_.is_from_slack(); }
  // Whether it has a jail, or may yet start one.
  bool is_working() const { return !progress_.result; }

 private:
  Task<Status> prepare();
  Task<Status> start();
  Task<Status> catch_up();
  void stop_jail();
  Task<Status> follow();
  Task<Status> work();
  std::string allowance() const;
  Task<Result<bool>> prepare_repeat();
  Task<> wait_for_allowance();
  Task<Status> conclude(Status followed);
  Task<Status> close(bool keeps_task);
  // Whether somebody has removed it since the agent started.
  bool has_lost_its_sandbox() const;
  contract::TriggerResult result_of(const Status& followed) const;

  Task<> deliver(std::function<Task<Status>()> attempt);

  const Facilities& facilities_;
  Errand errand_;
  Progress& progress_ = errand_.progress;
  Workplace workplace_;
  Account account_;
  SlackReport report_;
  Courier courier_;  // for a run from Slack
  std::string allowance_at_start_ = allowance();
  std::int64_t seen_ = 0;  // on its timeline
  std::int64_t waiting_ = 0;
  bool has_been_stopped_ = false;
};

}  // namespace paddock::triggers
