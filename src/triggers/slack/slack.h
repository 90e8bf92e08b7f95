#pragma once

#include <functional>

#include "triggers/slack/api.h"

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

 private:
  struct Connection;
  Task<Status> take_event(const Json& payload);
  Task<> take_press(Json payload);
  Task<Status> answer_approval(std::string id, bool grants, std::string user);
  Task<> tell_presser(Json payload, std::string text);
  Task<Status> connect(Connection& connection);
  Task<> listen(std::shared_ptr<Connection> connection);

  const Facilities& facilities_;
  SlackApi api_;
  Stop stop_;
};

}  // namespace paddock::triggers
