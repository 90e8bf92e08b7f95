#include "mcp/stage_parts.h"

#include "base/crypto.h"
#include "base/json.h"
#include "base/json_slices.h"
#include "base/url_parts.h"
#include "contract/events/tools.h"

namespace paddock::mcp {
namespace {

using Clock = std::chrono::steady_clock;

// A client without TLS is only seen to have gone when a write fails.
constexpr Duration beat = 1s;
constexpr std::int64_t beats_per_progress = 3;
constexpr Duration glance = 100ms;
constexpr Duration ticket_life = 10min;
constexpr size_t max_tickets = 256;
constexpr size_t max_expected = 1024;

}  // namespace

std::string address_of(const http::Destination& destination, std::string_view target) {
  return fmt::format("{}:{}{}", destination.host, destination.port, target);
}

std::string key_of(const http::Request& request, std::string_view id) {
  return fmt::format("{}\n{}\n{}", address_of(request.destination, request.target),
                     request.headers.get("mcp-session-id"), canonical_id(id));
}

std::string ticket_key(const std::string& call_digest, const std::string& request_state) {
  return sha256({call_digest, shorten(request_state, max_read_in_place)});
}

std::string call_name(std::string_view id) {
  return id.starts_with('"') ? unquoted(id) : std::string(id);
}

Task<bool> Stage::Call::wait(Duration patience) {
  const auto has_gone = [&] { return cancelled || request.abandoned->cancelled(); };
  for (Duration waited = 0ms; !verdict && !has_gone() && waited < patience; waited += glance) {
    const policy::Verdict* given = co_await hearing->wait(glance);
    if (given != nullptr) verdict = *given;
  }
  if (has_gone()) verdict = policy::Verdict{false, "withdrawn", "its client has withdrawn it"};
  if (verdict) hearing.reset();
  co_return verdict.has_value();
}

Stage::Reader::~Reader() {
  const auto found = stage_.streams_.find(address_);
  if (found != stage_.streams_.end() && found->second == this) stage_.streams_.erase(found);
}

void Stage::Reader::expect(const Call& call, const std::string& approval) {
  if (expected_.size() >= max_expected) expected_.erase(expected_.begin());
  expected_[canonical_id(call.message.id)] = {shorten(call.message.tool, 200), call.digest,
                                              approval};
}

void Stage::Reader::on_endpoint(const std::string& address) {
  if (!address_.empty()) return;
  std::string target = address;
  if (const auto url = UrlParts::split(address); url && url->is_http()) {
    target = url->target();
  } else if (!address.starts_with('/')) {
    target.insert(0, address.starts_with('?') ? path_ : path_.substr(0, path_.rfind('/') + 1));
  }
  address_ = address_of(destination_, target);
  stage_.streams_[address_] = this;
}

void Stage::Reader::issue_ticket(const Expected& call, const std::string& request_state) {
  auto& tickets = stage_.tickets_;
  std::erase_if(tickets, [](const auto& entry) { return entry.second.expires <= Clock::now(); });
  if (call.approval.empty() || tickets.size() >= max_tickets) return;
  tickets[ticket_key(call.digest, request_state)] = {call.approval, Clock::now() + ticket_life};
}

Task<std::optional<std::string>> Stage::Reader::on_message(std::string_view message) {
  struct Findings {
    std::optional<std::string> filtered;
    std::string id;
    std::string gist;
    bool asks = false;
    std::string request_state;
  };
  // A worker must not see the profile being replaced.
  const std::vector<policy::ToolRule> rules = stage_.profile_.tools;
  const bool awaits = !expected_.empty();
  const auto look = [&] {
    Findings found{without_denied_tools(message, rules, server_)};
    if (!awaits || !lenient::value_at(message, "method").empty()) return found;
    const std::string_view result = lenient::value_at(message, "result");
    found.id = canonical_id(lenient::value_at(message, "id"));
    found.gist = gist_of(message);
    found.asks = unquoted(lenient::value_at(result, "resultType")) == "input_required";
    if (found.asks) found.request_state = unquoted(lenient::value_at(result, "requestState"));
    return found;
  };
  Findings found;
  if (message.size() > max_read_in_place) {
    found = co_await stage_.workers_.run(look);
  } else {
    found = look();
  }
  if (const auto call = expected_.extract(found.id)) {
    if (found.asks) issue_ticket(call.mapped(), found.request_state);
    const events::Entry event =
        events::tool_result({.call = printable(shorten(call_name(found.id), 100)),
                             .tool = call.mapped().tool,
                             .server = server_,
                             .bytes = std::ssize(message),
                             .text = found.gist});
    co_await store::record_quietly(stage_.timeline_, event);
  }
  co_return std::move(found.filtered);
}

Task<Result<std::string_view>> Stage::Waiting::read() {
  if (!concluded_) {
    const bool decided = co_await call_->wait(beats_ == 0 ? 0ms : beat);
    if (!decided) {
      const std::string& token = call_->message.progress_token;
      const bool reports = beats_++ % beats_per_progress == 0 && !token.empty();
      out_ = reports ? as_event(progress_message(token, beats_)) : ": waiting for approval\n\n";
      co_return std::string_view(out_);
    }
    concluded_ = true;
    // A request that was cancelled gets no answer.
    if (call_->cancelled) co_return std::string_view();
    http::Response response = co_await stage_.conclude(*call_);
    if (response.status != 200 || !is_event_stream(response)) {
      out_ = co_await as_one_event(std::move(response));
      co_return std::string_view(out_);
    }
    stream_ = std::move(response);
  }
  if (!stream_.body) co_return std::string_view();
  co_return co_await stream_.body->read();
}

// The client has had its status already, so a failure must become a message.
Task<std::string> Stage::Waiting::as_one_event(http::Response response) {
  const auto text = co_await http::read_whole(response.body.get(), max_message);
  const std::string& id = call_->message.id;
  if (!text) co_return as_event(error_message(id, internal_error, text.error().message));
  if (canonical_id(lenient::value_at(*text, "id")) == canonical_id(id)) co_return as_event(*text);
  co_return as_event(error_message(
      id, internal_error,
      fmt::format("the call was approved, and got {}: {}", response.status, shorten(*text, 300))));
}

}  // namespace paddock::mcp
