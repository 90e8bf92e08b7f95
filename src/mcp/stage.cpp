#include "mcp/stage.h"

#include "base/crypto.h"
#include "contract/events/tools.h"
#include "mcp/waiting_body.h"
#include "policy/decision.h"

namespace paddock::mcp {
namespace {

constexpr std::string_view local_prefix = "/mcp/";
// A verdict that needs no person comes well within this, and the reply then keeps its own form.
constexpr Duration prompt = 500ms;

bool offers_mcp(const http::Request& request) {
  for (const auto& [name, value] : request.headers) {
    if (equal_ignoring_case(name, "sec-websocket-protocol") &&
        contains(split(lower(value), ", \t"), "mcp")) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string local_server_of(const http::Request& request) {
  const std::string_view path = request.path();
  return std::string(path.starts_with(local_prefix) ? path.substr(local_prefix.size()) : "");
}

Task<http::Response> Stage::handle(http::Request request) {
  std::string server = local_ ? local_server_of(request) : request.destination.host;
  const policy::Endpoint endpoint{request.destination.host, request.destination.port};
  // A host on another port may be inspected for another reason, and is then held to the rules too.
  const bool watched =
      local_ ? profile_.mcp.servers.contains(server) || server == policy::services_server
             : policy::may_serve_mcp(profile_, endpoint) ||
                   (!profile_.mcp.hosts && !profile_.tools.empty());
  if (!watched) return next_.handle(std::move(request));
  if (request.is_websocket) {
    if (!local_ && !profile_.mcp.hosts && !offers_mcp(request))
      return next_.handle(std::move(request));
    return refuse(server, "", invalid_request,
                  fail(Fault::Denied, "tool calls over a WebSocket cannot be judged; use HTTP"));
  }
  return inspect(std::move(request), std::move(server));
}

Task<http::Response> Stage::inspect(http::Request request, std::string server) {
  auto intake = std::make_unique<Intake>(held_);
  const bool whole = local_ && request.method == "POST";
  Status taken = done;
  if (request.body) taken = co_await intake->take(request, whole);
  if (!taken) co_return co_await refuse(server, "", invalid_request, taken.error());

  const std::string& text = intake->text();
  Result<Message> message = Message();
  std::string digest;
  if (whole || !text.empty()) {
    const std::vector<policy::ToolRule> rules = profile_.tools;
    const auto read = [&] {
      auto found = read_message(text, rules);
      if (found) digest = sha256({server, "\n", found->tool, "\n", found->arguments});
      return found;
    };
    if (text.size() > max_read_in_place) {
      message = co_await workers_.run(read);
    } else {
      message = read();
    }
  }
  if (intake->may_be_call() && message && message->tool.empty())
    message = fail(Fault::Invalid, "it could be taken for a tool call");
  if (!message && (whole || intake->may_be_call()))
    co_return co_await refuse(server, "", invalid_request, message.error());
  if (!message) message = Message();

  const bool is_call = !message->tool.empty();
  Message claimed{"tools/call"};
  const bool claims_call =
      request.headers.has("mcp-method") && check_headers(request.headers, claimed);
  if (is_call || claims_call || request.headers.count("mcp-method") > 1) {
    const Status agreed = check_headers(request.headers, *message);
    if (!agreed) co_return co_await refuse(server, message->id, header_mismatch, agreed.error());
  }
  if (is_call) {
    const auto call = std::make_shared<Call>();
    call->request = std::move(request);
    call->server = std::move(server);
    call->message = std::move(*message);
    call->digest = std::move(digest);
    call->intake = std::move(intake);
    co_return co_await judge(call);
  }
  if (message->method == "notifications/cancelled") {
    const auto [first, last] = waiting_.equal_range(key_of(request, message->id));
    for (auto each = first; each != last; ++each) each->second->cancelled = true;
  }
  http::Response response = co_await pass(std::move(request), server, !text.empty());
  if (!intake->was_cut()) co_return response;
  const Error late = fail(Fault::Invalid, "a tool call must come first in its body, as plain JSON");
  co_return co_await refuse(server, "", invalid_request, late);
}

std::shared_ptr<ResultReader> Stage::reader_for(std::string server, const http::Request& request) {
  const ResultReader::Means means{profile_, timeline_, workers_, tickets_, streams_};
  return std::make_shared<ResultReader>(means, std::move(server), request);
}

Task<http::Response> Stage::pass(http::Request request, std::string server, bool read) {
  // Older revisions answer on a stream of the client's asking.
  const bool listens = request.method == "GET" && accepts_events(request);
  if (!read && !listens) co_return co_await next_.handle(std::move(request));
  auto reader = reader_for(std::move(server), request);
  request.needs_plain_reply = true;
  http::Response response = co_await next_.handle(std::move(request));
  if (read || is_event_stream(response)) read_reply(response, std::move(reader));
  co_return response;
}

Task<http::Response> Stage::judge(std::shared_ptr<Call> call) {
  const http::Request& request = call->request;
  const auto place = waiting_.emplace(key_of(request, call->message.id), call.get());
  call->listed = Cleanup([this, place] { waiting_.erase(place); });
  co_await submit(*call);
  const bool streams = accepts_events(request) &&
                       !streams_.contains(address_of(request.destination, request.target));
  for (;;) {
    const bool decided = co_await call->wait(prompt);
    if (decided) co_return co_await conclude(*call);
    if (streams)
      co_return stream_reply(
          std::make_unique<WaitingBody>(call, std::bind_front(&Stage::conclude, this)));
  }
}

Task<> Stage::submit(Call& call) {
  const Message& message = call.message;
  const std::string id = call_name(message.id);
  if (message.answers_questions) {
    const auto approval = tickets_.redeem(call.digest, message.request_state);
    if (approval && !gate_.is_frozen()) {
      const events::Entry event =
          events::tool_call({.tool = shorten(message.tool, 200),
                             .source = "mcp",
                             .server = call.server,
                             .call = printable(shorten(id, 100)),
                             .arguments = printable(shorten(message.arguments, 300)),
                             .approval = *approval,
                             .repeat = true});
      const Status recorded = co_await timeline_.record(event);
      if (recorded && !gate_.is_frozen()) {
        call.verdict = policy::Verdict{.allowed = true, .approval = *approval};
        co_return;
      }
    }
  }
  call.hearing = gate_.submit({.name = message.tool,
                               .arguments = message.arguments,
                               .id = id,
                               .source = "mcp",
                               .server = call.server});
}

Task<http::Response> Stage::conclude(Call& call) {
  const policy::Verdict verdict = call.verdict.value_or(policy::Verdict());
  const auto stream = streams_.find(address_of(call.request.destination, call.request.target));
  const bool answered_elsewhere = stream != streams_.end();
  call.listed = Cleanup();
  if (!verdict.allowed) {
    // A client of the HTTP+SSE transport reads the reply to its POST only if that fails.
    co_return http::make_response(answered_elsewhere ? 403 : 200, "application/json",
                                  refusal_message(call.message, verdict.why));
  }
  if (answered_elsewhere) stream->second->expect(call, verdict.approval);
  auto reader = reader_for(call.server, call.request);
  reader->expect(call, verdict.approval);
  call.request.needs_plain_reply = true;
  http::Response response = co_await next_.handle(std::move(call.request));
  call.intake.reset();
  read_reply(response, std::move(reader));
  co_return response;
}

Task<http::Response> Stage::refuse(std::string server, std::string id, int code, Error error) {
  // A body that broke off is its sender's doing, and no refusal.
  if (error.kind != Fault::Failed) gate_.count_refusal();
  const events::Entry event =
      events::mcp_refused({.server = server, .why = printable(error.message)});
  co_await store::record_quietly(timeline_, event);
  const int status = error.kind == Fault::Failed ? 400 : http::status_for(error.kind);
  co_return error_reply(status, id, code, error.message);
}

}  // namespace paddock::mcp
