#include "cli/summary.h"

#include "base/units.h"

namespace paddock::cli {
namespace {

// With the sandbox gone, "paddock allow NAME RULE" is of no use, but the rule is.
std::string fix_for(const Json& refusal, const std::string& name, bool kept) {
  std::string fix = text_of(refusal, "fix");
  const std::string command = fmt::format("paddock allow {} ", name);
  if (kept || !fix.starts_with(command)) return fix;
  return "run again with --allow " + fix.substr(command.size());
}

}  // namespace

Strings summarize(const Json& exit, const std::string& name, bool kept) {
  const StringMap causes{{"time", "reached limits.time and was stopped"},
                         {"stopped", "was stopped"},
                         {"lost", "was killed from outside"}};
  Strings lines;
  if (const auto cause = causes.find(text_of(exit, "reason")); cause != causes.end()) {
    lines.push_back(fmt::format("{} {}", name, cause->second));
  }
  for (const Json& refusal : array_of(exit, "refused")) {
    const std::int64_t count = number_of(refusal, "count");
    lines.push_back(fmt::format("refused {}{}: {}", text_of(refusal, "what"),
                                count > 1 ? fmt::format(" ({} times)", count) : "",
                                text_of(refusal, "why")));
    if (const std::string fix = fix_for(refusal, name, kept); !fix.empty()) {
      lines.push_back(fmt::format("  to allow it: {}", fix));
    }
  }
  if (const std::int64_t turns = number_of(exit, "turns"); turns > 0) {
    lines.push_back(fmt::format("{} turn{} in {}{}", turns, turns == 1 ? "" : "s",
                                format_duration(Duration(number_of(exit, "duration_ms"))),
                                kept ? fmt::format("; see `paddock history {}`", name) : ""));
  }
  return lines;
}

}  // namespace paddock::cli
