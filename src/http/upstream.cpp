#include "http/upstream.h"

#include <algorithm>

#include "http/codings.h"
#include "http/http2_messages.h"
#include "http/wire.h"

namespace paddock::http {
namespace {

// Providers work on a request for up to an hour before its first byte, and then say that they gave
// up.
constexpr Duration idle_timeout = 61min;
// A body up to this size is held, so that its request can be sent again.
constexpr size_t max_held_body = 64 * kib;
constexpr size_t max_remembered_servers = 4096;
constexpr std::string_view only_http1 = "\x08http/1.1";
constexpr std::string_view either_http = "\x02h2\x08http/1.1";

Error cut_request(const Error& error) {
  return fail(Fault::Invalid, "the request's body was cut: {}", error.message);
}

// Tells the client's failures from the server's.
class ClientBody final : public Body {
 public:
  explicit ClientBody(std::unique_ptr<Body> source) : source_(std::move(source)) {}

  Task<Result<std::string_view>> read() override {
    auto piece = co_await source_->read();
    if (!piece) co_return cut_request(piece.error());
    co_return piece;
  }
  std::optional<std::uint64_t> length() const override { return source_->length(); }

 private:
  std::unique_ptr<Body> source_;
};

// One exchange over HTTP/1.1, shared by the task that sends the request and the reply's body. When
// both have finished, the connection goes back to the pool.
struct Transfer {
  Pool& pool;
  std::string key;  // empty: the connection is not kept
  std::shared_ptr<Stream> stream;
  Request request;
  std::shared_ptr<Framing> framing = std::make_shared<Framing>();
  Duration rest = max_rest;
  bool sent = false;
  std::optional<Error> failure;
  Cleanup watch;

  void abort(Error why) {
    if (!stream) return;
    if (!failure) failure = std::move(why);
    stream->reset();
  }

  void release_if_done() {
    if (!stream || !sent || !framing->body_finished || !framing->keep_alive || failure) return;
    if (!key.empty()) pool.keep(key, {std::exchange(stream, nullptr)}, rest);
  }

  static Task<> send(std::shared_ptr<Transfer> self) {
    const std::shared_ptr<Stream> stream = self->stream;
    const Status written = co_await write_request(*stream, self->request, idle_timeout);
    self->sent = static_cast<bool>(written);
    // A server that stops reading may still have said why.
    if (!written && written.error().kind != Fault::Failed) self->abort(written.error());
    self->release_if_done();
  }

  static Task<> send_frames(std::shared_ptr<Transfer> self, std::unique_ptr<Body> frames) {
    const Status written = co_await write_body(*self->stream, "", frames.get(), false, forever);
    if (written) {
      self->stream->end_output();
    } else {
      self->abort(written.error());
    }
  }
};

class ReplyBody final : public Body {
 public:
  ReplyBody(std::shared_ptr<Transfer> transfer, std::unique_ptr<Body> source)
      : transfer_(std::move(transfer)), source_(std::move(source)) {}
  ReplyBody(const ReplyBody&) = delete;
  ~ReplyBody() override {
    if (transfer_->stream) transfer_->stream->socket().close();
  }

  Task<Result<std::string_view>> read() override {
    auto piece = co_await source_->read();
    if (!piece) co_return transfer_->failure.value_or(piece.error());
    transfer_->release_if_done();
    co_return piece;
  }
  std::optional<std::uint64_t> length() const override { return source_->length(); }
  Headers trailers() const override { return source_->trailers(); }

 private:
  std::shared_ptr<Transfer> transfer_;
  std::unique_ptr<Body> source_;
};

// A request that meets a connection just as the server closes it is lost, so its hint is heeded.
Duration rest_allowed_by(const Headers& headers) {
  for (const std::string& part : split(lower(headers.get("keep-alive")), ", ")) {
    const auto seconds = part.starts_with("timeout=") ? parse_number(part.substr(8)) : std::nullopt;
    if (seconds && *seconds <= 60) return 1s * (*seconds - 1);
  }
  return max_rest;
}

Task<Result<Response>> exchange_http1(Loop& loop, std::shared_ptr<Transfer> transfer) {
  Request& request = transfer->request;
  transfer->framing->body_finished = false;
  transfer->watch = request.abandoned->on_cancel(
      [own = transfer.get()] { own->abort(fail("the client went away")); });
  std::unique_ptr<Body> frames;
  if (request.is_websocket) {
    frames = std::move(request.body);
    request.headers.add("Connection", "Upgrade");
    request.headers.add("Upgrade", "websocket");
  } else if (request.headers.has("te")) {
    request.headers.add("Connection", "TE");
  }
  const ReplyOptions options{idle_timeout, request.method == "HEAD", transfer->framing};
  const std::shared_ptr<Stream> stream = transfer->stream;
  loop.spawn(Transfer::send(transfer));
  auto response = co_await read_response(stream, options);
  if (response && response->status == 101 && !frames)
    response = fail("it switched protocols unasked");
  if (!response) {
    // What the server sent is no fault of the client's.
    const Error& error = response.error();
    transfer->abort(error.kind == Fault::Timeout ? error : Error{error.message});
    co_return transfer->failure.value_or(error);
  }
  if (response->status == 101) loop.spawn(Transfer::send_frames(transfer, std::move(frames)));
  transfer->rest = rest_allowed_by(response->headers);
  response->body = std::make_unique<ReplyBody>(transfer, std::move(response->body));
  transfer->release_if_done();
  co_return response;
}

Task<> send_body(std::shared_ptr<Http2Stream> stream, std::unique_ptr<Body> body) {
  ignore(co_await stream->send_body(*body, idle_timeout));
}

Task<Result<Response>> exchange_http2(Loop& loop, Http2Session& session, Request request,
                                      bool& refused) {
  const bool with_body = request.body && request.body->length() != 0U;
  auto opened = session.request(fields_of(request), with_body);
  refused = !opened;
  if (!opened) co_return opened.error();
  const std::shared_ptr<Http2Stream> stream = std::move(*opened);
  const auto watch = std::make_shared<Cleanup>(request.abandoned->on_cancel(
      [own = stream.get()] { own->reset(fail("the client went away")); }));
  Cleanup until_read([watch, stream, abandoned = request.abandoned] { *watch = Cleanup(); });
  if (with_body) loop.spawn(send_body(stream, std::move(request.body)));
  auto response = co_await read_response(stream, idle_timeout, std::move(until_read));
  refused = stream->was_refused();
  co_return response;
}

// Connections are shared only by requests for which the same addresses were checked.
std::string key_for(const std::string& pool, const Request& request) {
  const Destination& to = request.destination;
  Strings addresses;
  for (const Address& address : to.addresses) addresses.push_back(address.text());
  std::sort(addresses.begin(), addresses.end());
  return fmt::format("{} {} {} {} {}", pool, to.tls, request.is_http2, authority_of(to),
                     join(addresses, ","));
}

Request without_body(const Request& request) {
  return {request.method,      request.target,   request.headers,      nullptr,
          request.destination, request.is_http2, request.is_websocket, request.needs_plain_reply,
          request.abandoned};
}

Result<Response> tidy(Response response, bool decodes) {
  Headers& headers = response.headers;
  headers.remove_hop_by_hop();
  headers.remove("alt-svc");  // it would send clients to QUIC, which a jail cannot reach
  if (decodes) TRY(decode_reply(response));
  return response;
}

}  // namespace

const UpstreamProxy* Upstream::plain_proxy_for(const Request& request) const {
  const bool plain = !request.destination.tls && !request.is_http2 && !request.is_websocket;
  return plain ? dialer_.proxy_for(request.destination.host) : nullptr;
}

// A server that does not confirm HTTP/1.1 may speak only HTTP/2, and is offered both from then on.
Task<Result<std::shared_ptr<Stream>>> Upstream::connect_tls(const Request& request) {
  const std::string server = authority_of(request.destination);
  if (request.is_websocket || !(request.is_http2 || unsure_.contains(server))) {
    auto stream = co_await dialer_.connect_tls(request.destination, std::string(only_http1));
    const bool unsure =
        stream ? (*stream)->protocol().empty() : stream.error().kind == Fault::Conflict;
    if (request.is_websocket || !unsure) co_return stream;
    if (unsure_.size() >= max_remembered_servers) unsure_.clear();
    unsure_.insert(server);
  }
  co_return co_await dialer_.connect_tls(request.destination, std::string(either_http));
}

Task<Result<Link>> Upstream::open(const Request& request, const std::string& key) {
  const Destination& to = request.destination;
  Result<std::shared_ptr<Stream>> stream = Error();
  if (const UpstreamProxy* proxy = plain_proxy_for(request)) {
    stream = co_await dialer_.connect_to_proxy(*proxy);
  } else if (!to.tls) {
    stream = co_await dialer_.connect(to);
  } else {
    stream = co_await connect_tls(request);
  }
  if (!stream) co_return stream.error();
  Link link;
  if (to.tls ? (*stream)->protocol() == "h2" : request.is_http2) {
    link.http2 = std::make_shared<Http2Session>(*stream, nullptr);
    loop_.spawn(Http2Session::run(link.http2, loop_, max_rest));
    pool_.keep(key, link, max_rest);
  } else {
    link.http1 = *stream;
  }
  co_return link;
}

Task<Result<Response>> Upstream::send_on(Link link, Request request, std::string key,
                                         bool& refused) {
  if (link.http2)
    co_return co_await exchange_http2(loop_, *link.http2, std::move(request), refused);
  const UpstreamProxy* proxy = plain_proxy_for(request);
  if (proxy != nullptr) {
    request.target = fmt::format("http://{}{}", authority_of(request.destination), request.target);
    if (!proxy->authorization.empty()) {
      request.headers.add("Proxy-Authorization", proxy->authorization.reveal());
    }
  }
  const std::shared_ptr<Transfer> transfer(
      new Transfer{pool_, key, link.http1, std::move(request)});
  auto response = co_await exchange_http1(loop_, transfer);
  if (response && response->status == 407 && proxy != nullptr) {
    co_return fail("the upstream proxy answered 407");
  }
  co_return response;
}

Task<Result<Response>> Upstream::send_once(std::shared_ptr<Stream> stream, Request request) {
  request.headers.remove_hop_by_hop();
  if (!request.headers.has("host")) request.headers.add("Host", authority_of(request.destination));
  const std::shared_ptr<Transfer> transfer(
      new Transfer{pool_, "", std::move(stream), std::move(request)});
  return exchange_http1(loop_, transfer);
}

Task<Result<Response>> Upstream::send(Request request, std::string pool) {
  request.headers.remove_hop_by_hop();
  if (!request.headers.has("host")) {
    const std::string authority = authority_of(request.destination);
    const bool usual = request.destination.port == (request.destination.tls ? 443 : 80);
    request.headers.add("Host", usual ? authority.substr(0, authority.rfind(':')) : authority);
  }
  std::optional<std::string> held;
  if (request.body && request.body->length().value_or(SIZE_MAX) <= max_held_body) {
    auto whole = co_await read_whole(request.body.get(), max_held_body);
    if (!whole) co_return cut_request(whole.error());
    held = std::move(*whole);
  }
  const bool repeatable = held || !request.body;
  // The server may have acted on a request that got no reply, so only a harmless one is repeated.
  const bool harmless = contains(Strings{"GET", "HEAD", "OPTIONS"}, request.method);
  const std::string key = key_for(pool, request);
  for (bool first = true;; first = false) {
    std::optional<Link> pooled = first ? pool_.take(key) : std::nullopt;
    Result<Link> link = pooled.value_or(Link());
    if (!pooled) link = co_await open(request, key);
    if (!link) co_return link.error();
    if (request.abandoned->cancelled()) co_return fail("the client went away");
    if (request.on_sending) request.on_sending();
    Request attempt = without_body(request);
    if (held) {
      attempt.body = string_body(*held);
    } else if (request.body) {
      attempt.body = std::make_unique<ClientBody>(std::move(request.body));
    }
    bool refused = false;
    auto response = co_await send_on(std::move(*link), std::move(attempt), key, refused);
    if (response) co_return tidy(std::move(*response), request.needs_plain_reply);
    const bool stale = pooled && harmless && response.error().kind == Fault::Failed;
    if (!first || !repeatable || !(refused || stale) || request.abandoned->cancelled()) {
      co_return response;
    }
  }
}

}  // namespace paddock::http
