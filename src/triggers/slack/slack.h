#pragma once

#include <deque>
#include <functional>

#include "store/jobs.h"
#include "triggers/slack/approval_channels.h"

namespace paddock::triggers {

// What comes in from Slack, by either way.
class Slack {
 public:
  // Takes a press of a Stop button. Its error is for the user who pressed.
  using Stop = std::function<Task<Status>(std::string job, std::string user)>;

  Slack(const Facilities& facilities, Stop stop)
      : facilities_(facilities), api_(facilities), stop_(std::move(stop)) {}

  SlackApi& api() { return api_; }
  // An event or a press of a button. It may be acknowledged once this has succeeded.
  Task<Status> take(Json payload);
  // Keeps a Socket Mode connection open for as long as there is an app token.
  Task<> stay_connected();
  Task<> post_approvals() { return approval_channels_.keep_posting(); }
  // Why that connection is not open; empty if it is.
  const std::string& socket_trouble() const { return socket_trouble_; }

 private:
  struct Connection;
  Task<Status> take_event(const Json& payload);
  Task<> take_press(Json payload);
  Task<Status> answer_approval(std::string id, bool grants, std::string user);
  // Only that user sees it. It waits for its turn, which an acknowledgement cannot.
  Task<> tell(std::string user, std::string channel, std::string thread, std::string text);
  Task<Status> enqueue(store::Job job);
  Task<Status> connect(Connection& connection);
  Task<> listen(std::shared_ptr<Connection> connection);

  const Facilities& facilities_;
  SlackApi api_;
  Stop stop_;
  ApprovalChannels approval_channels_{facilities_, api_};
  std::deque<std::string> turned_away_;  // the keys of the latest messages that found no room
  size_t untold_ = 0;
  std::string socket_trouble_ = "it is not connected yet";
};

}  // namespace paddock::triggers
