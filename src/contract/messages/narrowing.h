#pragma once

#include "contract/fields.h"

// What a caller may take away from its profile. None of it can add anything.

namespace paddock::contract {

struct Caps {
  std::optional<std::int64_t> max_turns;
  std::optional<std::int64_t> max_total_tokens;
  std::optional<double> max_cost_usd;

  Fields fields() { return {FIELD(max_turns), FIELD(max_total_tokens), FIELD(max_cost_usd)}; }
};

struct StricterTool {
  std::string action;
  std::string kind;
  std::string name;
  std::string server;
  std::string match;
  std::string argument;
  std::string rate;

  Fields fields() {
    return {FIELD(action).one_of("ask deny").omissible(),
            FIELD(kind).omissible(),
            FIELD(name).omissible(),
            FIELD(server).omissible(),
            FIELD(match).omissible(),
            FIELD(argument).omissible(),
            FIELD(rate).omissible()};
  }
};

struct LowerLimits {
  std::string memory;
  std::optional<double> cpus;
  std::optional<std::int64_t> pids;
  std::string disk;
  std::string output;
  std::string time;
  std::string idle;

  Fields fields() {
    return {FIELD(memory).omissible(), FIELD(cpus).omissible(),   FIELD(pids).omissible(),
            FIELD(disk).omissible(),   FIELD(output).omissible(), FIELD(time).omissible(),
            FIELD(idle).omissible()};
  }
};

struct Narrowing {
  bool no_network = false;
  Strings deny;
  std::vector<StricterTool> tools;
  LowerLimits limits;

  Fields fields() {
    return {FIELD(no_network).about("No host, forwarded port, credential, service or MCP server."),
            FIELD(deny).about("More rules for `network.deny`."),
            FIELD(tools).about("As `[[tools]]`. The stricter of these and the profile's decides."),
            FIELD(limits).about("As `[limits]`. One that is above the profile's is refused.")};
  }
};

// A sandbox stores this as JSON, so its members keep their names.
struct Bounds {
  Narrowing narrow;
  Caps budget;

  Fields fields() {
    return {FIELD(narrow).about("Holds for the sandbox's life, whatever its profile becomes."),
            FIELD(budget).about("For model calls. A cap that is above the profile's is refused.")};
  }
};

}  // namespace paddock::contract
