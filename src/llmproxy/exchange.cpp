#include "llmproxy/exchange.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/json_slices.h"
#include "base/log.h"
#include "contract/events/model.h"
#include "llmproxy/search_text.h"
#include "llmproxy/tool_results.h"

namespace paddock::llmproxy {
namespace {

// For a request that sets no cap: the most that today's models write.
constexpr std::int64_t usual_output_cap = 128'000;
// For input that the provider adds by itself, from its tools or its store.
constexpr std::int64_t unseen_input = 200'000;
constexpr std::int64_t likely_unseen_input = 20'000;
// Most of an agent's replies are shorter. A reservation also grows by this much.
constexpr std::int64_t likely_output = 4'000;
constexpr size_t bytes_per_token = 4;
// Reasoning is not streamed, so only the time that a broken call took tells of it.
constexpr std::int64_t tokens_per_second = 50;
// More than any model's context holds. A value takes hundreds of bytes while it is stored.
constexpr size_t max_request_values = 2'000'000;

// Marks within strings count too, so nothing has to be parsed. Pictures in base64 have none.
bool has_too_many_values(std::string_view body) {
  if (body.size() <= max_request_values) return false;
  size_t marks = 0;
  for (const char mark : {',', '[', '{'}) {
    for (size_t at = body.find(mark); at != std::string_view::npos; at = body.find(mark, at + 1)) {
      if (++marks > max_request_values) return true;
    }
  }
  return false;
}

struct Commit {
  store::NewTurn turn;
  bool restarts = false;
  std::int64_t reservation = 0;
  store::Charge charge;
  store::SavedReply sent;
  Strings while_held;
};

Result<store::AddedTurn> commit_turn(store::Database& database, const std::string& sandbox,
                                     const Commit& commit) {
  store::AddedTurn added;
  TRY(database.transaction(store::Durability::PowerLoss, [&]() -> Status {
    const store::NewTurn& turn = commit.turn;
    ASSIGN(added, store::add_turn(database, sandbox, turn));
    const std::int64_t number = added.number;
    TRY(store::set_delivered(database, sandbox, number, commit.while_held));
    if (const std::string& name = turn.facts.conversation; !name.empty()) {
      TRY(store::move_conversation(database, sandbox, turn.facts, added));
      if (commit.restarts)
        TRY(store::restart_conversation(database, sandbox, name, turn.reply.messages, turn));
    }
    store::SavedReply sent = commit.sent;
    sent.turn = number;
    TRY(store::save_reply(database, sandbox, sent));
    return store::settle_charge(database, commit.reservation, commit.charge, number);
  }));
  return added;
}

// The reply's own bytes may have a secret spread over several events, so then they are not kept.
void redact_reply(const store::Redaction& redaction, Commit& commit) {
  store::Reply& reply = commit.turn.reply;
  bool replaced = redaction.in_json(reply.details);
  for (std::string& message : reply.messages) replaced = redaction.in_json(message) || replaced;
  if (replaced) commit.sent.body.reset();
}

// The body before and after its client's metadata, which the model never sees, and whose members a
// retry may send in another order.
std::pair<std::string_view, std::string_view> around_metadata(std::string_view body,
                                                              const store::RequestParts& parts) {
  constexpr std::string_view key = "client_metadata";
  const bool is_named = contains(parts.before, key) || contains(parts.after, key);
  const std::string_view metadata = is_named ? value_at(body, key) : std::string_view();
  if (metadata.empty()) return {body, ""};
  const size_t at = metadata.data() - body.data();
  return {body.substr(0, at), body.substr(at + metadata.size())};
}

Task<> record_failure(Ledger& ledger, store::Timeline timeline, events::Entry event,
                      std::int64_t reservation, std::optional<store::Charge> charge) {
  co_await ledger.settle(timeline.sandbox(), reservation, charge);
  co_await store::record_quietly(timeline, event);
}

}  // namespace

store::NewTurn turn_in(const Dialect& dialect) {
  store::NewTurn turn;
  turn.normalize = [&dialect](std::string_view message) { return dialect.normalize(message); };
  turn.searchable = [&dialect](std::string_view message) {
    return search_text(dialect.transcribe(message));
  };
  return turn;
}

Status Exchange::parse() {
  if (has_too_many_values(body_)) {
    return fail(Fault::TooLarge, "the request has over {} commas and opening brackets",
                max_request_values);
  }
  ASSIGN(request_, dialect().parse_request(route_.path, body_));
  facts_.model = request_.model;
  size_t largest = 0;
  size_t rest = body_.size();
  for (const std::string_view message : request_.parts.messages) {
    largest = std::max(largest, message.size());
    rest -= std::min(rest, message.size());
  }
  if (std::max(largest, rest) <= max_part_bytes) return done;
  return fail(Fault::TooLarge, "one part of the request is larger than {}",
              format_size(max_part_bytes));
}

Status Exchange::set_body(std::string body) {
  body_ = std::move(body);
  TRY(parse());
  // Before the hash, so that a retry is known as one.
  if (auto whole = dialect().without_remnants(body_, request_)) {
    body_ = std::move(*whole);
    changed_ = true;
    TRY(parse());
  }
  inquiry.dialect = dialect().name();
  inquiry.previous_response = request_.previous_response;
  inquiry.continues_thread = request_.continues_thread;
  inquiry.appends = operation() == Operation::Generate || operation() == Operation::Compact;
  const auto [front, back] = around_metadata(body_, request_.parts);
  inquiry.request_hash = sha256({facts_.host, "\n", route_.path, "\n", inquiry.conversation, "\n",
                                 std::to_string(inquiry.parent.value_or(-1)), "\n", front, back});
  return done;
}

Status Exchange::complete(const store::Conversation& earlier) {
  if (earlier.head != 0) {
    parent_ = earlier.head;
    if (inquiry.continues_thread) {
      ASSIGN(body_, dialect().with_settings_of(body_, earlier.request));
    }
    ASSIGN(body_, dialect().with_earlier(body_, earlier.messages));
    changed_ = true;
    if (body_.size() > dialect().max_request_bytes()) {
      return fail(Fault::TooLarge, "the conversation has outgrown {}; compact it",
                  format_size(dialect().max_request_bytes()));
    }
  }
  if (auto mended = dialect().mended(body_)) {
    body_ = std::move(*mended);
    changed_ = true;
  }
  if (auto metered =
          operation() == Operation::Generate ? dialect().for_metering(body_) : std::nullopt) {
    body_ = std::move(*metered);
    changed_ = metering_added_ = true;
  }
  input_estimate_ = estimate_input(body_);
  return changed_ ? parse() : done;
}

std::int64_t Exchange::output_cap() const {
  if (operation() == Operation::Meter) return 0;
  return std::clamp<std::int64_t>(request_.max_output.value_or(usual_output_cap), 0, 100'000'000);
}

PriceTerms Exchange::terms() const {
  return {context_.profile.llm.prices, facts_.host, request_.tier};
}

store::Charge Exchange::priced(std::string kind, const std::string& model,
                               const store::Usage& usage) const {
  store::Charge charge{std::move(kind), model};
  charge.counts_as_turn = operation() != Operation::Meter && !context_.payer.is_replay;
  if (!context_.payer.is_replay) context_.ledger.pricing().add(charge, terms(), model, usage);
  return charge;
}

bool Exchange::has_unseen_input() const {
  return request_.reads_stored_input || !request_.hosted_tools.empty();
}

store::Charge Exchange::at_dearest_model(const store::Usage& usage) const {
  store::Charge charge = priced("crash", facts_.model, usage);
  for (const std::string& other : request_.other_models) {
    charge.cost = std::max(charge.cost, priced("", other, usage).cost);
  }
  charge.estimated = true;
  return charge;
}

store::Charge Exchange::worst_charge() const {
  return at_dearest_model(
      {input_estimate_ + (has_unseen_input() ? unseen_input : 0), output_cap()});
}

store::Charge Exchange::likely_charge() const {
  if (request_.in_background) return worst_charge();
  store::Usage usage{input_estimate_ + (has_unseen_input() ? likely_unseen_input : 0),
                     std::min(output_cap(), likely_output)};
  store::Charge charge = at_dearest_model(usage);
  // A conversation that goes on has been sent before, up to the last reply and what answers it.
  const auto& messages = request_.parts.messages;
  if (!context_.provider_caches || messages.size() <= 2) return charge;
  const std::int64_t fresh =
      estimate_input(messages.back()) + estimate_input(messages[messages.size() - 2]);
  usage.cache_read = std::max<std::int64_t>(input_estimate_ - fresh, 0);
  usage.input -= usage.cache_read;
  charge.cost = at_dearest_model(usage).cost;
  return charge;
}

Task<Answer> Exchange::reserve(Cancellation& abandoned, Duration patience) {
  const store::Charge likely = likely_charge();
  const store::Amount most = worst_charge().amount();
  Answer answer = co_await context_.ledger.reserve(context_.payer, context_.profile.llm, likely,
                                                   most, abandoned, patience);
  if (!std::holds_alternative<std::int64_t>(answer)) co_return answer;
  reservation_ = std::get<std::int64_t>(answer);
  reserved_output_ = likely.usage.output;
  sent_at_ = std::chrono::steady_clock::now();
  if (operation() != Operation::Meter) files_ = context_.files.begin();
  co_return answer;
}

Task<std::optional<Denial>> Exchange::keep_up_with(const ReplyAssembler& stream) {
  if (guess_output(stream.output_bytes()) <= reserved_output_) co_return std::nullopt;
  store::Usage usage = stream.usage_so_far();
  const store::Charge used = partial_charge(usage, stream.output_bytes());
  if (usage.tokens() == usage.output) usage.input = used.usage.input;
  usage.output = reserved_output_ = std::min(output_cap(), used.usage.output + likely_output);
  const store::Charge likely = at_dearest_model(usage);
  co_return co_await context_.ledger.grow(context_.payer, context_.profile.llm, reservation_,
                                          likely, used.amount());
}

std::int64_t Exchange::guess_output(size_t output_bytes) const {
  const auto seconds =
      std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - sent_at_);
  const std::int64_t guess = std::max<std::int64_t>(
      seconds.count() * tokens_per_second, (output_bytes + bytes_per_token - 1) / bytes_per_token);
  return std::min(guess, output_cap());
}

store::Charge Exchange::partial_charge(store::Usage reported, size_t output_bytes) const {
  store::Charge charge = worst_charge();
  charge.kind = "abandoned";
  if (request_.in_background) return charge;
  if (reported.tokens() == reported.output) reported.input = charge.usage.input;
  reported.output = std::max(reported.output, guess_output(output_bytes));
  charge = priced("abandoned", facts_.model, reported);
  charge.estimated = true;
  return charge;
}

store::Charge Exchange::charge_for(const store::Reply& reply) const {
  const std::string kind = operation() == Operation::Meter ? "call" : "turn";
  if (!reply.has_usage) {
    store::Charge charge = partial_charge({}, join(reply.messages, "").size());
    charge.kind = kind;
    return charge;
  }
  if (context_.payer.is_replay) return priced(kind, facts_.model, reply.usage);
  store::Charge charge{.kind = kind, .counts_as_turn = operation() != Operation::Meter};
  context_.ledger.pricing().add(charge, terms(), request_, reply);
  return charge;
}

Task<Result<std::int64_t>> Exchange::commit(store::Reply reply, std::string content_type,
                                            const WireReply& wire) {
  Commit commit{turn_in(dialect()), operation() == Operation::Compact, reservation_,
                charge_for(reply)};
  if (!context_.payer.is_replay) context_.ledger.call_times.add(now_ms() - facts_.started_at);
  if (reply.usage.cache_read + reply.usage.cache_write > 0) context_.provider_caches = true;
  if (operation() == Operation::Meter) {
    co_await context_.ledger.settle(context_.payer.sandbox, reservation_, commit.charge);
    co_return std::int64_t{0};
  }
  commit.turn.facts = facts_;
  commit.turn.request = request_.parts;
  commit.turn.reply = std::move(reply);
  commit.turn.parent = parent_;
  FileKeeper::Turn kept{.offers_tools = request_.offers_tools};
  commit.turn.results = [this, &kept](size_t fresh) {
    auto results = tool_results(dialect(), request_.parts.messages, fresh);
    for (const events::ToolResult& result : results) kept.answered.push_back(result.call);
    return results;
  };
  commit.sent = {0, inquiry.key, inquiry.request_hash, std::move(content_type)};
  if (wire.bytes.size() <= max_saved_reply_bytes) commit.sent.body = wire.bytes;
  const auto redaction = context_.screen != nullptr ? context_.screen->redaction() : nullptr;
  const auto withhold = [&]() -> Result<Strings> {
    if (redaction) redact_reply(*redaction, commit);
    return operation() == Operation::Generate ? messages_while_held(wire) : Strings();
  };
  Result<Strings> while_held = co_await context_.workers.run(withhold);
  Result<store::AddedTurn> added = store::AddedTurn();
  if (while_held) {
    commit.while_held = std::move(*while_held);
    kept.calls_tools = !commit.while_held.empty();
    added = co_await context_.timeline.store().call(commit_turn, context_.payer.sandbox, commit);
  } else {
    added = while_held.error();
  }
  if (!added) {
    commit.charge.kind = "abandoned";
    co_await give_up(502, added.error().message, commit.charge);
  }
  context_.ledger.wake();
  if (!added) co_return added.error();
  kept.number = added->number;
  kept.parent = added->parent;
  if (files_) files_->assign(kept);
  co_return added->number;
}

Task<> Exchange::give_up(int status, std::string_view why, std::optional<store::Charge> charge) {
  claims_.clear();
  events::Entry event = events::llm_failed({.host = facts_.host,
                                            .model = facts_.model,
                                            .status = status,
                                            .why = printable(shorten(why, 400)),
                                            .conversation = facts_.conversation});
  return record_failure(context_.ledger, context_.timeline, std::move(event), reservation_,
                        std::move(charge));
}

}  // namespace paddock::llmproxy
