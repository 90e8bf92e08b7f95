#pragma once

#include "contract/events/kinds.h"

// The events of a jail and its commands.

namespace paddock::events {

struct JailStarted {
  Strings command;
  Strings credentials;
  std::int64_t landlock = 0;
  bool warm = false;
  Strings unenforced;
  std::string by;  // the actor of the API; or else, for the team's agent, one of the next two
  std::string trigger;
  std::string requester;

  Fields fields() {
    return {FIELD(command),
            FIELD(credentials),
            FIELD(landlock),
            FIELD(warm),
            FIELD(unenforced),
            FIELD(by).omissible(),
            FIELD(trigger).omissible(),
            FIELD(requester).omissible()};
  }
};
inline constexpr Kind<JailStarted> jail_started{"jail.started"};
inline constexpr Kind<Failure> jail_failed{"jail.failed"};
inline constexpr Kind<Nothing> jail_adopted{"jail.adopted"};

struct JailExec {
  Strings command;
  std::int64_t process = 0;
  std::string by;

  Fields fields() { return {FIELD(command), FIELD(process), FIELD(by).omissible()}; }
};
inline constexpr Kind<JailExec> jail_exec{"jail.exec"};

struct CommandEnded {
  std::int64_t process = 0;
  std::int64_t exit_code = -1;
  std::string reason;

  Fields fields() { return {FIELD(process), FIELD(exit_code), FIELD(reason)}; }
};
inline constexpr Kind<CommandEnded> command_ended{"command.ended"};

struct JailEnded {
  std::int64_t exit_code = -1;  // a dropped payload must not read as a success
  std::string reason;
  Strings runnables;
  std::optional<std::string> output;  // of a command that nobody was watching

  Fields fields() {
    return {FIELD(exit_code), FIELD(reason), FIELD(runnables).omissible(),
            FIELD(output).omissible()};
  }
};
inline constexpr Kind<JailEnded> jail_ended{"jail.ended"};

struct JailFrozen {
  std::string why;

  Fields fields() { return {FIELD(why)}; }
};
inline constexpr Kind<JailFrozen> jail_frozen{"jail.frozen"};

struct JailThawed {
  std::string by;

  Fields fields() { return {FIELD(by)}; }
};
inline constexpr Kind<JailThawed> jail_thawed{"jail.thawed"};

struct LimitHit {
  std::string limit;
  Json value;  // a number for the limit "names", and otherwise a text

  Fields fields() { return {FIELD(limit), FIELD(value)}; }
};
inline constexpr Kind<LimitHit> limit_hit{"limit.hit"};

struct Output {
  std::string stream;
  std::int64_t process = 0;
  std::string text;

  Fields fields() { return {FIELD(stream), FIELD(process), FIELD(text)}; }
};
inline constexpr Kind<Output> output{"output"};

struct OutputOmitted {
  std::int64_t bytes = 0;
  std::int64_t max_output = 0;

  Fields fields() { return {FIELD(bytes), FIELD(max_output)}; }
};
inline constexpr Kind<OutputOmitted> output_omitted{"output.omitted"};

}  // namespace paddock::events
