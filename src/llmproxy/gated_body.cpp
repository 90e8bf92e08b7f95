#include "llmproxy/gated_body.h"

#include "contract/events/tools.h"
#include "policy/gate.h"

namespace paddock::llmproxy {
namespace {

using Steady = std::chrono::steady_clock;

// How soon a call is withdrawn after its client has left.
constexpr Duration withdrawal_time = std::chrono::milliseconds(100);

struct Outcome {
  WireReply reply;
  Strings messages;  // empty if nothing was refused
};

Status store_outcome(store::Database& database, const std::string& sandbox, std::int64_t turn,
                     const Outcome& outcome) {
  return database.transaction(store::Durability::PowerLoss, [&]() -> Status {
    TRY(store::set_delivered(database, sandbox, turn, outcome.messages));
    const bool changed = !outcome.messages.empty();
    return store::mark_reply_judged(database, sandbox, turn,
                                    changed ? &outcome.reply.bytes : nullptr);
  });
}

// One whole reply before the gate. Destroying it withdraws the calls that still wait.
class Trial {
 public:
  Trial(WireReply reply, std::shared_ptr<Handover> handover)
      : handover_(std::move(handover)), outcome_{std::move(reply)} {}

  // True once bytes() may go to the client; false when it is time for a keep-alive.
  Task<Result<bool>> advance() {
    if (!std::exchange(opened_, true)) CO_TRY(co_await open());
    if (calls_.empty()) co_return true;
    const Steady::time_point deadline = Steady::now() + keep_alive_interval;
    while (notices_.size() < calls_.size()) {
      const policy::Verdict* verdict = co_await hearings_[notices_.size()]->wait(withdrawal_time);
      if (handover_->abandoned->cancelled()) co_return fail("the client went away");
      if (verdict != nullptr) {
        has_approved_call_ |= verdict->allowed && !verdict->approval.empty();
        notices_.push_back(verdict->allowed ? ""
                                            : notice_for(calls_[notices_.size()], verdict->why));
      } else if (Steady::now() >= deadline) {
        co_return false;
      }
    }
    // No tool may run before its turn's files have been kept.
    const bool kept =
        co_await handover_->context.files.wait_for(handover_->turn, keep_alive_interval);
    if (!kept) co_return false;
    // A person's yes outlasts a freeze that came while another call waited.
    while (has_approved_call_ && handover_->context.gate.is_frozen()) {
      if (handover_->abandoned->cancelled()) co_return fail("the client went away");
      if (Steady::now() >= deadline) co_return false;
      co_await sleep_for(withdrawal_time);
    }
    CO_TRY(co_await release());
    Strings released;
    for (size_t at = 0; at < calls_.size(); ++at) {
      if (notices_[at].empty()) released.push_back(calls_[at].id);
    }
    handover_->context.files.release(handover_->turn, std::move(released));
    co_return true;
  }

  std::string& bytes() { return outcome_.reply.bytes; }

 private:
  Task<Status> open() {
    const auto read = [this] { return outcome_.reply.calls(); };
    CO_ASSIGN(calls_, co_await handover_->context.workers.run(read));
    // All at once, so that a person sees them together.
    for (policy::ToolCall& call : calls_) {
      call.source = "model";
      call.turn = handover_->turn;
      hearings_.push_back(handover_->context.gate.submit(call));
    }
    co_return done;
  }

  // Every held call leaves through here: what must happen before a tool runs is awaited here.
  Task<Status> release() {
    Context& context = handover_->context;
    // An early verdict may be minutes old by now.
    for (size_t at = 0; at < calls_.size() && context.gate.is_frozen(); ++at) {
      if (!notices_[at].empty()) continue;
      notices_[at] = notice_for(calls_[at], "the sandbox is frozen");
      const events::Entry event =
          events::tool_refused({.tool = printable(shorten(calls_[at].name, 200)),
                                .source = "model",
                                .call = printable(shorten(calls_[at].id, 100)),
                                .turn = handover_->turn,
                                .reason = "frozen",
                                .why = "the sandbox is frozen"});
      co_await store::record_quietly(context.timeline, event);
    }
    const auto rewrite = [this]() -> Status {
      ASSIGN(outcome_.reply, outcome_.reply.without(notices_));
      if (!handover_->is_turn) return done;
      ASSIGN(outcome_.messages, outcome_.reply.messages());
      return done;
    };
    if (!joined_notices(notices_).empty()) CO_TRY(co_await context.workers.run(rewrite));
    if (!handover_->is_turn) co_return done;
    co_return co_await context.timeline.store().call(store_outcome, context.payer.sandbox,
                                                     handover_->turn, outcome_);
  }

  std::shared_ptr<Handover> handover_;
  Outcome outcome_;
  bool opened_ = false;
  bool has_approved_call_ = false;
  Calls calls_;
  std::vector<std::unique_ptr<policy::Hearing>> hearings_;
  Notices notices_;
};

class GatedStream final : public http::Body {
 public:
  GatedStream(std::unique_ptr<http::Body> source, std::shared_ptr<Handover> handover)
      : handover_(std::move(handover)), source_(std::move(source)) {}

  Task<Result<std::string_view>> read() override {
    if (stage_ == Stage::Over) handover_->sign();
    out_.clear();
    while (out_.empty() && (trial_ || !drained_)) {
      if (trial_) {
        co_await await_verdicts();
        continue;
      }
      CO_ASSIGN(const std::string_view piece, co_await source_->read());
      take(piece);
    }
    if (out_.empty() && stage_ == Stage::Over) handover_->sign();
    co_return std::string_view(out_);
  }

 private:
  enum class Stage : std::uint8_t { Passing, Holding, Over, Failed };

  const Dialect& dialect() const { return handover_->dialect; }

  void take(std::string_view piece) {
    splitter_.feed(piece);
    while (const auto event = splitter_.next()) take_event(*event);
    drained_ = piece.empty();
    // The recorder hands on whole events, and an unfinished one only as the last of all.
    if (drained_) {
      for (const http::SseEvent& event : events_in(splitter_.rest())) take_event(event);
    }
    if (seen_.size() + splitter_.rest().size() > max_reply_bytes + mib) {
      give_up("the reply is larger than " + format_size(max_reply_bytes));
      return;
    }
    const bool is_whole = handover_->is_recording ? handover_->turn != 0 : drained_;
    if (stage_ == Stage::Passing && is_whole) {
      handover_->claims.clear();
      stage_ = Stage::Over;
    } else if (stage_ == Stage::Holding && is_whole && (drained_ || splitter_.rest().empty())) {
      trial_ = std::make_unique<Trial>(WireReply{&dialect(), true, seen_}, handover_);
    } else if (stage_ == Stage::Holding && !is_whole && (drained_ || handover_->has_failed)) {
      break_off();
    } else if (stage_ == Stage::Holding && Steady::now() >= next_keep_alive_) {
      keep_alive();
    }
  }

  void take_event(const http::SseEvent& event) {
    if (stage_ == Stage::Over) {
      // Nothing that follows a reply's end may start a call, or add to one.
      const bool is_blank = trim(event.data).empty() || trim(event.data) == "[DONE]";
      if (!carries_call(dialect(), event) && (is_blank || !has_held_)) out_ += event.raw;
      return;
    }
    if (stage_ == Stage::Passing && carries_call(dialect(), event)) {
      stage_ = Stage::Holding;
      has_held_ = true;
      sent_ = seen_.size();
      next_keep_alive_ = Steady::now() + keep_alive_interval;
    }
    seen_ += event.raw;
    if (stage_ == Stage::Passing) out_ += event.raw;
  }

  Task<> await_verdicts() {
    const Result<bool> decided = co_await trial_->advance();
    if (!decided) {
      give_up(decided.error().message);
    } else if (*decided) {
      out_ = trial_->bytes().substr(sent_);
      trial_.reset();
      handover_->claims.clear();
      stage_ = Stage::Over;
    } else {
      keep_alive();
    }
  }

  void keep_alive() {
    if (keep_alive_.empty())
      keep_alive_ =
          dialect().calls().keep_alive(events_in(std::string_view(seen_).substr(0, sent_)));
    out_ += keep_alive_;
    next_keep_alive_ = Steady::now() + keep_alive_interval;
  }

  // The held calls are dropped. The error goes on as it came, since it tells whether to retry.
  void break_off() {
    for (const http::SseEvent& event : events_in(std::string_view(seen_).substr(sent_))) {
      const Result<Progress> alone = dialect().new_assembler(false)->take(event);
      if (alone || alone.error().kind == Fault::Invalid || carries_call(dialect(), event)) continue;
      out_ += event.raw;
      end_in_failure();
      return;
    }
    give_up("the reply broke off");
  }

  void give_up(std::string_view why) {
    out_ += dialect().error_event(
        fmt::format("Paddock withheld this reply's tool calls: {}", printable(why)));
    end_in_failure();
  }

  void end_in_failure() {
    trial_.reset();
    stage_ = Stage::Failed;
    drained_ = true;
  }

  std::shared_ptr<Handover> handover_;
  std::unique_ptr<http::Body> source_;
  http::SseSplitter splitter_;
  Stage stage_ = Stage::Passing;
  std::string seen_;
  size_t sent_ = 0;  // of `seen_`, when the holding began
  std::string out_;
  std::string keep_alive_;
  Steady::time_point next_keep_alive_;
  std::unique_ptr<Trial> trial_;
  bool has_held_ = false;
  bool drained_ = false;
};

// JSON may begin with white space, which keeps a client's read from timing out.
class LateBody final : public http::Body {
 public:
  LateBody(std::unique_ptr<Trial> trial, std::shared_ptr<Handover> handover)
      : handover_(std::move(handover)), trial_(std::move(trial)) {}

  Task<Result<std::string_view>> read() override {
    if (decided_) {
      handover_->sign();
      co_return std::string_view();
    }
    CO_ASSIGN(decided_, co_await trial_->advance());
    if (!decided_) co_return std::string_view("\n");
    handover_->claims.clear();
    co_return std::string_view(trial_->bytes());
  }

 private:
  std::shared_ptr<Handover> handover_;
  std::unique_ptr<Trial> trial_;
  bool decided_ = false;
};

}  // namespace

std::unique_ptr<http::Body> gated_stream(std::unique_ptr<http::Body> source,
                                         std::shared_ptr<Handover> handover) {
  return std::make_unique<GatedStream>(std::move(source), std::move(handover));
}

Task<Result<std::unique_ptr<http::Body>>> gated_whole(WireReply reply,
                                                      std::shared_ptr<Handover> handover) {
  auto trial = std::make_unique<Trial>(std::move(reply), handover);
  CO_ASSIGN(const bool decided, co_await trial->advance());
  if (!decided) co_return std::make_unique<LateBody>(std::move(trial), std::move(handover));
  handover->claims.clear();
  co_return signed_body(std::move(trial->bytes()), std::move(handover->receipt));
}

}  // namespace paddock::llmproxy
