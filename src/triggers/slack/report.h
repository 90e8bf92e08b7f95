#pragma once

#include <chrono>

#include "contract/messages/triggers.h"
#include "triggers/account.h"
#include "triggers/slack/board.h"

namespace paddock::triggers {

// Tells of one run in Slack: its progress, the approvals that it waits for, and its result.
class SlackReport {
 public:
  // `origin` is the run's trigger; empty for a message from Slack.
  SlackReport(Board board, std::string origin, const Facilities& facilities, const Account& account)
      : board_(std::move(board)),
        origin_(std::move(origin)),
        facilities_(facilities),
        account_(account) {}

  bool has_room_for(const contract::TriggerResult& result) const;
  // For the words of its progress: what the profile knows of tools, beside what ships.
  void learn_tools(const policy::KnownTools& own) { tools_ = policy::with_shipped_tools(own); }
  Task<Status> show_notice(std::string text);
  Task<Status> show_omissions(Strings lines);
  // `waiting` counts the messages that are queued behind the job.
  Task<Status> show_progress(std::string sandbox_id, std::int64_t job, std::int64_t waiting);
  Task<Status> show_result(std::string sandbox_id, contract::TriggerResult result);

 private:
  bool is_from_slack() const { return origin_.empty(); }
  std::string markdown_of(const contract::TriggerResult& result) const;
  Task<Status> show_approvals(std::string sandbox_id);

  Board board_;
  std::string origin_;
  const Facilities& facilities_;
  const Account& account_;
  policy::KnownTools tools_ = policy::with_shipped_tools({});
  std::chrono::steady_clock::time_point next_showing_;
};

}  // namespace paddock::triggers
