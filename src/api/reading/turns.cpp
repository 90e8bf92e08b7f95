#include "api/reading/turns.h"

#include <set>
#include <span>

#include "api/reading/markdown.h"
#include "api/views.h"
#include "llmproxy/dialect.h"
#include "policy/known_tools.h"
#include "policy/script_calls.h"

namespace paddock::api {
namespace {

// Agents' requests wait for the same thread of the store.
constexpr std::int64_t turns_in_a_batch = 25;
constexpr size_t max_page_turns = 200;
constexpr size_t full_page_bytes = 8 * mib;
constexpr size_t max_result_bytes = 4000;

using Parts = std::vector<contract::ReadablePart>;

Parts parts_of(const store::Turn& turn, const Strings& messages) {
  Parts parts;
  for (contract::Part& part : transcript_of(turn, messages))
    static_cast<contract::Part&>(parts.emplace_back()) = std::move(part);
  return parts;
}

// The JavaScript of a call, if its tool takes that.
std::optional<std::string> script_in(const contract::Part& call) {
  static const policy::KnownTools known = policy::with_shipped_tools({});
  const auto tool = known.find(lower(call.name.value_or("")));
  if (tool == known.end() || tool->second.script.empty()) return std::nullopt;
  const auto arguments = parse_json(call.text);
  if (!arguments || !arguments->is_object()) return call.text;
  for (const std::string& name : tool->second.script) {
    if (member(*arguments, name).is_string()) return text_of(*arguments, name);
  }
  return std::nullopt;
}

std::vector<contract::ScriptedCall> spelled_out_calls(std::string_view script) {
  std::vector<contract::ScriptedCall> calls;
  for (const policy::ScriptCall& call : policy::calls_in_script(script)) {
    if (call.name.empty() || !call.is_spelled_out()) return {};
    const auto* text = call.input.if_string();
    calls.push_back({call.name, text != nullptr ? std::string(*text) : to_text(call.input)});
  }
  return calls;
}

void prepare(contract::ReadablePart& part, bool whole) {
  if (part.kind == "text" && part.role == "assistant") part.markdown = structure_of(part.text);
  if (part.kind == "tool_call") {
    if (const auto script = script_in(part)) part.script = spelled_out_calls(*script);
  }
  if (part.kind == "tool_result" && !whole && part.text.size() > max_result_bytes) {
    part.bytes = std::ssize(part.text);
    part.text = shorten(part.text, max_result_bytes);
  }
}

void mark_withheld_calls(const store::Turn& turn, Parts& reply) {
  if (turn.delivered.empty()) return;
  std::set<std::string> delivered;
  for (const contract::Part& part : transcript_of(turn, turn.delivered)) {
    if (part.kind == "tool_call") delivered.insert(part.id.value_or(""));
  }
  for (contract::ReadablePart& part : reply) {
    if (part.kind == "tool_call" && !delivered.contains(part.id.value_or(""))) part.withheld = true;
  }
}

contract::ReadableTurn readable(const store::Turn& turn, bool whole) {
  contract::ReadableTurn shown{.turn = turn.number,
                               .parent = turn.parent,
                               .thread = turn.thread,
                               .agent = contract::unless_empty(turn.facts.agent),
                               .model = turn.facts.model,
                               .started_at = format_time(turn.facts.started_at),
                               .ended_at = format_time(turn.ended_at),
                               .stop_reason = turn.reply.stop_reason,
                               .priced = turn.priced,
                               .request = parts_of(turn, turn.new_messages),
                               .reply = parts_of(turn, turn.reply.messages)};
  if (turn.cost) shown.cost_usd = dollars(static_cast<double>(*turn.cost));
  for (contract::ReadablePart& part : shown.request) prepare(part, whole);
  for (contract::ReadablePart& part : shown.reply) prepare(part, whole);
  mark_withheld_calls(turn, shown.reply);
  return shown;
}

size_t bytes_of(const store::Turn& turn) {
  size_t bytes = 0;
  for (const std::string& message : turn.new_messages) bytes += message.size();
  for (const std::string& message : turn.reply.messages) bytes += message.size();
  return bytes;
}

// What an agent asks on the side, as for a title, comes with no tools.
Task<Result<bool>> offers_tools(Call& call, std::string sandbox, const store::Turn& turn) {
  const llmproxy::Dialect* dialect = llmproxy::dialect_named(turn.facts.dialect);
  if (dialect == nullptr) co_return true;
  CO_ASSIGN(const std::string body,
            co_await call.facilities.store.call(store::request_of_turn, sandbox, turn.number));
  const auto look = [&] {
    const auto request = dialect->parse_request("", body);
    return !request || request->offers_tools;
  };
  co_return co_await call.facilities.workers.run(look);
}

}  // namespace

RawReply read_conversation(Call& call, const contract::ReadingQuery& request) {
  CO_ASSIGN(const auto record, co_await call.sandbox());
  const std::int64_t batch = request.whole ? 1 : turns_in_a_batch;
  contract::Reading page;
  std::int64_t after = request.after;
  size_t bytes = 0;
  for (bool has_room = true; has_room;) {
    CO_ASSIGN(const auto turns,
              co_await call.facilities.store.call(store::list_turns, record.id, after, batch));
    const auto add = [&] {
      for (const store::Turn& turn : turns) {
        page.turns.push_back(readable(turn, request.whole));
        bytes += bytes_of(turn);
        after = turn.number;
      }
      return done;
    };
    co_await call.facilities.workers.run(add);
    auto shown = std::span(page.turns).last(turns.size());
    for (size_t at = 0; at < turns.size(); ++at) {
      if (turns[at].parent) continue;
      CO_ASSIGN(shown[at].offers_tools, co_await offers_tools(call, record.id, turns[at]));
    }
    page.more = std::ssize(turns) == batch;
    has_room = page.more && !request.whole && page.turns.size() < max_page_turns &&
               bytes < full_page_bytes;
  }
  const auto render = [&] { return json_response(contract::encode(page)); };
  co_return co_await call.facilities.workers.run(render);
}

}  // namespace paddock::api
