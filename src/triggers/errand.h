#pragma once

#include "config/trigger_config.h"
#include "contract/messages/triggers.h"
#include "sandbox/facilities.h"
#include "store/jobs.h"

namespace paddock::triggers {

// What a job asks for. This and Progress are stored, so a member's name and meaning must stay.
struct Order {
  bool test = false;  // its result is printed in place of being delivered
  std::optional<std::string> payload;
  std::string event;
  std::string delivery;

  // Of a message in Slack:
  std::string channel;
  std::string thread;
  std::string user;
  bool guest = false;
  std::string text;
  std::string time;
  std::string bot;  // the agent's own user
  JsonArray files;

  contract::Fields fields() {
    return {FIELD(test),    FIELD(payload), FIELD(event), FIELD(delivery),
            FIELD(channel), FIELD(thread),  FIELD(user),  FIELD(guest),
            FIELD(text),    FIELD(time),    FIELD(bot),   FIELD(files)};
  }
};

// How far a job has come.
struct Progress {
  std::optional<std::int64_t> after;  // where this attempt begins on its sandbox's timeline
  std::int64_t attempt = 1;           // one more for each jail that was lost
  std::int64_t waits = 0;             // for the daily cap
  std::int64_t failures = 0;          // to start
  std::string spent;                  // the allowance that it waits to see changed
  std::string history;                // of its earlier attempts, for the agent
  bool redelivered = false;
  std::string stopped_by;
  StringMap posted;  // its messages in Slack
  std::optional<contract::TriggerResult> result;

  // Of a message in Slack:
  std::string brought;  // what the agent is told of its thread and its files
  bool has_read_thread = false;
  Strings left_out;  // of that
  Strings unsent;    // of the agent's files

  contract::Fields fields() {
    return {FIELD(after),    FIELD(attempt), FIELD(waits),       FIELD(failures),
            FIELD(spent),    FIELD(history), FIELD(redelivered), FIELD(stopped_by),
            FIELD(posted),   FIELD(result),  FIELD(brought),     FIELD(has_read_thread),
            FIELD(left_out), FIELD(unsent)};
  }
};

// An open job as types, with what the configuration said of it when it was taken up.
struct Errand {
  static Result<Errand> of(const Facilities& facilities, const store::Job& job);

  bool is_from_slack() const { return origin.empty(); }
  // Whether nobody waits for it.
  bool is_in_background() const { return !is_from_slack() && !order.test; }
  // Empty if the configuration no longer allows it. Nothing that was sent has a say.
  std::string profile() const;
  // Stores `progress`.
  Task<Status> save() const;

  const Facilities& facilities;
  std::int64_t id = 0;
  std::string origin;
  std::string lane;
  Order order;
  Progress progress;
  config::AgentLoop agent;
  config::Trigger trigger;  // with no profile if it has left the configuration
};

}  // namespace paddock::triggers
