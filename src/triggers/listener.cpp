#include "triggers/listener.h"

#include <sys/socket.h>

#include <cstring>

#include "base/crypto.h"
#include "base/log.h"
#include "base/systemd.h"
#include "config/daemon_config.h"
#include "contract/events/daemon.h"
#include "http/json_reply.h"
#include "http/server.h"
#include "http/signatures.h"
#include "store/daemon_timeline.h"
#include "triggers/queue.h"
#include "triggers/selection.h"

namespace paddock::triggers {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t max_visitors = 128;
constexpr Duration time_to_be_known = 30s;
// Those who connect meanwhile wait for the next daemon, and GitHub waits for only 10 s.
constexpr Duration time_to_finish = 4s;

bool listens_on(const Fd& socket, const Address& address, std::uint16_t port) {
  sockaddr_storage wanted{};
  sockaddr_storage bound{};
  socklen_t size = sizeof bound;
  return getsockname(socket.get(), reinterpret_cast<sockaddr*>(&bound), &size) == 0 &&
         size == address.to_socket(port, wanted) && std::memcmp(&wanted, &bound, size) == 0;
}

Error unsigned_request() {
  return fail(Fault::Denied, "the signature is missing, wrong or too old");
}

std::optional<Address> address_of_peer(int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* generic = reinterpret_cast<sockaddr*>(&storage);
  return getpeername(socket, generic, &size) == 0 ? Address::from_socket(generic) : std::nullopt;
}

// What tells a repeat of this delivery. GitHub does not sign its id, so there it is the body.
Result<std::string> verify(const config::Trigger& trigger, const Secret& secret,
                           const http::Headers& headers, const std::string& body) {
  if (trigger.signature == "standard") {
    ASSIGN(const Secret key, http::webhook_key(secret.reveal()));
    if (!http::has_standard_signature(headers, key, now_ms() / 1000, body))
      return unsigned_request();
    return headers.get("webhook-id");
  }
  if (!http::is_hmac_of(
          headers.get(trigger.signature == "github" ? "x-hub-signature-256" : trigger.header),
          secret, body))
    return unsigned_request();
  return headers.has(trigger.id_header) ? headers.get(trigger.id_header) : sha256({body});
}

Task<Result<std::string>> verify_with(const Facilities& facilities, const policy::Source& source,
                                      const config::Trigger& trigger, const http::Headers& headers,
                                      const std::string& body) {
  const auto secret = co_await read_secret(facilities, source);
  if (!secret) co_return Error{secret.error().message};
  co_return verify(trigger, *secret, headers, body);
}

Task<Result<std::string>> verify_with_either(const Facilities& facilities,
                                             const config::Trigger& trigger,
                                             const http::Headers& headers,
                                             const std::string& body) {
  auto verified = co_await verify_with(facilities, trigger.secret, trigger, headers, body);
  if (verified || !trigger.previous_secret) co_return verified;
  auto earlier = co_await verify_with(facilities, trigger.previous_secret, trigger, headers, body);
  if (!earlier && earlier.error().kind == Fault::Denied) co_return verified;
  co_return earlier;
}

std::string form_field(const std::string& body, const std::string& name) {
  for (const std::string& field : split(body, "&")) {
    if (field.starts_with(name + "="))
      return percent_decode(replace_all(field.substr(name.size() + 1), "+", " "));
  }
  return "";
}

}  // namespace

class Listener::Visitor final : public http::Handler {
 public:
  Visitor(Listener& listener, Fd socket)
      : stream(std::make_shared<http::Stream>(std::move(socket))), listener_(listener) {}

  Task<http::Response> handle(http::Request request) override {
    auto response = co_await listener_.answer(request);
    if (response) co_return std::move(*response);
    const Error& error = response.error();
    if (error.kind == Fault::Denied) {
      const auto peer = address_of_peer(stream->socket().get());
      listener_.facilities_.trail.record_within_bounds(events::signature_failed(
          {peer ? peer->text() : "", printable(shorten(request.path(), 80)), error.message}));
    }
    const std::map<Fault, int> statuses{
        {Fault::Denied, 401}, {Fault::NotFound, 404}, {Fault::TooLarge, 413}};
    if (statuses.contains(error.kind))
      co_return http::json_reply(statuses.at(error.kind), {{"error", error.message}});
    std::string lost(request.path());
    // By this id the operator can have it sent again.
    if (request.headers.has("x-github-delivery"))
      lost += ", delivery " + request.headers.get("x-github-delivery");
    log_line(error.within(printable(shorten(lost, 160))).message);
    http::Response later = http::json_reply(503, {{"error", "it was not taken; try again later"}});
    later.headers.add("Retry-After", "60");
    co_return later;
  }

  std::shared_ptr<http::Stream> stream;

 private:
  Listener& listener_;
};

Task<Result<http::Response>> Listener::take_webhook(std::string name, const http::Headers& headers,
                                                    std::string body) {
  const auto& all = facilities_.config.triggers.triggers;
  if (!all.contains(name) || all.at(name).signature.empty())
    co_return fail(Fault::NotFound, "there is no such webhook");
  const config::Trigger trigger = all.at(name);
  CO_ASSIGN(const std::string identity,
            co_await verify_with_either(facilities_, trigger, headers, body));
  std::string event = trigger.signature == "github" ? headers.get("x-github-event") : "";
  if (!is_word(event, "_") || event.size() > 64) event.clear();
  // GitHub's default is a form.
  if (trigger.signature == "github" && body.starts_with("payload="))
    body = form_field(body, "payload");
  Order order{.payload = std::move(body), .event = event};
  const Json payload = order.parsed_payload();
  if (const std::string why = why_ignored(trigger, event, payload); !why.empty())
    co_return http::json_reply(200, {{"status", "ignored"}, {"reason", why}});
  std::string delivery =
      headers.get(trigger.signature == "github" ? "x-github-delivery" : "webhook-id");
  if (headers.has(trigger.id_header)) delivery = identity;
  order.delivery = printable(shorten(delivery, 200));
  order.subject = subject_of(name, trigger, payload);
  order.shares_sandbox = trigger.shares_sandboxes && !order.subject.empty();
  order.depth = chains_.depth_of(order.subject, now_ms());
  CO_ASSIGN(const auto id, co_await enqueue(facilities_, name, identity, order));
  co_return http::json_reply(id ? 202 : 200, {{"status", id ? "queued" : "duplicate"}});
}

Task<Result<http::Response>> Listener::take_slack(const http::Headers& headers, std::string body) {
  const policy::Source source = facilities_.config.triggers.slack.signing_secret;
  if (!source) co_return fail(Fault::NotFound, "slack.signing_secret is not set");
  const auto secret = co_await read_secret(facilities_, source);
  if (!secret) co_return Error{secret.error().message};
  if (!http::has_slack_signature(headers, *secret, now_ms() / 1000, body))
    co_return unsigned_request();
  const auto payload = parse_json(trim(body).starts_with('{') ? body : form_field(body, "payload"));
  if (payload && text_of(*payload, "type") == "url_verification")
    co_return http::json_reply(200, {{"challenge", text_of(*payload, "challenge")}});
  if (payload) CO_TRY(co_await slack_.take(*payload));
  co_return http::make_response(200, "text/plain", "");
}

Task<Result<http::Response>> Listener::answer(http::Request& request) {
  const Strings path = split(request.path(), "/");
  const bool is_slack = path == Strings{"slack", "events"};
  if (request.method != "POST" || (!is_slack && (path.size() != 2 || path[0] != "webhooks")))
    co_return fail(Fault::NotFound, "POST to /webhooks/NAME or /slack/events");
  auto body = co_await http::read_whole(request.body.get(), max_payload_bytes);
  if (!body)
    co_return fail(Fault::TooLarge, "send a whole body of at most {}",
                   format_size(max_payload_bytes));
  if (is_slack) co_return co_await take_slack(request.headers, std::move(*body));
  co_return co_await take_webhook(path[1], request.headers, std::move(*body));
}

Task<> Listener::cut_when_late(std::weak_ptr<Visitor> visitor) {
  co_await sleep_for(time_to_be_known);
  if (const auto present = visitor.lock()) shutdown(present->stream->socket().get(), SHUT_RDWR);
}

Task<> Listener::serve(std::shared_ptr<Visitor> visitor) {
  http::ServeOptions options;
  options.idle = options.head_time = 10s;
  // A request on a connection that has been idle could cross with the daemon's leaving.
  options.keep_alive = false;
  Status ready = done;
  if (tls_) {
    auto session = tls_->new_session();
    ready = Error();
    if (session) ready = co_await visitor->stream->start_tls(std::move(*session), options.idle);
  }
  if (ready) co_await http::serve(visitor->stream, *visitor, options);
  --visitors_;
}

Task<> Listener::accept_all() {
  for (;;) {
    // The others wait in the kernel's queue, so that a burst is slowed and not lost.
    while (visitors_ >= max_visitors) co_await sleep_for(20ms);
    auto socket = co_await socket_.accept();
    if (!socket) co_return;
    ++visitors_;
    const auto visitor = std::make_shared<Visitor>(*this, std::move(*socket));
    facilities_.loop.spawn(cut_when_late(visitor));
    facilities_.loop.spawn(serve(visitor));
  }
}

Status Listener::reload() {
  const config::TriggerConfig& config = facilities_.config.triggers;
  if (config.certificate.empty()) {
    tls_.reset();
    return done;
  }
  ASSIGN(tls_, http::TlsServer::open(config.certificate, config.key));
  return done;
}

Status Listener::start() {
  const std::optional<policy::Endpoint>& endpoint = facilities_.config.triggers.listen;
  const auto address = endpoint ? Address::parse(endpoint->host) : std::nullopt;
  Fd socket = stored_socket();
  if (socket && !(endpoint && address && listens_on(socket, *address, endpoint->port))) {
    // This frees its port at once, whenever systemd comes to close its copy.
    shutdown(socket.get(), SHUT_RDWR);
    socket.reset();
    drop_stored_socket();
  }
  if (!endpoint || !address) return done;
  TRY(reload());
  if (!socket) {
    ASSIGN(socket, http::listen_tcp(*address, endpoint->port));
    store_socket(socket);
  }
  socket_ = AsyncFd(std::move(socket));
  facilities_.loop.spawn(accept_all());
  return done;
}

Task<> Listener::finish() {
  socket_.close();
  if (visitors_ > 0) log_line(fmt::format("finishing requests to triggers: {}", visitors_));
  const auto deadline = Clock::now() + time_to_finish;
  while (visitors_ > 0 && Clock::now() < deadline) co_await sleep_for(5ms);
}

}  // namespace paddock::triggers
