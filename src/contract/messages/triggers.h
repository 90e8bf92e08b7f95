#pragma once

#include "contract/fields.h"

namespace paddock::contract {

struct TriggerTest {
  std::string event;

  Fields fields() { return {FIELD(event).about("The name of GitHub's event.")}; }
};

struct TriggerResult {
  bool ok = false;
  std::optional<std::string> error;
  std::optional<std::int64_t> exit_code;
  std::string output;
  std::string sandbox;
  bool interrupted = false;

  Fields fields() {
    return {FIELD(ok),     FIELD(error),   FIELD(exit_code),
            FIELD(output), FIELD(sandbox), FIELD(interrupted)};
  }
};

struct TriggerRun {
  static constexpr auto schema = "TriggerRun";
  std::int64_t id = 0;
  std::optional<std::string> trigger;
  std::string sandbox;
  std::string received_at;
  std::string state = "unknown";
  std::string event;
  std::string delivery;
  std::optional<std::string> ended_at;
  std::optional<std::int64_t> exit_code;
  std::optional<std::string> error;

  Fields fields() {
    return {FIELD(id),
            FIELD(trigger).about("Null for a message in Slack."),
            FIELD(sandbox),
            FIELD(received_at).time(),
            FIELD(state).one_of("queued running delivering succeeded failed unknown"),
            FIELD(event),
            FIELD(delivery),
            FIELD(ended_at).time(),
            FIELD(exit_code),
            FIELD(error).about("Why it failed, or why it has not been able to start yet.")};
  }
};

struct TriggerRunsQuery {
  std::string trigger;
  std::optional<std::int64_t> before;

  Fields fields() { return {FIELD(trigger), FIELD(before).about("The last `id` of a page.")}; }
};

struct TriggerRuns {
  std::vector<TriggerRun> runs;
  bool has_more = false;

  Fields fields() { return {FIELD(runs), FIELD(has_more)}; }
};

}  // namespace paddock::contract
