#include "llmproxy/proxy.h"

#include "base/log.h"
#include "policy/decision.h"

namespace paddock::llmproxy {
namespace {

constexpr std::string_view conversation_header = "Paddock-Conversation";
constexpr std::string_view parent_header = "Paddock-Parent";

bool is_conversation_name(std::string_view name) {
  return name.size() <= 128 && is_word(name, "-_.:@");
}

Task<http::Response> answer_with_error(Exchange& exchange, std::string kind, int status,
                                       std::string why) {
  co_await exchange.give_up(kind, status, why);
  http::Response response =
      http::make_response(status, "application/json",
                          exchange.dialect().error_body(status, "Paddock: " + printable(why)));
  if (status < 500) response.headers.add("x-should-retry", "false");
  co_return response;
}

}  // namespace

Task<http::Response> Proxy::handle(http::Request request) {
  const policy::Endpoint endpoint{request.destination.host, request.destination.port};
  const std::string path = lower(normalize_url_path(request.path()));
  // A socket would carry turns past the history. 426 makes clients fall back to plain requests.
  if (request.is_websocket && policy::is_model_host(profile_, endpoint)) {
    const Json event = JsonObject{{"host", endpoint.host}, {"why", "WebSocket"}};
    ignore(co_await timeline_.record("llm.refused", event));
    co_return http::make_response(426, "text/plain", "Paddock records no WebSocket to a model.\n");
  }
  const bool to_model =
      upper(request.method) == "POST" && policy::is_model_host(profile_, endpoint);
  const Dialect* dialect = to_model ? dialect_for_path(path) : nullptr;
  if (dialect == nullptr) {
    // On a model's host the header is dropped, since an SDK sends it on every kind of call.
    if (request.headers.has(conversation_header) && !policy::is_model_host(profile_, endpoint)) {
      const Json event = JsonObject{{"host", endpoint.host}, {"why", "not in llm.hosts"}};
      ignore(co_await timeline_.record("llm.refused", event));
      co_return http::make_response(
          400, "text/plain",
          fmt::format("Paddock keeps no conversations for {}: add it to llm.hosts.\n",
                      endpoint.host));
    }
    request.headers.remove(conversation_header);
    request.headers.remove(parent_header);
    co_return co_await next_.handle(std::move(request));
  }

  const std::string name = request.headers.get(conversation_header);
  store::TurnFacts facts{is_conversation_name(name) ? name : "", std::string(dialect->name()),
                         endpoint.host, "", now_ms()};
  auto exchange = std::make_unique<Exchange>(*dialect, timeline_, std::move(facts));
  const bool appends = dialect->operation(path) == Operation::Generate;
  const Status prepared = co_await prepare(request, *exchange, appends);
  if (!prepared) {
    const Error& error = prepared.error();
    co_return co_await answer_with_error(*exchange, "llm.refused", http::status_for(error.kind),
                                         error.message);
  }
  http::Response response = co_await next_.handle(std::move(request));
  if (!appends) co_return response;
  co_return co_await record(std::move(exchange), std::move(response));
}

Task<Status> Proxy::prepare(http::Request& request, Exchange& exchange, bool appends) {
  if (const std::string coding = lower(request.headers.get("content-encoding"));
      !coding.empty() && coding != "identity") {
    co_return fail(Fault::Invalid, "a compressed request cannot be recorded; send it plain");
  }
  CO_ASSIGN(std::string body, co_await http::read_whole(request.body.get(), max_request_bytes));
  CO_ASSIGN(const Strings earlier, co_await open_conversation(request, exchange, appends));
  const auto parse = [&] { return exchange.set_request(std::move(body), earlier); };
  CO_TRY(co_await workers_.run(parse));
  request.headers.remove(conversation_header);
  request.headers.remove(parent_header);
  request.body = http::string_body(exchange.body());
  request.needs_plain_reply = true;
  request.headers.set("Accept-Encoding", "identity");
  co_return done;
}

Task<Result<Strings>> Proxy::open_conversation(http::Request& request, Exchange& exchange,
                                               bool appends) {
  const http::Headers& headers = request.headers;
  const std::string name = headers.get(conversation_header);
  if (!headers.has(conversation_header) && !headers.has(parent_header)) co_return Strings();
  if (!is_conversation_name(name) || headers.count(conversation_header) != 1) {
    co_return fail(Fault::Invalid, "{} takes one name of up to 128 letters, digits and -_.:@",
                   conversation_header);
  }
  if (appends) {
    if (!busy_.insert(name).second) {
      co_return fail(Fault::Conflict, "another request of the conversation {} is under way", name);
    }
    Cleanup claim([this, name] { busy_.erase(name); });
    exchange.hold(std::move(claim));
  }
  CO_ASSIGN(store::Conversation conversation,
            co_await timeline_.store().call(store::load_conversation, timeline_.sandbox(), name));
  if (headers.has(parent_header)) {
    const auto parent = parse_number(headers.get(parent_header));
    if (!parent) co_return fail(Fault::Invalid, "{} takes a turn's number, or 0", parent_header);
    if (*parent != conversation.head) {
      co_return fail(Fault::Conflict, "the conversation {} stands at turn {}, not {}", name,
                     conversation.head, *parent);
    }
  }
  co_return std::move(conversation.messages);
}

Task<http::Response> Proxy::record(std::unique_ptr<Exchange> exchange, http::Response response) {
  if (response.status / 100 != 2 || !response.body) {
    co_await exchange->give_up("llm.failed", response.status, "the request got an error");
    co_return response;
  }
  if (lower(response.headers.get("content-type")).starts_with("text/event-stream")) {
    response.body = record_stream(loop_, std::move(exchange), std::move(response.body));
    co_return response;
  }
  auto body = co_await http::read_whole(response.body.get(), max_reply_bytes);
  const auto reply = body ? exchange->dialect().parse_reply(*body) : body.error();
  Result<std::int64_t> number = std::int64_t{0};
  if (reply) {
    number = co_await exchange->commit(*reply);
  } else {
    number = reply.error();
  }
  if (!number) {
    const std::string why = "cannot record this turn: " + number.error().message;
    co_return co_await answer_with_error(*exchange, "llm.failed", 502, why);
  }
  response.headers.set("Paddock-Turn", std::to_string(*number));
  response.body = http::string_body(std::move(*body));
  co_return response;
}

Task<http::Response> ConversationReader::handle(http::Request request) {
  const auto error = [](int status, std::string_view message) {
    return http::make_response(status, "application/json",
                               to_text(JsonObject{{"error", {{"message", message}}}}) + "\n");
  };
  const Strings parts = split(request.path(), "/");
  if (request.method != "GET" || parts.size() != 2 || parts[0] != "conversations") {
    co_return error(404, "Paddock answers GET /conversations/NAME here");
  }
  const std::string name = percent_decode(parts[1]);
  if (!is_conversation_name(name)) co_return error(400, "that is not a conversation's name");
  const auto found =
      co_await timeline_.store().call(store::load_conversation, timeline_.sandbox(), name);
  if (!found) co_return error(500, found.error().message);
  if (found->head == 0) co_return error(404, "this sandbox has no such conversation");
  co_return http::make_response(200, "application/json",
                                fmt::format("{{\"name\":\"{}\",\"turn\":{},\"messages\":[{}]}}\n",
                                            name, found->head, join(found->messages, ",")));
}

}  // namespace paddock::llmproxy
