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
  std::string subject;          // see selection.h
  bool shares_sandbox = false;  // with the other runs about its subject
  std::int64_t depth = 0;       // see chains.h

  // Of a message in Slack:
  std::string channel;
  std::string thread;
  std::string user;
  bool guest = false;
  std::string text;
  std::string time;
  std::string bot;  // the agent's own user
  JsonArray files;

  // Null unless it is JSON.
  Json parsed_payload() const;
  contract::Fields fields() {
    return {FIELD(test),           FIELD(payload), FIELD(event),   FIELD(delivery), FIELD(subject),
            FIELD(shares_sandbox), FIELD(depth),   FIELD(channel), FIELD(thread),   FIELD(user),
            FIELD(guest),          FIELD(text),    FIELD(time),    FIELD(bot),      FIELD(files)};
  }
};

// How a run ended, in none of the agent's words, since those go with its sandbox.
struct Ending {
  std::int64_t at = 0;
  std::optional<std::int64_t> exit_code;
  std::string error;  // empty for a success

  contract::Fields fields() { return {FIELD(at), FIELD(exit_code), FIELD(error)}; }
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
  StringMap posted;      // its messages in Slack
  std::string obstacle;  // why it last failed to start
  std::optional<contract::TriggerResult> result;
  std::optional<Ending> ending;

  // Of a message in Slack:
  std::string brought;  // what the agent is told of its thread and its files
  bool has_read_thread = false;
  Strings left_out;  // of that
  Strings unsent;    // of the agent's files

  // What the repeat of a run that failed begins with.
  static Progress after_a_failure(std::string_view what_failed);
  contract::Fields fields() {
    return {FIELD(after),   FIELD(attempt),         FIELD(waits),       FIELD(failures),
            FIELD(spent),   FIELD(history),         FIELD(redelivered), FIELD(stopped_by),
            FIELD(posted),  FIELD(obstacle),        FIELD(result),      FIELD(ending),
            FIELD(brought), FIELD(has_read_thread), FIELD(left_out),    FIELD(unsent)};
  }
};

// What a closed job keeps in place of its progress.
struct Remainder {
  std::optional<Ending> ending;
  std::string event;
  std::string delivery;
  std::optional<contract::TriggerResult> result;  // of a trial
  std::optional<Progress> if_repeated;            // see store::add_job

  contract::Fields fields() {
    return {FIELD(ending), FIELD(event), FIELD(delivery), FIELD(result), FIELD(if_repeated)};
  }
};

// An open job as types, with what the configuration said of it when it was taken up.
struct Errand {
  static Result<Errand> of(const Facilities& facilities, const store::Job& job);

  bool is_from_slack() const { return origin.empty(); }
  // Whether nobody waits for it.
  bool is_in_background() const { return !is_from_slack() && !order.test; }
  // Whether it is not to start, since runs seem to be setting each other off.
  bool ends_a_loop() const { return order.depth >= trigger.max_chain && !progress.after; }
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
