#include "mcp/bridge.h"

#include <algorithm>
#include <map>

#include "base/crypto.h"
#include "base/json.h"
#include "base/json_slices.h"
#include "base/log.h"
#include "mcp/messages.h"

namespace paddock::mcp {
namespace {

constexpr Duration restart_pause = 1s;
constexpr Duration greeting_patience = 60s;
constexpr Duration bridge_beat = 5s;
constexpr size_t max_greeting = 2 * kib;
constexpr size_t max_backlog = 2 * max_message;  // for all of a server's clients

std::string_view in_params(std::string_view message, std::string_view key) {
  return lenient::value_at(lenient::value_at(message, "params"), key);
}

std::string_view subscription_of(std::string_view message) {
  return lenient::value_at(in_params(message, "_meta"), "io.modelcontextprotocol/subscriptionId");
}

// A session's id holds what its client said in `initialize`, so that a new run of the server can be
// told the same, even by another daemon.
std::string new_session(std::string_view params) {
  const std::string_view kept = params.size() <= max_greeting ? params : "";
  return fmt::format("{}.{}", hex(random_bytes(8)), base64_encode(kept));
}

std::string greeting_of(const std::string& session) {
  const auto params = parse_json(base64_decode(session.substr(session.find('.') + 1)).value_or(""));
  if (!params || !params->is_object()) return {};
  return fmt::format(R"({{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}})",
                     to_text(*params));
}

http::Response accepted() {
  http::Response response;
  response.status = 202;
  return response;
}

}  // namespace

// A request that awaits its answer, or, without an id, a client that only listens.
struct Bridge::Exchange {
  std::string session;
  std::string id;
  std::string progress_token;
  bool greets = false;
  std::string events;
  std::string answer;
  bool over = false;
  Signal changed;

  void end(std::string last) {
    answer = std::move(last);
    over = true;
    changed.notify();
  }
};

// One run of the server. It knows requests by numbers of the bridge's, since clients' ids collide.
struct Bridge::Run {
  std::shared_ptr<Stdio> stdio;  // null once it has ended
  std::map<std::int64_t, std::shared_ptr<Exchange>> open;
  std::int64_t last_number = 0;
  std::string greeting;  // its answer to `initialize`
  bool initialized = false;

  static Task<> send(std::shared_ptr<Run> self, std::string message) {
    std::ranges::replace_if(message, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    message += '\n';
    const std::shared_ptr<Stdio> stdio = self->stdio;
    if (!stdio) co_return;
    const Status sent = co_await stdio->write(std::move(message));
    if (!sent) self->fail_all(sent.error().message);
  }

  // Takes the exchange in, and returns the request as the server is to see it.
  std::string enter(const std::shared_ptr<Exchange>& exchange, std::string_view request) {
    open[++last_number] = exchange;
    const std::string number = std::to_string(last_number);
    exchange->id = lenient::value_at(request, "id");
    const std::string numbered = replace_slice(request, lenient::value_at(request, "id"), number);
    const std::string_view token = lenient::value_at(in_params(numbered, "_meta"), "progressToken");
    exchange->progress_token = token;
    return replace_slice(numbered, token, number);
  }

  std::shared_ptr<Exchange> find(std::string_view number) const {
    const auto found = open.find(parse_number(number).value_or(0));
    return found != open.end() ? found->second : nullptr;
  }

  void cancel(Loop& loop, const std::shared_ptr<Run>& self, std::int64_t number) {
    const auto entry = open.extract(number);
    if (!entry) return;
    entry.mapped()->end("");
    if (entry.mapped()->id.empty() || entry.mapped()->greets) return;
    loop.spawn(send(self, fmt::format(R"({{"jsonrpc":"2.0","method":"notifications/cancelled",)"
                                      R"("params":{{"requestId":{}}}}})",
                                      number)));
  }

  void fail_all(const std::string& why) {
    for (const auto& [number, exchange] : std::exchange(open, {}))
      exchange->end(exchange->id.empty() ? "" : error_message(exchange->id, internal_error, why));
  }

  void take_answer(std::string_view line) {
    const std::string_view number = lenient::value_at(line, "id");
    const auto exchange = find(number);
    if (!exchange || exchange->id.empty()) return;
    open.erase(parse_number(number).value_or(0));
    if (exchange->greets && !lenient::value_at(line, "result").empty()) greeting = line;
    exchange->end(replace_slice(line, number, exchange->id));
  }

  // Stdio does not say which request a server's own message belongs to, unless it has a token.
  void take(std::string_view line) {
    if (lenient::value_at(line, "method").empty()) {
      take_answer(line);
      return;
    }
    const std::string_view token = in_params(line, "progressToken");
    const std::string_view tag = token.empty() ? subscription_of(line) : token;
    std::shared_ptr<Exchange> reader = find(tag);
    size_t backlog = 0;
    for (const auto& [number, exchange] : open) {
      backlog += exchange->events.size();
      if (tag.empty() && (!reader || reader->id.empty() || !exchange->id.empty()))
        reader = exchange;
    }
    if (!reader || backlog > max_backlog) return;
    reader->events +=
        as_event(replace_slice(line, tag, token.empty() ? reader->id : reader->progress_token));
    reader->changed.notify();
  }

  static Task<> pump(std::shared_ptr<Run> self) {
    std::string line;
    while (line.size() <= max_message) {
      const std::string bytes = co_await self->stdio->read();
      if (bytes.empty()) break;
      for (std::string_view rest = bytes; !rest.empty();) {
        const size_t end = rest.find('\n');
        line += rest.substr(0, end);
        if (end == std::string_view::npos) break;
        self->take(std::exchange(line, {}));
        rest.remove_prefix(end + 1);
      }
    }
    const std::string what = line.size() > max_message
                                 ? "sent a message over " + format_size(max_message)
                                 : "ended before it answered";
    self->fail_all(fmt::format("the server {}; see `paddock log {}`", what, self->stdio->name()));
    self->stdio.reset();
  }
};

class Bridge::Events final : public http::Body {
 public:
  // For the run's latest exchange.
  Events(Loop& loop, std::shared_ptr<Run> run, std::shared_ptr<Cancellation> abandoned)
      : loop_(loop),
        run_(std::move(run)),
        number_(run_->last_number),
        exchange_(run_->open.at(number_)),
        abandoned_(std::move(abandoned)),
        watch_(abandoned_->on_cancel([this] { exchange_->changed.notify(); })) {}
  Events(const Events&) = delete;
  ~Events() override { run_->cancel(loop_, run_, number_); }

  Task<Result<std::string_view>> read() override {
    Exchange& exchange = *exchange_;
    if (std::exchange(begun_, true) && exchange.events.empty() && !exchange.over &&
        !abandoned_->cancelled()) {
      co_await exchange.changed.wait(bridge_beat);
    }
    if (abandoned_->cancelled()) co_return fail("the client went away");
    out_ = std::exchange(exchange.events, {});
    if (!exchange.answer.empty()) out_ += as_event(std::exchange(exchange.answer, {}));
    if (out_.empty() && !exchange.over) out_ = ":\n\n";
    co_return std::string_view(out_);
  }

 private:
  Loop& loop_;
  std::shared_ptr<Run> run_;
  std::int64_t number_;
  std::shared_ptr<Exchange> exchange_;
  std::shared_ptr<Cancellation> abandoned_;
  Cleanup watch_;
  bool begun_ = false;
  std::string out_;
};

Task<Result<std::shared_ptr<Bridge::Run>>> Bridge::running(std::string session) {
  while (starting_) co_await started_.wait();
  starting_ = true;
  const Cleanup turn([this] {
    starting_ = false;
    started_.notify();
  });
  if (!run_ || !run_->stdio) {
    const Duration since(now_ms() - started_at_);
    if (since < restart_pause) co_await sleep_for(std::min(restart_pause - since, restart_pause));
    started_at_ = now_ms();
    CO_ASSIGN(auto stdio, co_await start_());
    run_ = std::make_shared<Run>();
    run_->stdio = std::move(stdio);
    loop_.spawn(Run::pump(run_));
  }
  const std::string greeting = run_->greeting.empty() ? greeting_of(session) : "";
  if (greeting.empty()) co_return run_;
  const auto exchange = std::make_shared<Exchange>();
  exchange->greets = true;
  loop_.spawn(Run::send(run_, run_->enter(exchange, greeting)));
  if (!exchange->over) co_await exchange->changed.wait(greeting_patience);
  if (!exchange->over) co_return fail("the server does not answer `initialize`");
  run_->initialized = true;
  co_await Run::send(run_, R"({"jsonrpc":"2.0","method":"notifications/initialized"})");
  co_return run_;
}

Task<http::Response> Bridge::handle(http::Request request) {
  if (request.method == "POST") {
    auto text = co_await http::read_whole(request.body.get(), max_message);
    if (!text) co_return error_reply(400, "", invalid_request, text.error().message);
    co_return co_await post(std::move(request), std::move(*text));
  }
  // Listening starts no server, or a client that reconnects would restart a broken one for ever.
  if (request.method != "GET" || !accepts_events(request) || !run_ || !run_->stdio) {
    http::Response response = error_reply(405, "", invalid_request, "POST a JSON-RPC message here");
    response.headers.add("Allow", "POST");
    co_return response;
  }
  run_->open[++run_->last_number] = std::make_shared<Exchange>();
  co_return stream_reply(std::make_unique<Events>(loop_, run_, request.abandoned));
}

Task<http::Response> Bridge::post(http::Request request, std::string text) {
  const std::string method = unquoted(lenient::value_at(text, "method"));
  const std::string id(lenient::value_at(text, "id"));
  const bool greets = method == "initialize";
  const std::string session = greets ? "" : request.headers.get("mcp-session-id");
  const auto started = co_await running(session);
  if (!started) co_return error_reply(502, id, internal_error, started.error().message);
  const std::shared_ptr<Run>& run = *started;
  if (!run->stdio) co_return error_reply(502, id, internal_error, "the server has ended");

  if (method == "notifications/cancelled") {
    const std::string named = canonical_id(in_params(text, "requestId"));
    const auto found = std::ranges::find_if(run->open, [&](const auto& entry) {
      return entry.second->session == session && canonical_id(entry.second->id) == named;
    });
    if (found != run->open.end()) run->cancel(loop_, run, found->first);
    co_return accepted();
  }
  if (method.empty() || id.empty()) {
    if (method != "notifications/initialized" || !std::exchange(run->initialized, true))
      co_await Run::send(run, std::move(text));
    co_return accepted();
  }
  http::Response response;
  if (greets && !run->greeting.empty()) {
    // Some servers take `initialize` only once.
    response = http::make_response(
        200, "application/json",
        replace_slice(run->greeting, lenient::value_at(run->greeting, "id"), id));
  } else {
    const auto exchange = std::make_shared<Exchange>();
    exchange->session = session;
    exchange->greets = greets;
    std::string numbered = run->enter(exchange, text);
    response = stream_reply(std::make_unique<Events>(loop_, run, request.abandoned));
    loop_.spawn(Run::send(run, std::move(numbered)));
  }
  if (greets)
    response.headers.add("Mcp-Session-Id", new_session(lenient::value_at(text, "params")));
  co_return response;
}

}  // namespace paddock::mcp
