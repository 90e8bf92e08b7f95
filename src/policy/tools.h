#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "policy/known_tools.h"
#include "policy/rate.h"

namespace re2 {
class RE2;
}

namespace paddock::policy {

// One [[tools]] entry.
struct ToolRule {
  std::string name;      // a glob
  std::string kind;      // in place of a name; `match` is then for the command, path or URL
  std::string server;    // a glob; if set, only MCP calls to such a server fit
  std::string match;     // RE2
  std::string argument;  // if set, `match` is searched in that argument alone
  std::string action;    // empty: the entry only sets a rate
  std::optional<Rate> rate;
  std::shared_ptr<const re2::RE2> pattern;
  bool narrows = false;  // it is a caller's: no entry shields a call from it, and it shields none

  std::string text() const;
  bool operator==(const ToolRule& other) const;
};

ToolRule read_tool_rule(TomlTable& table);

struct ToolCall {
  std::string name;
  std::string arguments;   // JSON, unless `free_text`
  bool free_text = false;  // as a custom tool's input is
  std::string id;          // its caller's name for it
  std::string source;      // "model", "mcp" (from the jail to a server) or "api" (into the jail)
  std::string server;      // for "mcp": the host, or the name of a local server
  std::int64_t turn = 0;   // for "model"
};

// A rate that applies to a call, and the tool whose count it uses.
struct ToolLimit {
  ToolRule rule;
  std::string tool;
};

struct SpelledCall {
  std::string name;
  Json arguments;
};

struct ToolDecision {
  std::string action = "allow";
  std::string rule;               // empty where no entry decided
  std::vector<ToolLimit> limits;  // every entry that fits and has a rate
  bool for_one_server = false;    // the entry has a `server`
  bool in_doubt = false;          // it fits only because a part of the call cannot be read
  std::vector<SpelledCall>
      shown;  // for "ask": the call or those inside it, where all is written out
};

// Of all that a call does, the part with the strictest answer decides. What cannot be read fits
// each entry that denies or asks, and none that allows.
ToolDecision decide_tool(const std::vector<ToolRule>& rules, const KnownTools& known,
                         const ToolCall& call);

// Whether a server's tool is denied whatever its arguments are.
bool is_always_denied(const std::vector<ToolRule>& rules, const std::string& server,
                      const std::string& name);

}  // namespace paddock::policy
