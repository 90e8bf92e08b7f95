#include "mcp/replies.h"

#include "http/sse.h"
#include "mcp/messages.h"
#include "mcp/slices.h"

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

std::optional<std::string> filter_one(std::string_view message,
                                      const std::vector<policy::ToolRule>& rules,
                                      const std::string& server) {
  const std::string_view list = slice_of(slice_of(message, "result"), "tools");
  const std::vector<std::string_view> tools = items_of(list);
  Strings kept;
  for (const std::string_view tool : tools) {
    if (!policy::is_always_denied(rules, server, unquoted(slice_of(tool, "name"))))
      kept.emplace_back(tool);
  }
  if (kept.size() == tools.size() || slice_of(message, "jsonrpc").empty()) return std::nullopt;
  return splice(message, list, fmt::format("[{}]", join(kept, ",")));
}

}  // namespace

std::optional<std::string> without_denied_tools(std::string_view message,
                                                const std::vector<policy::ToolRule>& rules,
                                                const std::string& server) {
  if (!contains(message, "\"tools\"")) return std::nullopt;
  if (!trim(message).starts_with('[')) return filter_one(message, rules, server);
  Strings batch;
  bool changed = false;
  for (const std::string_view item : items_of(message)) {
    const auto filtered = filter_one(item, rules, server);
    changed = changed || filtered.has_value();
    batch.push_back(filtered.value_or(std::string(item)));
  }
  if (!changed) return std::nullopt;
  return fmt::format("[{}]", join(batch, ","));
}

std::string gist_of(std::string_view message) {
  std::string text = unquoted(slice_of(slice_of(message, "error"), "message"));
  for (const std::string_view part : items_of(slice_of(slice_of(message, "result"), "content"))) {
    if (text.empty()) text = unquoted(slice_of(part, "text"));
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
