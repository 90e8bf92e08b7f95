#include "mcp/replies.h"

#include <algorithm>

#include "base/json.h"
#include "base/json_slices.h"
#include "http/sse.h"
#include "mcp/messages.h"

namespace paddock::mcp {
namespace {

constexpr size_t max_gist = 200;

// The event with other data, and its other fields as they were.
std::string with_data(const http::SseEvent& event, std::string_view data) {
  std::string changed;
  for (const std::string& line : split(event.raw, "\r\n")) {
    if (!line.starts_with("data")) changed.append(line).append("\n");
  }
  return fmt::format("{}data: {}\n\n", changed, replace_all(data, "\n", " "));
}

class ReadBody final : public http::Body {
 public:
  ReadBody(std::unique_ptr<http::Body> source, bool events, std::shared_ptr<ReplyReader> reader)
      : source_(std::move(source)), events_(events), reader_(std::move(reader)) {}

  Task<Result<std::string_view>> read() override {
    out_.clear();
    while (out_.empty() && !ended_) {
      CO_ASSIGN(const std::string_view piece, co_await source_->read());
      ended_ = piece.empty();
      if (gave_up_) co_return piece;
      if (events_) {
        co_await take_events(piece);
      } else {
        co_await take_json(piece);
      }
    }
    co_return std::string_view(out_);
  }
  http::Headers trailers() const override { return source_->trailers(); }

 private:
  Task<> take_events(std::string_view piece) {
    splitter_.feed(piece);
    while (const auto next = splitter_.next()) {
      const http::SseEvent& event = *next;
      if (event.name == "endpoint") reader_->on_endpoint(event.data);
      const std::optional<std::string> changed = co_await reader_->on_message(event.data);
      out_ += changed ? with_data(event, *changed) : event.raw;
    }
    gave_up_ = splitter_.rest().size() > max_message;
    if (ended_ || gave_up_) out_ += splitter_.rest();
  }

  Task<> take_json(std::string_view piece) {
    whole_ += piece;
    gave_up_ = whole_.size() > max_message;
    std::optional<std::string> changed;
    if (ended_) changed = co_await reader_->on_message(whole_);
    if (ended_ || gave_up_) out_ = changed ? std::move(*changed) : std::move(whole_);
  }

  std::unique_ptr<http::Body> source_;
  bool events_;
  std::shared_ptr<ReplyReader> reader_;
  http::SseSplitter splitter_;
  std::string whole_;
  std::string out_;
  bool ended_ = false;
  bool gave_up_ = false;
};

// Nothing where it stays as it is.
using Rewritten = Result<std::optional<std::string>>;

Rewritten filter_one(std::string_view message, const std::vector<policy::ToolRule>& rules,
                     const std::string& server) {
  ASSIGN(const std::string_view result, lenient::find_value(message, "result"));
  ASSIGN(const std::string_view list, lenient::find_value(result, "tools"));
  ASSIGN(const std::vector<std::string_view> tools, lenient::split_array(list));
  Strings kept;
  for (const std::string_view tool : tools) {
    ASSIGN(const std::string_view name, lenient::find_value(tool, "name"));
    if (!policy::is_always_denied(rules, server, unquoted(name))) kept.emplace_back(tool);
  }
  if (kept.size() == tools.size() || lenient::value_at(message, "jsonrpc").empty())
    return std::nullopt;
  return replace_slice(message, list, join_array(kept));
}

Rewritten filter_batch(std::string_view text, const std::vector<policy::ToolRule>& rules,
                       const std::string& server) {
  ASSIGN(const std::vector<std::string_view> messages, lenient::split_array(text));
  Strings batch;
  bool changed = false;
  for (const std::string_view message : messages) {
    ASSIGN(const std::optional<std::string> filtered, filter_one(message, rules, server));
    changed = changed || filtered.has_value();
    batch.push_back(filtered.value_or(std::string(message)));
  }
  if (!changed) return std::nullopt;
  return join_array(batch);
}

}  // namespace

std::optional<std::string> without_denied_tools(std::string_view message,
                                                const std::vector<policy::ToolRule>& rules,
                                                const std::string& server) {
  const auto denies = [](const policy::ToolRule& rule) { return rule.action == "deny"; };
  if (!contains(message, "\"tools\"") || std::ranges::none_of(rules, denies)) return std::nullopt;
  const auto filter = trim(message).starts_with('[') ? filter_batch : filter_one;
  Rewritten filtered = filter(message, rules, server);
  if (filtered) return std::move(*filtered);
  // Only an escape could spell the key in another way.
  if (!contains(message, "\"jsonrpc\"") && !contains(message, "\\u00")) return std::nullopt;
  const Error why = filtered.error().within("the server's reply may list denied tools");
  return error_message(lenient::value_at(message, "id"), internal_error, why.message);
}

std::string gist_of(std::string_view message) {
  std::string text = unquoted(lenient::value_at(lenient::value_at(message, "error"), "message"));
  const std::string_view content =
      lenient::value_at(lenient::value_at(message, "result"), "content");
  if (const auto parts = lenient::split_array(content)) {
    for (const std::string_view part : *parts) {
      if (text.empty()) text = unquoted(lenient::value_at(part, "text"));
    }
  }
  // Escapes lengthen it, and so does the mark of a cut.
  text = printable(shorten(text, max_gist), "\n\t");
  return text.size() <= max_gist ? text : shorten(text, max_gist - 4);
}

void read_reply(http::Response& response, std::shared_ptr<ReplyReader> reader) {
  if (!response.body || response.status != 200 || response.headers.has("content-encoding")) return;
  response.headers.remove("content-length");
  response.body = std::make_unique<ReadBody>(std::move(response.body), is_event_stream(response),
                                             std::move(reader));
}

}  // namespace paddock::mcp
