#include "llmproxy/prompts.h"

#include <algorithm>

#include "llmproxy/dialect.h"

namespace paddock::llmproxy {
namespace {

constexpr size_t max_prompt_bytes = 200;
constexpr std::int64_t turns_at_once = 50;
// Text that comes with a tool's result sooner than this is the agent's, such as a skill's.
constexpr std::int64_t time_to_type_ms = 3000;

struct Outline {
  store::MaybeNumber parent;
  std::int64_t started_at = 0;
  std::int64_t ended_at = 0;
  bool is_a_subagents = false;
  bool brings_results = false;
  bool calls_tools = false;
  std::int64_t followed_by = 0;  // the first turn that continues it
  std::string text;
};
using Outlines = std::map<std::int64_t, Outline>;

bool has_part(std::string_view dialect_name, const Strings& messages, std::string_view kind) {
  const Dialect* dialect = dialect_named(dialect_name);
  return dialect != nullptr && std::ranges::any_of(messages, [&](const std::string& message) {
           return std::ranges::any_of(dialect->transcribe(message), [&](const Json& part) {
             return text_of(part, "kind") == kind;
           });
         });
}

void add_outline(Outlines& outlines, const store::Turn& turn) {
  const std::string& dialect = turn.facts.dialect;
  outlines[turn.number] = {.parent = turn.parent,
                           .started_at = turn.facts.started_at,
                           .ended_at = turn.ended_at,
                           .is_a_subagents = !turn.facts.agent.empty(),
                           .brings_results = has_part(dialect, turn.new_messages, "tool_result"),
                           .calls_tools = has_part(dialect, turn.reply.messages, "tool_call"),
                           .text = prompt_in(dialect, turn.new_messages)};
  const auto parent = outlines.find(turn.parent.value_or(0));
  if (parent != outlines.end() && parent->second.followed_by == 0)
    parent->second.followed_by = turn.number;
}

Prompts choose_prompts(const Outlines& outlines) {
  const bool has_tools =
      std::ranges::any_of(outlines, [](const auto& entry) { return entry.second.calls_tools; });
  Prompts prompts;
  std::int64_t call_ends_at = 0;  // the last turn that answers a call made so far
  for (const auto& [number, turn] : outlines) {
    const auto parent = outlines.find(turn.parent.value_or(0));
    const bool has_parent = parent != outlines.end();
    const bool is_within_a_call = !has_parent && number < call_ends_at;
    const bool came_with_results = has_parent && turn.brings_results &&
                                   turn.started_at - parent->second.ended_at < time_to_type_ms;
    const bool led_nowhere = has_tools && !turn.calls_tools && turn.followed_by == 0;
    if (!turn.text.empty() && !turn.is_a_subagents && !is_within_a_call && !came_with_results &&
        !led_nowhere)
      prompts[number] = turn.text;
    if (turn.calls_tools) call_ends_at = std::max(call_ends_at, turn.followed_by);
  }
  return prompts;
}

}  // namespace

std::string prompt_in(std::string_view dialect_name, const Strings& messages) {
  const Dialect* dialect = dialect_named(dialect_name);
  if (dialect == nullptr) return "";
  std::string prompt;
  for (const std::string& message : messages) {
    for (const Json& part : dialect->transcribe(message)) {
      if (text_of(part, "role") != "user" || text_of(part, "kind") != "text") continue;
      const std::string text(trim(text_of(part, "text")));
      // Agents put what they add themselves between tags.
      if (!text.empty() && !(text.starts_with('<') && text.ends_with('>'))) prompt = text;
    }
  }
  return shorten(prompt, max_prompt_bytes);
}

Task<Result<Prompts>> list_prompts(store::Store& store, Workers& workers, std::string sandbox) {
  Outlines outlines;
  for (std::int64_t after = 0;;) {
    CO_ASSIGN(const auto turns,
              co_await store.call(store::list_turns, sandbox, after, turns_at_once));
    if (turns.empty()) break;
    const auto outline = [&] {
      for (const store::Turn& turn : turns) add_outline(outlines, turn);
      return done;
    };
    co_await workers.run(outline);
    after = turns.back().number;
  }
  co_return choose_prompts(outlines);
}

}  // namespace paddock::llmproxy
