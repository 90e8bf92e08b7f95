#pragma once

#include "triggers/slack_api.h"

namespace paddock::triggers {

// What comes in from Slack, by either way.
class Slack {
 public:
  explicit Slack(const Facilities& facilities) : facilities_(facilities), api_(facilities) {}

  SlackApi& api() { return api_; }
  // An event or a press of a button. It may be acknowledged once this has succeeded.
  Task<Status> take(Json payload);
  // Keeps a Socket Mode connection open for as long as there is an app token.
  Task<> stay_connected();

 private:
  struct Connection;
  Task<Status> take_event(const Json& payload);
  Task<> take_press(Json payload);
  Task<Status> connect(Connection& connection);
  Task<> listen(std::shared_ptr<Connection> connection);

  const Facilities& facilities_;
  SlackApi api_;
};

}  // namespace paddock::triggers
