#include "llmproxy/reply_bodies.h"

namespace paddock::llmproxy {
namespace {

Task<> store_receipt(store::Timeline timeline, std::int64_t turn, bool delivered, bool is_stock) {
  const std::string state = delivered ? "delivered" : "lost";
  // A client that resends everything makes a branch of its own by repeating itself.
  if (delivered && is_stock) {
    ignore(co_await timeline.store().call(store::drop_reply, timeline.sandbox(), turn));
  } else {
    ignore(co_await timeline.store().call(store::mark_reply, timeline.sandbox(), turn, state));
  }
}

class SignedBody final : public http::Body {
 public:
  SignedBody(std::string bytes, std::unique_ptr<Receipt> receipt)
      : source_(http::string_body(std::move(bytes))), receipt_(std::move(receipt)) {}

  Task<Result<std::string_view>> read() override {
    CO_ASSIGN(const std::string_view piece, co_await source_->read());
    if (piece.empty() && receipt_) receipt_->sign();
    co_return piece;
  }
  std::optional<std::uint64_t> length() const override { return source_->length(); }

 private:
  std::unique_ptr<http::Body> source_;
  std::unique_ptr<Receipt> receipt_;
};

class RecordedStream final : public http::Body {
 public:
  RecordedStream(std::unique_ptr<Exchange> exchange, http::Response& response,
                 std::shared_ptr<Handover> handover)
      : exchange_(std::move(exchange)),
        source_(std::move(response.body)),
        content_type_(response.headers.get("content-type")),
        handover_(std::move(handover)),
        assembler_(exchange_->dialect().new_assembler(exchange_->has_metering_added())) {}
  RecordedStream(const RecordedStream&) = delete;
  ~RecordedStream() override {
    if (!settled_)
      exchange_->context().loop.spawn(
          exchange_->give_up(200, "the client went away", charge_so_far()));
  }

  Task<Result<std::string_view>> read() override {
    released_.clear();
    while (released_.empty() && !ended_) {
      const auto piece = co_await source_->read();
      if (!piece) {
        co_await settle_as_failed(piece.error().message, charge_so_far());
        co_return piece.error();
      }
      co_await take(*piece);
    }
    co_return std::string_view(released_);
  }

 private:
  store::Charge charge_so_far() const {
    return exchange_->partial_charge(assembler_->usage_so_far(), assembler_->output_bytes());
  }

  // The agent tries again, so a call that gave it nothing is no turn. Input that was reported may
  // still be billed.
  std::optional<store::Charge> charge_for_providers_error() const {
    const bool has_output = assembler_->output_bytes() > 0;
    if (!has_output && assembler_->usage_so_far().tokens() == 0) return std::nullopt;
    store::Charge charge = charge_so_far();
    charge.counts_as_turn = charge.counts_as_turn && has_output;
    return charge;
  }

  Task<> stay_within_budget() {
    const std::optional<Denial> denial = co_await exchange_->keep_up_with(*assembler_);
    if (!denial) co_return;
    const std::string why = "the reply was cut off: " + denial->why;
    co_await settle_as_failed(why, charge_so_far());
    const Dialect& dialect = exchange_->dialect();
    released_ +=
        dialect.as_event(dialect.error_body(denial->status, denial->reason, "Paddock: " + why));
    source_.reset();
    ended_ = true;
  }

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
    if (!piece.empty() && !settled_ && !is_ending_) co_await stay_within_budget();
    if (!piece.empty() || ended_) co_return;
    // Some clients act on a last event that lacks its blank line.
    const std::string rest(splitter_.rest());
    splitter_.feed("\n\n");
    const http::SseEvent last = splitter_.next().value_or(http::SseEvent());
    co_await take_event(last, rest);
    if (is_ending_ && !settled_) co_await commit();
    co_await settle_as_failed("the stream ended before the reply did", charge_so_far());
    ended_ = true;
  }

  Task<> take_event(const http::SseEvent& event, std::string_view bytes) {
    if (settled_) {
      released_ += bytes;
      co_return;
    }
    const Result<Progress> progress = assembler_->take(event);
    if (!progress && progress.error().kind == Fault::Invalid) {
      co_await withhold(progress.error().message);
    } else if (!progress) {
      co_await settle_as_failed(progress.error().message, charge_for_providers_error());
      released_.append(std::exchange(held_, {})).append(bytes);
    } else {
      is_ending_ = is_ending_ || *progress != Progress::Open;
      if (*progress != Progress::Unasked) pass_on(bytes);
      if (*progress == Progress::Complete) co_await commit();
    }
  }

  void pass_on(std::string_view bytes) {
    (is_ending_ ? held_ : released_) += bytes;
    sent_ += bytes;
  }

  Task<> commit() {
    auto reply = assembler_->finish();
    if (!reply) {
      co_await withhold(reply.error().message);
      co_return;
    }
    settled_ = true;
    const WireReply wire{&exchange_->dialect(), true, std::move(sent_)};
    const auto number = co_await exchange_->commit(std::move(*reply), content_type_, wire);
    if (!number) {
      co_await withhold(number.error().message);
      co_return;
    }
    handover_->take_over(*exchange_, *number);
    released_ += std::exchange(held_, {});
  }

  Task<> withhold(std::string why) {
    co_await settle_as_failed(why, charge_so_far());
    released_ += exchange_->dialect().error_event("Paddock cannot record this turn: " + why);
    ended_ = true;
  }

  Task<> settle_as_failed(std::string why, std::optional<store::Charge> charge) {
    handover_->has_failed = handover_->turn == 0;
    if (!std::exchange(settled_, true)) co_await exchange_->give_up(200, why, charge);
  }

  std::unique_ptr<Exchange> exchange_;
  std::unique_ptr<http::Body> source_;
  std::string content_type_;
  std::shared_ptr<Handover> handover_;
  std::unique_ptr<ReplyAssembler> assembler_;
  http::SseSplitter splitter_;
  std::string released_;
  std::string held_;  // from the event on that makes the reply look whole
  std::string sent_;
  size_t received_ = 0;
  bool is_ending_ = false;
  bool settled_ = false;
  bool ended_ = false;
};

}  // namespace

Receipt::Receipt(const Exchange& exchange, std::int64_t turn,
                 std::shared_ptr<Cancellation> abandoned)
    : context_(exchange.context()),
      turn_(turn),
      is_stock_(exchange.inquiry.conversation.empty() && exchange.inquiry.key.empty()),
      gone_before_(abandoned->cancelled()) {}

void Receipt::note(bool delivered) {
  if (std::exchange(noted_, true) || turn_ == 0) return;
  context_.loop.spawn(store_receipt(context_.timeline, turn_, delivered, is_stock_));
}

void Handover::take_over(Exchange& exchange, std::int64_t number) {
  turn = number;
  is_turn = true;
  receipt = std::make_unique<Receipt>(exchange, number, abandoned);
  claims = exchange.take_claims();
}

std::unique_ptr<http::Body> signed_body(std::string bytes, std::unique_ptr<Receipt> receipt) {
  return std::make_unique<SignedBody>(std::move(bytes), std::move(receipt));
}

std::unique_ptr<http::Body> record_stream(std::unique_ptr<Exchange> exchange,
                                          http::Response& response,
                                          std::shared_ptr<Handover> handover) {
  handover->is_recording = true;
  return std::make_unique<RecordedStream>(std::move(exchange), response, std::move(handover));
}

}  // namespace paddock::llmproxy
