#include "llmproxy/calls.h"

#include <algorithm>

#include "base/json_slices.h"

namespace paddock::llmproxy {
namespace {

constexpr size_t max_calls = 1000;

bool is_list(const WireReply& reply) {
  return !reply.streamed && trim(reply.bytes).starts_with('[');
}

Result<Events> events_of(const WireReply& reply) {
  if (reply.streamed) return events_in(reply.bytes);
  std::vector<std::string_view> chunks{trim(reply.bytes)};
  if (is_list(reply)) {
    ASSIGN(chunks, split_array(reply.bytes));
  }
  Events events;
  events.reserve(chunks.size());
  for (const std::string_view chunk : chunks) events.push_back({.data = std::string(chunk)});
  return events;
}

std::string spelt(const http::SseEvent& event) {
  if (!event.raw.empty()) return event.raw;
  const std::string name = event.name.empty() ? "" : fmt::format("event: {}\n", event.name);
  return fmt::format("{}data: {}\n\n", name, replace_all(event.data, "\n", " "));
}

bool has_stray_call(const Dialect& dialect, const http::SseEvent& event) {
  const size_t start = event.raw.find('{');
  return event.data.empty() && start != std::string::npos &&
         dialect.calls().carries_call(trim(std::string_view(event.raw).substr(start)));
}

}  // namespace

Events events_in(std::string_view stream) {
  http::SseSplitter splitter;
  splitter.feed(stream);
  Events events;
  while (auto event = splitter.next()) events.push_back(std::move(*event));
  std::string rest(splitter.rest());
  if (rest.empty()) return events;
  // Some clients act on a last event that lacks its blank line.
  splitter.feed("\n\n");
  events.push_back(splitter.next().value_or(http::SseEvent()));
  events.back().raw = std::move(rest);
  return events;
}

bool carries_call(const Dialect& dialect, const http::SseEvent& event) {
  return dialect.calls().carries_call(trim(event.data)) || has_stray_call(dialect, event);
}

Result<Calls> WireReply::calls() const {
  ASSIGN(const Events events, events_of(*this));
  bool any = false;
  for (const http::SseEvent& event : events) {
    if (has_stray_call(*dialect, event)) return ambiguous("a call is outside the stream's events");
    any = any || carries_call(*dialect, event);
  }
  if (!any) return Calls();
  ASSIGN(Calls found, dialect->calls().calls_in(events));
  if (found.size() > max_calls) return fail("the reply has over {} tool calls", max_calls);
  return found;
}

Result<WireReply> WireReply::without(const Notices& notices) const {
  if (joined_notices(notices).empty()) return *this;
  ASSIGN(Events events, events_of(*this));
  ASSIGN(events, dialect->calls().without(std::move(events), notices));
  Strings pieces;
  pieces.reserve(events.size());
  for (const http::SseEvent& event : events) pieces.push_back(streamed ? spelt(event) : event.data);
  return WireReply{dialect, streamed, is_list(*this) ? join_array(pieces) : join(pieces, "")};
}

Result<Strings> WireReply::messages() const {
  const auto assemble = [&]() -> Result<store::Reply> {
    if (!streamed) return dialect->parse_reply(Operation::Generate, bytes);
    const auto assembler = dialect->new_assembler(false);
    for (const http::SseEvent& event : events_in(bytes)) {
      ASSIGN(const Progress progress, assembler->take(event));
      if (progress == Progress::Complete) break;
    }
    return assembler->finish();
  };
  ASSIGN(store::Reply reply, assemble());
  return std::move(reply.messages);
}

std::string notice_for(const policy::ToolCall& call, std::string_view why) {
  return fmt::format("{} \"{}\" run: {}.", notice_opening, printable(shorten(call.name, 100)), why);
}

Result<Strings> messages_while_held(const WireReply& reply) {
  ASSIGN(const Calls calls, reply.calls());
  if (calls.empty()) return Strings();
  Notices notices;
  notices.reserve(calls.size());
  for (const policy::ToolCall& call : calls)
    notices.push_back(notice_for(call, "it has not been allowed"));
  ASSIGN(const WireReply held, reply.without(notices));
  return held.messages();
}

Error ambiguous(std::string_view what) {
  return fail(Fault::Invalid, "its tool calls can be read in more than one way: {}", what);
}

std::string joined_notices(const Notices& notices) {
  Strings given = notices;
  std::erase(given, "");
  return join(given, "\n");
}

}  // namespace paddock::llmproxy
