#include "llmproxy/proxy.h"

#include "base/log.h"
#include "contract/events/model.h"
#include "http/codings.h"
#include "llmproxy/gated_body.h"
#include "llmproxy/rendering.h"
#include "llmproxy/waiting_reply.h"
#include "policy/decision.h"

namespace paddock::llmproxy {
namespace {

constexpr size_t max_tallies = 10;
// A client that asks for no stream expects silence, though some only for a minute. Until its
// headers are sent, it can still get any status.
constexpr Duration wait_without_stream = 20s;

Denial denial_for(const Error& error) {
  if (error.kind == Fault::NotFound) return {400, "previous_response_not_found", error.message};
  if (error.kind == Fault::Denied) return {503, "too-many-requests", error.message};
  const int status = http::status_for(error.kind);
  const std::map<int, const char*> reasons{
      {409, "conflict"}, {413, "too-large"}, {500, "unrecorded"}};
  return {status, reasons.contains(status) ? reasons.at(status) : "malformed", error.message};
}

http::Response error_reply(const Dialect* dialect, int status, std::string_view reason,
                           const std::string& text) {
  const std::string message = "Paddock: " + printable(text);
  // Of a request that is no dialect's, every SDK reads at least this much.
  const JsonObject plain{{"type", "error"},
                         {"error", {{"type", reason}, {"code", reason}, {"message", message}}}};
  http::Response response = http::make_response(
      status, "application/json",
      dialect != nullptr ? dialect->error_body(status, reason, message) : to_text(plain));
  response.headers.add("Paddock-Refusal", reason);
  if (status < 500) response.headers.add("x-should-retry", "false");
  return response;
}

// The id of the subagent that sends a request, if it names one.
std::string agent_of(const http::Headers& headers, const policy::Agent& known) {
  std::string agent;
  for (const auto& [marker, header] : known.subagents) {
    if (headers.has(marker)) agent = headers.get(header);
  }
  return printable(shorten(agent, 64));
}

// `coded` gets the bytes as they came, if they were compressed.
Task<Result<std::string>> read_body(http::Request& request, size_t limit,
                                    http::Allowance::Share& held,
                                    std::optional<std::string>& coded) {
  CO_ASSIGN(std::string body, co_await http::hold_whole(request.body.get(), limit, held));
  const Strings codings = http::codings_of(request.headers);
  if (codings.empty()) co_return body;
  CO_ASSIGN(const auto decoded, http::decoded_body(http::string_body(body), codings));
  coded = std::move(body);
  co_return co_await http::hold_whole(decoded.get(), limit, held);
}

// Replaces the secrets in a request that is not metered, and may be an upload of any size.
Task<Status> screen_unmetered(Context& context, http::Request& request) {
  if (context.screen == nullptr || !request.body || request.is_websocket) co_return done;
  Screen& screen = *context.screen;
  co_await screen.catch_up();
  if (!screen.redaction()) co_return done;
  const bool is_json = lower(request.headers.get("content-type")).starts_with("application/json");
  const bool fits = request.body->length().value_or(UINT64_MAX) <= max_request_bytes;
  if (!(is_json && fits) && http::codings_of(request.headers).empty()) {
    request.body = screen.cleaned(std::move(request.body));
    co_return done;
  }
  http::Allowance::Share held(context.memory);
  std::optional<std::string> coded;
  CO_ASSIGN(std::string body, co_await read_body(request, max_request_bytes, held, coded));
  const bool replaced = co_await screen.clean(body, is_json);
  if (replaced) request.headers.remove("content-encoding");
  request.body = http::held_body(std::move(coded && !replaced ? *coded : body), std::move(held));
  co_return done;
}

// The stored messages count as part of the request.
Task<Result<Resumption>> take_up(Exchange& exchange, const Cancellation& abandoned) {
  Context& context = exchange.context();
  const Inquiry& inquiry = exchange.inquiry;
  Cleanup turn;
  if (!inquiry.conversation.empty() || !inquiry.previous_response.empty()) {
    CO_ASSIGN(turn, co_await context.whole_conversations.enter(abandoned));
  }
  CO_ASSIGN(Resumption found,
            co_await context.timeline.store().call(resume, context.payer.sandbox, inquiry));
  if (found.repeat) co_return found;
  for (const std::string& message : found.earlier.messages)
    CO_TRY(exchange.held.add(message.size()));
  co_return found;
}

bool is_stream(const http::Response& response, const std::string& accepted) {
  const std::string type = lower(response.headers.get("content-type"));
  return (type.empty() ? accepted : type).starts_with("text/event-stream");
}

std::shared_ptr<Handover> new_handover(Context& context, const Dialect& dialect,
                                       std::shared_ptr<Cancellation> abandoned) {
  return std::make_shared<Handover>(Handover{context, dialect, std::move(abandoned)});
}

// Gives the response its body, once that has passed the gate or is known to take long.
Task<http::Response> with_gated(http::Response response, WireReply reply,
                                std::shared_ptr<Handover> handover) {
  if (reply.streamed) {
    response.body = gated_stream(http::string_body(std::move(reply.bytes)), std::move(handover));
    co_return response;
  }
  auto body = co_await gated_whole(std::move(reply), handover);
  if (!body) {
    co_return error_reply(&handover->dialect, 502, "unrecorded",
                          "this reply's tool calls are withheld: " + body.error().message);
  }
  response.body = std::move(*body);
  if (!response.body->length()) response.headers.remove("content-length");
  co_return response;
}

// The provider's copy of a response has every call that the model made.
Task<http::Response> gate_stored(http::Response response, std::shared_ptr<Handover> handover) {
  if (response.status / 100 != 2 || !response.body) co_return response;
  if (is_stream(response, "")) {
    response.headers.remove("content-length");
    response.body = gated_stream(std::move(response.body), std::move(handover));
    co_return response;
  }
  auto body = co_await http::read_whole(response.body.get(), max_reply_bytes);
  if (!body) co_return error_reply(&handover->dialect, 502, "unrecorded", body.error().message);
  WireReply reply{&handover->dialect, false, std::move(*body)};
  co_return co_await with_gated(std::move(response), std::move(reply), std::move(handover));
}

Task<http::Response> record_whole(Exchange& exchange, http::Response response,
                                  std::shared_ptr<Cancellation> abandoned) {
  auto body = co_await http::read_whole(response.body.get(), max_reply_bytes);
  const auto parse = [&]() -> Result<store::Reply> {
    if (!body) return body.error();
    return exchange.dialect().parse_reply(exchange.operation(), *body);
  };
  auto reply = co_await exchange.context().workers.run(parse);
  Result<std::int64_t> number = std::int64_t{0};
  WireReply wire{&exchange.dialect()};
  if (reply) {
    wire.bytes = std::move(*body);
    number =
        co_await exchange.commit(std::move(*reply), response.headers.get("content-type"), wire);
  } else {
    number = reply.error();
    const store::Charge charge = exchange.partial_charge({}, body ? body->size() : 0);
    co_await exchange.give_up(502, reply.error().message, charge);
  }
  if (!number)
    co_return error_reply(&exchange.dialect(), 502, "unrecorded",
                          "cannot record this turn: " + number.error().message);
  if (*number != 0) response.headers.set("Paddock-Turn", std::to_string(*number));
  const auto handover = new_handover(exchange.context(), exchange.dialect(), std::move(abandoned));
  handover->take_over(exchange, *number);
  if (exchange.operation() == Operation::Generate)
    co_return co_await with_gated(std::move(response), std::move(wire), handover);
  response.body = signed_body(std::move(wire.bytes), std::move(handover->receipt));
  co_return response;
}

}  // namespace

Task<http::Response> Proxy::refuse(const Dialect* dialect, store::TurnFacts facts, Denial denial) {
  denial.why = printable(shorten(denial.why, 400));
  const events::Entry event = events::llm_refused({.host = facts.host,
                                                   .model = facts.model,
                                                   .status = denial.status,
                                                   .reason = denial.reason,
                                                   .why = denial.why,
                                                   .conversation = facts.conversation});
  std::string text = denial.why;
  if (!denial.fix.empty()) {
    denial.fix = printable(denial.fix);
    text += ". The user can change that from outside the sandbox: " + denial.fix;
    if (tallies_.size() < max_tallies || tallies_.contains(denial.why)) {
      ++tallies_.try_emplace(denial.why, Tally{denial}).first->second.count;
    }
  }
  co_await store::record_quietly(context_.timeline, event);
  co_return error_reply(dialect, denial.status, denial.reason, text);
}

Task<http::Response> Proxy::handle(http::Request request) {
  const policy::Endpoint endpoint{request.destination.host, request.destination.port};
  store::TurnFacts facts{.host = endpoint.host, .started_at = now_ms()};
  if (!policy::is_model_host(context_.profile, endpoint)) {
    if (!request.headers.has(conversation_header))
      co_return co_await next_.handle(std::move(request));
    const Denial denial{
        400, "not-a-model-host",
        fmt::format("Paddock keeps no conversations for {}: add it to llm.hosts", endpoint.host)};
    co_return co_await refuse(nullptr, facts, denial);
  }
  Route route = route_of(request, context_.profile.llm);
  const Dialect* dialect = route.dialect;
  if (dialect == nullptr || route.operation == Operation::Free)
    co_return co_await pass(std::move(request), route);

  auto inquiry = Inquiry::of(request.headers);
  if (!inquiry) {
    const Denial denial = denial_for(inquiry.error());
    co_return co_await refuse(dialect, facts, denial);
  }
  // An SDK sends its default headers on every kind of call.
  if (route.operation == Operation::Meter) *inquiry = Inquiry();
  facts.conversation = inquiry->conversation;
  facts.dialect = dialect->name();
  facts.agent = agent_of(request.headers, context_.profile.agent);
  auto exchange = std::make_unique<Exchange>(context_, std::move(route), std::move(facts));
  exchange->inquiry = std::move(*inquiry);
  Prepared prepared = co_await prepare(request, *exchange);
  if (const auto* denial = std::get_if<Denial>(&prepared))
    co_return co_await refuse(dialect, exchange->facts(), *denial);
  auto* saved = std::get_if<store::SavedReply>(&prepared);
  if (saved == nullptr) co_return co_await admit(std::move(exchange), std::move(request));

  const events::Entry event = events::llm_replayed({.turn = saved->turn});
  co_await store::record_quietly(context_.timeline, event);
  http::Response response;
  response.headers.add("Content-Type", saved->content_type);
  response.headers.add("Paddock-Turn", std::to_string(saved->turn));
  response.headers.add("Paddock-Replayed", "true");
  const auto handover = new_handover(context_, *dialect, request.abandoned);
  handover->take_over(*exchange, saved->turn);
  WireReply reply{dialect, false, saved->body.value_or("")};
  // By its bytes, since a provider may have named no type.
  reply.streamed = is_stream(response, "") ||
                   (!trim(reply.bytes).starts_with('{') && !trim(reply.bytes).starts_with('['));
  if (!saved->judged && exchange->operation() == Operation::Generate)
    co_return co_await with_gated(std::move(response), std::move(reply), handover);
  response.body = signed_body(std::move(reply.bytes), std::move(handover->receipt));
  co_return response;
}

Task<http::Response> Proxy::pass(http::Request request, Route route) {
  std::int64_t stored_turn = 0;
  if (!route.denial && !route.stored_response.empty()) {
    const auto turn = co_await context_.whole_conversations.enter(*request.abandoned);
    if (turn) {
      const auto own = co_await context_.timeline.store().call(
          store::conversation_of_response, context_.payer.sandbox, route.stored_response);
      stored_turn = own ? own->head : 0;
    }
    if (stored_turn == 0)
      route.denial = Denial{404, "not_found", "this sandbox has had no such response"};
  }
  const store::TurnFacts facts{.host = request.destination.host};
  if (!route.denial) {
    const Status screened = co_await screen_unmetered(context_, request);
    if (!screened) route.denial = denial_for(screened.error().within("cannot look for secrets"));
  }
  if (route.denial) co_return co_await refuse(nullptr, facts, *route.denial);
  request.headers.remove(conversation_header);
  request.headers.remove(parent_header);
  if (stored_turn == 0 || upper(request.method) == "HEAD")
    co_return co_await next_.handle(std::move(request));
  const auto handover =
      new_handover(context_, *dialect_named("openai-responses"), request.abandoned);
  handover->turn = stored_turn;
  request.needs_plain_reply = true;
  request.headers.set("Accept-Encoding", "identity");
  http::Response response = co_await next_.handle(std::move(request));
  co_return co_await gate_stored(std::move(response), handover);
}

Task<Status> Proxy::claim(Exchange& exchange, Cancellation& abandoned) {
  const Inquiry& inquiry = exchange.inquiry;
  const bool is_retry = !inquiry.key.empty() || inquiry.attempt == Inquiry::Attempt::Retry;
  Strings names;
  if (!inquiry.key.empty()) names.push_back("that Idempotency-Key\n" + inquiry.key);
  if (!inquiry.conversation.empty()) names.push_back("the conversation " + inquiry.conversation);
  for (const std::string& name : names) {
    auto claimed =
        co_await claims_.take(name, inquiry.request_hash + inquiry.key, is_retry, abandoned);
    if (!claimed)
      co_return fail(Fault::Conflict, "another request of {} is under way",
                     name.substr(0, name.find('\n')));
    exchange.hold(std::move(*claimed));
  }
  co_return done;
}

Task<Proxy::Prepared> Proxy::prepare(http::Request& request, Exchange& exchange) {
  std::optional<std::string> coded;
  auto body =
      co_await read_body(request, exchange.dialect().max_request_bytes(), exchange.held, coded);
  if (!body) co_return denial_for(body.error());
  bool redacted = false;
  if (context_.screen != nullptr) redacted = co_await context_.screen->clean(*body, true);
  const auto parse = [&] { return exchange.set_body(std::move(*body)); };
  Status ready = co_await context_.workers.run(parse);
  if (ready && exchange.inquiry.appends) ready = co_await claim(exchange, *request.abandoned);
  if (!ready) co_return denial_for(ready.error());

  auto found = co_await take_up(exchange, *request.abandoned);
  // On this answer, a client sends its whole thread again.
  if (!found && found.error().kind == Fault::NotFound && exchange.inquiry.continues_thread)
    co_return Denial{404, "thread_not_found", found.error().message};
  if (!found) co_return denial_for(found.error());
  if (std::optional<store::SavedReply>& repeat = found->repeat) co_return std::move(*repeat);
  const auto complete = [&] { return exchange.complete(found->earlier); };
  ready = co_await context_.workers.run(complete);
  if (!ready) co_return denial_for(ready.error());

  if (exchange.operation() != Operation::CountTokens || !exchange.request().hosted_tools.empty()) {
    policy::Llm rules{.models = context_.profile.llm.models,
                      .hosted_tools = context_.profile.llm.hosted_tools};
    if (exchange.operation() == Operation::CountTokens) rules.models.reset();
    if (auto denial = check_request(exchange.request(), rules)) co_return std::move(*denial);
  }
  if (redacted || exchange.was_changed() || context_.payer.is_replay) {
    request.headers.remove("content-encoding");
    coded.reset();
  }
  request.body = http::string_body(coded ? std::move(*coded) : std::string(exchange.body()));
  request.headers.remove(conversation_header);
  request.headers.remove(parent_header);
  co_return done;
}

Task<http::Response> Proxy::admit(std::unique_ptr<Exchange> exchange, http::Request request) {
  if (exchange->operation() == Operation::CountTokens)
    co_return co_await next_.handle(std::move(request));
  const auto call = std::make_shared<Call>(Call{std::move(exchange), std::move(request)});
  std::optional<http::Response> response = co_await try_to_send(*call, Duration::zero());
  if (response) co_return std::move(*response);

  const bool streamed = asks_for_events(call->request, call->exchange->body());
  if (!streamed) response = co_await try_to_send(*call, wait_without_stream);
  if (response) co_return std::move(*response);
  co_return waiting_reply(call->exchange->dialect(), streamed,
                          [this, call] { return try_to_send(*call, keep_alive_interval); });
}

Task<std::optional<http::Response>> Proxy::try_to_send(Call& call, Duration patience) {
  const Answer answer = co_await call.exchange->reserve(*call.request.abandoned, patience);
  if (const auto* delay = std::get_if<Delay>(&answer)) {
    if (call.waiting) co_return std::nullopt;
    call.waiting = show_while_waiting(*delay);
    const events::Entry event = events::llm_waiting(
        {.model = printable(shorten(call.exchange->facts().model, 200)), .reason = delay->cap});
    co_await store::record_quietly(context_.timeline, event);
    co_return std::nullopt;
  }
  call.waiting.reset();
  if (const auto* denial = std::get_if<Denial>(&answer)) {
    const std::unique_ptr<Exchange> refused = std::move(call.exchange);
    co_return co_await refuse(&refused->dialect(), refused->facts(), *denial);
  }
  co_return co_await send(std::move(call.exchange), std::move(call.request));
}

Cleanup Proxy::show_while_waiting(const Delay& delay) {
  if (++calls_waiting_ == 1 && context_.show_delay) context_.show_delay(delay.notice);
  return Cleanup([this] {
    if (--calls_waiting_ == 0 && context_.show_delay) context_.show_delay("");
  });
}

Task<http::Response> Proxy::send(std::unique_ptr<Exchange> exchange, http::Request request) {
  const std::shared_ptr<Cancellation> abandoned = request.abandoned;
  const std::string accepted = lower(request.headers.get("accept"));
  bool has_left = false;
  request.on_sending = [&has_left] { has_left = true; };
  request.needs_plain_reply = true;
  request.headers.set("Accept-Encoding", "identity");
  http::Response response = co_await next_.handle(std::move(request));
  if (response.status / 100 != 2) {
    // A provider's own error is free. Where its answer was lost, it has probably done the work.
    const bool lost = has_left && response.headers.has("Paddock-Refusal");
    const auto charge = lost ? std::optional(exchange->partial_charge({}, 0)) : std::nullopt;
    co_await exchange->give_up(response.status, "the request got an error", charge);
    co_return response;
  }
  if (!response.body || !is_stream(response, accepted)) {
    co_return co_await record_whole(*exchange, std::move(response), abandoned);
  }
  const auto handover = new_handover(context_, exchange->dialect(), abandoned);
  response.headers.remove("content-length");
  response.body = gated_stream(record_stream(std::move(exchange), response, handover), handover);
  co_return response;
}

}  // namespace paddock::llmproxy
