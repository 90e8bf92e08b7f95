#include "egress/gateway.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "egress/tunnel.h"
#include "http/client_hello.h"
#include "http/server.h"
#include "http/wire.h"

namespace paddock::egress {
namespace {

constexpr Duration greeting_timeout = 30s;
constexpr std::string_view established = "HTTP/1.1 200 Connection established\r\n\r\n";
constexpr int so_original_dst = 80;
// Connections past the limit that are held just long enough to be told so.
constexpr size_t max_surplus = 64;
constexpr Duration surplus_time = 2s;
constexpr Duration half_closed_time = 30s;

Refusal too_many_connections() {
  return {503, "too-many-connections",
          fmt::format("{} connections are open already", max_connections)};
}

// A plain client may finish sending and still wait for its reply, as nc does. That looks just like
// one that has given up, so it is kept only while there is something to send.
Task<> abandon_when_silent(std::weak_ptr<http::Stream> stream,
                           std::shared_ptr<Cancellation> abandoned) {
  for (;;) {
    co_await sleep_for(half_closed_time);
    const auto open = stream.lock();
    if (!open) co_return;
    if (open->since_last_write() >= half_closed_time) break;
  }
  abandoned->cancel();
}

Task<> cut_later(std::weak_ptr<http::Stream> stream, Duration delay) {
  co_await sleep_for(delay);
  if (const auto open = stream.lock()) open->reset();
}

// Where the client dialled, before the jail's NAT rule if it has one.
policy::Endpoint dialled_endpoint(int socket, const NameTable& names) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  if (getsockopt(socket, IPPROTO_IP, so_original_dst, &address, &size) != 0) {
    getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
  }
  return {names.host_at(Address::from_v4(ntohl(address.sin_addr.s_addr))), ntohs(address.sin_port)};
}

}  // namespace

struct Gateway::Client {
  std::shared_ptr<http::Stream> stream;
  std::shared_ptr<Cancellation> abandoned = std::make_shared<Cancellation>();
  bool surplus = false;
};

// The handler of one connection's requests.
class Gateway::Dispatcher final : public http::Handler {
 public:
  Dispatcher(Gateway& gateway, const Client& client, Route route, std::optional<Refusal> standing)
      : parts_(gateway.parts_),
        requests_(gateway.requests_),
        surplus_(client.surplus),
        route_(std::move(route)),
        standing_(std::move(standing)) {}

  bool was_used() const { return used_; }

  Task<http::Response> handle(http::Request request) override {
    // The standing refusal answers one request. Later ones are judged afresh, so that a rule that
    // was added meanwhile counts.
    auto refusal = name_destination(route_, request);
    // The jail's own server may be asked for any site.
    if (refusal && refusal->reason == "name-mismatch" && is_for_the_jail(request)) refusal.reset();
    if (!std::exchange(used_, true) && standing_) refusal = standing_;
    if (parts_.judge.is_frozen()) refusal = frozen();
    if (surplus_) refusal = too_many_connections();
    if (requests_ >= max_requests && !refusal) {
      refusal = Refusal{503, "too-many-requests",
                        fmt::format("{} requests are under way already", max_requests)};
    }
    if (refusal) co_return co_await parts_.judge.refuse(Attempt::of(request), *refusal);
    ++requests_;
    Cleanup counted([&count = requests_] { --count; });
    http::Response response = co_await pass_on(std::move(request));
    response.until_sent = std::move(counted);
    co_return response;
  }

  Task<http::Response> refuse_unreadable(const Error& error) {
    used_ = true;
    const Attempt attempt{route_.endpoint.value_or(policy::Endpoint())};
    const char* reason = error.kind == Fault::Timeout ? "too-slow" : "malformed";
    if (error.kind == Fault::TooLarge) reason = "too-large";
    return parts_.judge.refuse(attempt, standing_.value_or(Refusal{400, reason, error.message}));
  }

 private:
  bool is_for_the_jail(const http::Request& request) const {
    return !route_.endpoint && !own_addresses(request.destination.host).empty();
  }

  Task<http::Response> pass_on(http::Request request) {
    if (is_for_the_jail(request)) co_return co_await parts_.own_servers.handle(std::move(request));
    if (request.destination.host == internal_host)
      co_return co_await parts_.internal.handle(std::move(request));
    if (!route_.forwarded) co_return co_await parts_.outward.handle(std::move(request));
    const Attempt attempt = Attempt::of(request);
    const policy::Decision decision = policy::decide_forwarded();
    const Judge::Verdict verdict =
        co_await parts_.judge.admit(attempt, decision, *request.abandoned);
    if (const auto* refusal = std::get_if<Refusal>(&verdict))
      co_return co_await parts_.judge.refuse(attempt, *refusal);
    request.destination.addresses = std::get<0>(verdict);
    request.headers.remove_hop_by_hop();
    co_return co_await parts_.local_models.handle(std::move(request));
  }

  const Parts& parts_;
  size_t& requests_;
  bool surplus_;
  Route route_;
  std::optional<Refusal> standing_;
  bool used_ = false;
};

void Gateway::start(Fd dns, std::vector<Fd> listeners, const Owner& owner) {
  dns_ = AsyncFd(std::move(dns));
  parts_.loop.spawn(serve_dns(owner));
  for (Fd& listener : listeners) {
    parts_.loop.spawn(accept_all(listeners_.emplace_back(std::move(listener)), owner));
  }
}

void Gateway::close() {
  dns_.close();
  for (AsyncFd& listener : listeners_) listener.close();
  closing_.cancel();
}

Task<> Gateway::wait_until_quiet(Duration patience) {
  if (connections_ > 0) co_await quiet_.wait(patience);
}

Task<> Gateway::serve_dns([[maybe_unused]] Owner owner) {
  co_await parts_.names.serve(dns_);
}

Task<> Gateway::accept_all(AsyncFd& listener, Owner owner) {
  for (;;) {
    auto socket = co_await listener.accept();
    if (!socket) co_return;
    if (connections_ < max_connections + max_surplus) {
      parts_.loop.spawn(serve_client(std::move(*socket), ++connections_ > max_connections, owner));
      continue;
    }
    http::Stream(std::move(*socket)).reset();
    if (std::exchange(reported_full_, true)) continue;
    const Attempt attempt;
    const Refusal refusal = too_many_connections();
    co_await parts_.judge.refuse(attempt, refusal);
  }
}

Task<> Gateway::serve_client(Fd socket, bool surplus, [[maybe_unused]] Owner owner) {
  const policy::Endpoint endpoint = dialled_endpoint(socket.get(), parts_.names);
  Client client{std::make_shared<http::Stream>(std::move(socket))};
  client.surplus = surplus;
  const Cleanup hangup = parts_.loop.on_hangup(client.stream->socket().get(), [&] {
    if (client.stream->is_tls()) {
      client.abandoned->cancel();
    } else {
      parts_.loop.spawn(abandon_when_silent(client.stream, client.abandoned));
    }
  });
  const Cleanup closing = closing_.on_cancel([&] {
    client.abandoned->cancel();
    client.stream->reset();
  });
  if (surplus) {
    co_await turn_away(client, endpoint);
  } else if (endpoint.host == internal_host) {
    co_await serve_proxy(client);
  } else if (endpoint.host == "127.0.0.1" &&
             parts_.judge.profile().network.forward.contains(endpoint.port)) {
    co_await serve_forward(client, endpoint);
  } else {
    co_await serve_endpoint(client, endpoint, false);
  }
  client.stream->socket().close();
  if (--connections_ == 0) quiet_.notify();
}

Task<> Gateway::turn_away(Client& client, policy::Endpoint endpoint) {
  parts_.loop.spawn(cut_later(client.stream, surplus_time));
  const Refusal refusal = too_many_connections();
  if (endpoint.host != internal_host) {
    co_await inspect(client, endpoint, refusal);
    co_return;
  }
  const Route unnamed;
  const std::optional<Refusal> none;
  const std::optional<std::string> target = co_await serve_requests(client, unnamed, none);
  const Attempt attempt;
  if (target) co_await refuse_at_once(client, attempt, refusal);
}

// A port of the jail's loopback that stands for the same port of the host's.
Task<> Gateway::serve_forward(Client& client, policy::Endpoint endpoint) {
  for (const char* host : {"localhost", "127.0.0.1"}) {
    const Route route{.endpoint = policy::Endpoint{host, endpoint.port}, .forwarded = true};
    const std::optional<Refusal> none;
    const policy::Profile& profile = parts_.judge.profile();
    const policy::Endpoint named{host, endpoint.port};
    if (!policy::is_model_host(profile, named) && !policy::may_serve_mcp(profile, named)) continue;
    co_await serve_requests(client, route, none);
    co_return;
  }
  const Attempt attempt{endpoint};
  const policy::Decision decision = policy::decide_forwarded();
  const Judge::Verdict verdict = co_await parts_.judge.admit(attempt, decision, *client.abandoned);
  if (const auto* refusal = std::get_if<Refusal>(&verdict)) {
    co_await parts_.judge.refuse(attempt, *refusal);
    co_return;
  }
  auto server = co_await http::dial(std::get<0>(verdict), endpoint.port);
  if (server) {
    http::Stream stream(std::move(*server));
    ignore(co_await run_tunnel(parts_.loop, *client.stream, stream, "", closing_));
  } else {
    const Refusal refusal = unreachable(server.error());
    co_await parts_.judge.refuse(attempt, refusal);
    client.stream->reset();
  }
}

Task<> Gateway::serve_proxy(Client& client) {
  const Route unnamed;
  const std::optional<Refusal> none;
  const std::optional<std::string> target = co_await serve_requests(client, unnamed, none);
  if (!target) co_return;
  const auto endpoint = policy::parse_endpoint(*target, 443);
  if (endpoint && !own_addresses(endpoint->host).empty()) {
    co_await tunnel_back(client, *endpoint);
  } else if (endpoint) {
    co_await serve_endpoint(client, *endpoint, true);
  } else {
    const Attempt attempt;
    const Refusal refusal{400, "malformed", endpoint.error().message};
    co_await refuse_at_once(client, attempt, refusal);
  }
}

Task<> Gateway::tunnel_back(Client& client, policy::Endpoint endpoint) {
  Result<Fd> socket = co_await parts_.own_servers.connect(endpoint);
  if (!socket) {
    http::Response response = OwnServers::no_answer(socket.error());
    const http::Framing last;
    ignore(co_await http::write_response(*client.stream, response, false, last, greeting_timeout));
    co_await client.stream->finish();
    co_return;
  }
  http::Stream server(std::move(*socket));
  ignore(co_await client.stream->write(established, greeting_timeout));
  ignore(co_await run_tunnel(parts_.loop, *client.stream, server, "", closing_));
}

// `owes_reply`: the client has sent CONNECT and waits for the answer.
Task<> Gateway::serve_endpoint(Client& client, policy::Endpoint endpoint, bool owes_reply) {
  if (!parts_.is_watched(endpoint)) co_await parts_.judge.offer(endpoint, *client.abandoned);
  const policy::Profile& profile = parts_.judge.profile();
  const Attempt attempt{endpoint};
  const bool allowed = policy::decide_connection(profile, endpoint).allowed;
  // Plain HTTP is always read, because only its Host header says which site is meant.
  const bool inspected = endpoint.host == internal_host || parts_.is_watched(endpoint) ||
                         (allowed && (endpoint.port == 80 || needs_inspection(profile, endpoint)));
  std::optional<Refusal> refusal;
  if (!inspected) {
    refusal = co_await tunnel(client, attempt, owes_reply);
    if (!refusal) co_return;
    // Clients hide the body of a failed CONNECT, so on the web's ports the refusal goes inside.
    if (owes_reply && endpoint.port != 80 && endpoint.port != 443) {
      co_await refuse_at_once(client, attempt, *refusal);
      co_return;
    }
  }
  if (owes_reply) ignore(co_await client.stream->write(established, greeting_timeout));
  co_await inspect(client, endpoint, refusal);
}

Task<std::optional<Refusal>> Gateway::tunnel(Client& client, Attempt attempt, bool owes_reply) {
  const auto decision = policy::decide_connection(parts_.judge.profile(), attempt.endpoint);
  const Judge::Verdict verdict = co_await parts_.judge.admit(attempt, decision, *client.abandoned);
  if (const auto* refusal = std::get_if<Refusal>(&verdict)) co_return *refusal;
  const http::Destination destination{false, attempt.endpoint.host, attempt.endpoint.port,
                                      std::get<0>(verdict)};
  const auto server = co_await parts_.dialer.connect(destination);
  if (!server) co_return unreachable(server.error());
  if (owes_reply) ignore(co_await client.stream->write(established, greeting_timeout));
  const Status relayed =
      co_await run_tunnel(parts_.loop, *client.stream, **server, attempt.endpoint.host, closing_);
  if (!relayed) {
    const Refusal refusal{403, "name-mismatch", relayed.error().message};
    co_await parts_.judge.refuse(attempt, refusal);
  }
  co_return std::nullopt;
}

Task<> Gateway::inspect(Client& client, policy::Endpoint endpoint, std::optional<Refusal> refusal) {
  http::Stream& stream = *client.stream;
  // A refused client may be waiting for a server that speaks first.
  const Duration patience = refusal && endpoint.port != 80 && endpoint.port != 443 ? 1s : 120s;
  if (stream.input().empty()) ignore(co_await stream.fill(patience));
  Status ready = done;
  if (http::begins_tls(stream.input())) {
    auto session = parts_.authority.new_session(endpoint.host);
    if (session) {
      ready = co_await stream.start_tls(std::move(*session), greeting_timeout);
    } else {
      ready = session.error();
    }
  }
  if (ready && (stream.is_tls() || !stream.input().empty())) {
    const Route route{endpoint, stream.is_tls(), stream.server_name()};
    co_await serve_requests(client, route, refusal);
    co_return;
  }
  if (!ready && !refusal && !closing_.cancelled()) {
    refusal = Refusal{400, "handshake",
                      fmt::format("the client did not finish the handshake, and may not trust "
                                  "$SSL_CERT_FILE ({})",
                                  ready.error().message)};
  }
  const Attempt attempt{endpoint};
  if (refusal) co_await parts_.judge.refuse(attempt, *refusal);
}

Task<std::optional<std::string>> Gateway::serve_requests(Client& client, Route route,
                                                         std::optional<Refusal> refusal) {
  Dispatcher dispatcher(*this, client, route, refusal);
  http::ServeOptions options;
  options.accept_connect = !route.endpoint;
  options.loop = route.endpoint ? &parts_.loop : nullptr;
  options.abandoned = client.abandoned;
  options.on_bad_request = [&](const Error& error) { return dispatcher.refuse_unreadable(error); };
  std::optional<std::string> target = co_await http::serve(client.stream, dispatcher, options);
  const Attempt attempt{route.endpoint.value_or(policy::Endpoint())};
  if (refusal && !dispatcher.was_used()) co_await parts_.judge.refuse(attempt, *refusal);
  co_return target;
}

Task<> Gateway::refuse_at_once(Client& client, Attempt attempt, Refusal refusal) {
  http::Response response = co_await parts_.judge.refuse(attempt, refusal);
  // The phrase is all that some clients show.
  response.reason = printable(shorten("Paddock: " + refusal.why, 200));
  const http::Framing closing;
  ignore(co_await http::write_response(*client.stream, response, false, closing, greeting_timeout));
  co_await client.stream->finish();
}

}  // namespace paddock::egress
