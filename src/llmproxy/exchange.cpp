#include "llmproxy/exchange.h"

namespace paddock::llmproxy {
namespace {

class RecordedStream final : public http::Body {
 public:
  RecordedStream(Loop& loop, std::unique_ptr<Exchange> exchange, std::unique_ptr<http::Body> source)
      : loop_(loop),
        exchange_(std::move(exchange)),
        source_(std::move(source)),
        assembler_(exchange_->dialect().new_assembler()) {}
  RecordedStream(const RecordedStream&) = delete;
  ~RecordedStream() override {
    if (!settled_) loop_.spawn(exchange_->give_up("llm.failed", 200, "the client went away"));
  }

  Task<Result<std::string_view>> read() override {
    released_.clear();
    while (released_.empty() && !ended_) {
      const auto piece = co_await source_->read();
      if (!piece) {
        co_await settle_as_failed(piece.error().message);
        co_return piece.error();
      }
      co_await take(*piece);
    }
    co_return std::string_view(released_);
  }

 private:
  Task<> take(std::string_view piece) {
    received_ += piece.size();
    if (received_ > max_reply_bytes) {
      co_await withhold("the reply is larger than " + format_size(max_reply_bytes));
      co_return;
    }
    splitter_.feed(piece);
    while (!ended_) {
      const std::optional<http::SseEvent> event = splitter_.next();
      if (!event) break;
      co_await take_event(*event, event->raw);
    }
    if (!piece.empty() || ended_) co_return;
    // Some clients act on a last event that lacks its blank line.
    const std::string rest(splitter_.rest());
    splitter_.feed("\n\n");
    const http::SseEvent last = splitter_.next().value_or(http::SseEvent());
    co_await take_event(last, rest);
    co_await settle_as_failed("the stream ended before the reply did");
    ended_ = true;
  }

  Task<> take_event(const http::SseEvent& event, std::string_view bytes) {
    const Result<bool> complete = settled_ ? Result<bool>(false) : assembler_->take(event);
    if (!complete && complete.error().kind == Fault::Invalid) {
      co_await withhold(complete.error().message);
      co_return;
    }
    if (!complete) {
      co_await settle_as_failed(complete.error().message);
    } else if (*complete) {
      const Status committed = co_await commit();
      if (!committed) {
        co_await withhold(committed.error().message);
        co_return;
      }
    }
    released_ += bytes;
  }

  Task<Status> commit() {
    CO_ASSIGN(const store::Reply reply, assembler_->finish());
    CO_TRY(co_await exchange_->commit(reply));
    settled_ = true;
    co_return done;
  }

  Task<> withhold(std::string why) {
    co_await settle_as_failed(why);
    released_ += exchange_->dialect().error_event("Paddock cannot record this turn: " + why);
    ended_ = true;
  }

  Task<> settle_as_failed(std::string why) {
    if (!std::exchange(settled_, true)) co_await exchange_->give_up("llm.failed", 200, why);
  }

  Loop& loop_;
  std::unique_ptr<Exchange> exchange_;
  std::unique_ptr<http::Body> source_;
  std::unique_ptr<ReplyAssembler> assembler_;
  http::SseSplitter splitter_;
  std::string released_;
  size_t received_ = 0;
  bool settled_ = false;
  bool ended_ = false;
};

}  // namespace

Status Exchange::set_request(std::string body, const Strings& earlier) {
  body_ = std::move(body);
  ASSIGN(ModelRequest request, dialect_.parse_request(body_));
  facts_.model = request.model;
  parts_ = std::move(request.parts);
  if (earlier.empty()) return done;

  Strings resent;
  for (const std::string& message : earlier) resent.push_back(dialect_.for_resending(message));
  std::erase(resent, "");
  parts_.messages.insert(parts_.messages.begin(), resent.begin(), resent.end());
  std::string whole = parts_.joined();
  if (whole.size() > max_request_bytes) {
    return fail(Fault::TooLarge, "the conversation has outgrown {}; start one under a new name",
                format_size(max_request_bytes));
  }
  return set_request(std::move(whole), {});
}

Task<Result<std::int64_t>> Exchange::commit(store::Reply reply) {
  const store::NewTurn turn{facts_, parts_, std::move(reply), [this](std::string_view message) {
                              return dialect_.normalize(message);
                            }};
  auto number = co_await timeline_.store().call(store::append_turn, timeline_.sandbox(), turn);
  claim_ = Cleanup();
  co_return number;
}

Task<> Exchange::give_up(std::string_view kind, int status, std::string_view why) {
  claim_ = Cleanup();
  JsonObject event{{"host", facts_.host},
                   {"model", facts_.model},
                   {"status", status},
                   {"why", printable(shorten(why, 400))}};
  if (!facts_.conversation.empty()) event["conversation"] = facts_.conversation;
  return store::record_quietly(timeline_, std::string(kind), std::move(event));
}

std::unique_ptr<http::Body> record_stream(Loop& loop, std::unique_ptr<Exchange> exchange,
                                          std::unique_ptr<http::Body> source) {
  return std::make_unique<RecordedStream>(loop, std::move(exchange), std::move(source));
}

}  // namespace paddock::llmproxy
