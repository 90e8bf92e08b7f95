#include "cli/summary.h"

#include "base/units.h"
#include "cli/render.h"

namespace paddock::cli {
namespace {

// With the sandbox gone, "paddock allow NAME RULE" is of no use, but the rule is.
std::string fix_for(const contract::Refused& refusal, bool kept) {
  constexpr std::string_view command = "paddock allow ";
  std::string fix = refusal.fix;
  if (kept || !fix.starts_with(command)) return fix;
  return "run again with --allow" + fix.substr(fix.find(' ', command.size()));
}

std::string describe_work(const contract::Exit& exit) {
  const std::int64_t turns = exit.turns.value_or(0);
  std::string time = format_duration(Duration(exit.duration_ms.value_or(0)));
  if (turns == 0) return time;
  const double dollars = exit.known_cost_usd.value_or(exit.cost_usd.value_or(0));
  Strings facts{time, counted(turns, "turn")};
  if (dollars > 0) {
    facts.push_back(fmt::format("about ${:.{}f} at list prices", dollars, dollars < 0.01 ? 4 : 2));
  } else if (exit.cost_usd) {
    facts.emplace_back("no cost");
  }
  if (exit.unpriced) facts.push_back(render_unpriced(*exit.unpriced));
  return join(facts, ", ");
}

}  // namespace

Strings describe_refusals(const contract::Exit& exit, bool kept) {
  Strings lines;
  for (const contract::Refused& refusal : exit.refused.value_or(std::vector<contract::Refused>())) {
    const std::int64_t count = refusal.count;
    lines.push_back(fmt::format("refused {}{}: {}", refusal.what,
                                count > 1 ? fmt::format(" ({} times)", count) : "", refusal.why));
    if (const std::string fix = fix_for(refusal, kept); !fix.empty()) {
      lines.push_back(fmt::format("  to allow it: {}", fix));
    }
  }
  return lines;
}

Strings summarize(const contract::Exit& exit, const std::string& name, bool kept,
                  bool for_a_person) {
  Strings lines = describe_refusals(exit, kept);
  if (const Strings files = exit.runnables.value_or(Strings()); !files.empty()) {
    lines.push_back("read these changed files before your tools run them: " + join(files, ", "));
  }
  const StringMap causes{
      {"stopped", "was stopped after"},
      {"disk-quota", "ran out of its caller's disk quota, and was stopped after"},
      {"grant-withdrawn", "lost the grant of its profile, and was stopped after"},
      {"lost", "was killed from outside after"}};
  const auto cause = causes.find(exit.reason);
  const bool talked = exit.turns.value_or(0) > 0;
  if (exit.duration_ms && (for_a_person || talked || !lines.empty() || cause != causes.end())) {
    lines.push_back(fmt::format(
        "{} {} {}{}", name, cause != causes.end() ? cause->second : "ran for", describe_work(exit),
        talked && kept ? fmt::format("; see `paddock history {}`", name) : ""));
  }
  return lines;
}

}  // namespace paddock::cli
