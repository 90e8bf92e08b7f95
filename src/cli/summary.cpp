#include "cli/summary.h"

#include "base/units.h"

namespace paddock::cli {
namespace {

// With the sandbox gone, "paddock allow NAME RULE" is of no use, but the rule is.
std::string fix_for(const Json& refusal, bool kept) {
  constexpr std::string_view command = "paddock allow ";
  std::string fix = text_of(refusal, "fix");
  if (kept || !fix.starts_with(command)) return fix;
  return "run again with --allow" + fix.substr(fix.find(' ', command.size()));
}

std::string describe_work(const Json& exit) {
  const std::int64_t turns = number_of(exit, "turns");
  std::string time = format_duration(Duration(number_of(exit, "duration_ms")));
  if (turns == 0) return time;
  const Json& cost = member(exit, "cost_usd");
  const double dollars = cost.is_double() ? cost.get_double() : 0;
  const std::string price =
      fmt::format("about ${:.{}f} at list prices", dollars, dollars < 0.01 ? 4 : 2);
  return fmt::format("{}, {} turn{}, {}", time, turns, turns == 1 ? "" : "s",
                     cost.is_number() ? price : "cost unknown");
}

}  // namespace

Strings describe_refusals(const Json& exit, bool kept) {
  Strings lines;
  for (const Json& refusal : array_of(exit, "refused")) {
    const std::int64_t count = number_of(refusal, "count");
    lines.push_back(fmt::format("refused {}{}: {}", text_of(refusal, "what"),
                                count > 1 ? fmt::format(" ({} times)", count) : "",
                                text_of(refusal, "why")));
    if (const std::string fix = fix_for(refusal, kept); !fix.empty()) {
      lines.push_back(fmt::format("  to allow it: {}", fix));
    }
  }
  return lines;
}

Strings summarize(const Json& exit, const std::string& name, bool kept, bool for_a_person) {
  Strings lines = describe_refusals(exit, kept);
  if (const Strings files = strings_of(exit, "runnables"); !files.empty()) {
    lines.push_back("read these changed files before your tools run them: " + join(files, ", "));
  }
  const StringMap causes{{"stopped", "was stopped after"},
                         {"lost", "was killed from outside after"}};
  const auto cause = causes.find(text_of(exit, "reason"));
  const bool talked = number_of(exit, "turns") > 0;
  if (member(exit, "duration_ms").is_number() &&
      (for_a_person || talked || !lines.empty() || cause != causes.end())) {
    lines.push_back(fmt::format(
        "{} {} {}{}", name, cause != causes.end() ? cause->second : "ran for", describe_work(exit),
        talked && kept ? fmt::format("; see `paddock history {}`", name) : ""));
  }
  return lines;
}

}  // namespace paddock::cli
