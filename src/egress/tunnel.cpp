#include "egress/tunnel.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "http/client_hello.h"
#include "policy/endpoint.h"

namespace paddock::egress {
namespace {

constexpr size_t max_hello_bytes = 64 * kib;
constexpr Duration pipe_rest = 1s;

// A pipe that a download has filled is widened. The kernel counts all the pipes of a user against
// one quota, so only a few are wide at a time, and a tunnel that rests holds none at all.
class Conduit {
 public:
  Conduit() = default;
  Conduit(const Conduit&) = delete;
  ~Conduit() { close(); }

  bool is_open() const { return static_cast<bool>(pipe_.read); }
  int inlet() const { return pipe_.write.get(); }
  int outlet() const { return pipe_.read.get(); }

  Status open() {
    ASSIGN(pipe_, make_pipe());
    return done;
  }

  void note_load(size_t bytes) {
    if (is_wide_ || bytes < 64 * kib || wide_count() >= max_wide) return;
    fcntl(inlet(), F_SETPIPE_SZ, mib);
    is_wide_ = true;
    ++wide_count();
  }

  void close() {
    pipe_ = {};
    if (std::exchange(is_wide_, false)) --wide_count();
  }

 private:
  static constexpr size_t max_wide = 16;

  static size_t& wide_count() {
    thread_local size_t count = 0;
    return count;
  }

  FdPair pipe_;
  bool is_wide_ = false;
};

Task<Status> splice_all(AsyncFd& from, AsyncFd& to) {
  constexpr unsigned flags = SPLICE_F_MOVE | SPLICE_F_NONBLOCK;
  Conduit conduit;
  for (;;) {
    co_await from.share_time();
    if (!conduit.is_open()) {
      CO_TRY(co_await from.readable());
      CO_TRY(conduit.open());
    }
    ssize_t held = splice(from.get(), nullptr, conduit.inlet(), nullptr, mib, flags);
    if (held == 0) break;
    if (held < 0 && errno != EAGAIN) co_return os_error("cannot receive");
    if (held < 0) {
      const Status ready = co_await from.readable(pipe_rest);
      if (!ready) conduit.close();
      continue;
    }
    conduit.note_load(held);
    while (held > 0) {
      const ssize_t sent = splice(conduit.outlet(), nullptr, to.get(), nullptr, held, flags);
      if (sent < 0 && errno != EAGAIN) co_return os_error("cannot send");
      if (sent < 0) CO_TRY(co_await to.writable());
      held -= std::max<ssize_t>(sent, 0);
    }
  }
  shutdown(to.get(), SHUT_WR);
  co_return done;
}

Task<Status> relay(http::Stream& from, http::Stream& to) {
  CO_TRY(co_await to.write(from.input(), forever));
  co_return co_await splice_all(from.socket(), to.socket());
}

Task<Status> check_greeting(http::Stream& client, const std::string& host) {
  while (client.input().empty() || http::begins_tls(client.input())) {
    if (!client.input().empty()) {
      const auto named = http::server_name_in_hello(client.input());
      if (!named) co_return fail(Fault::Denied, "{}", named.error().message);
      if (const std::optional<std::string>& name = *named) {
        const auto normal = policy::normalize_host(*name);
        if (name->empty() || (normal && *normal == host)) break;
        co_return fail(Fault::Denied, "its TLS handshake names another host, {}", *name);
      }
    }
    if (client.input().size() > max_hello_bytes) {
      co_return fail(Fault::Denied, "its TLS handshake is too large");
    }
    CO_ASSIGN(const bool more, co_await client.fill(forever));
    if (!more && client.input().empty()) break;
    if (!more) co_return fail("the TLS handshake was cut");
  }
  co_return done;
}

Task<Status> send_upward(http::Stream& client, http::Stream& server, const std::string& host) {
  if (!host.empty()) CO_TRY(co_await check_greeting(client, host));
  co_return co_await relay(client, server);
}

struct Tunnel {
  http::Stream& client;
  http::Stream& server;
  bool downward_ended = false;
  Signal changed;

  void reset_if_failed(const Status& status) {
    if (status) return;
    client.reset();
    server.reset();
  }

  Task<> send_downward() {
    reset_if_failed(co_await relay(server, client));
    downward_ended = true;
    changed.notify();
  }
};

}  // namespace

Task<Status> run_tunnel(Loop& loop, http::Stream& client, http::Stream& server, std::string host,
                        Cancellation& closing) {
  Tunnel tunnel{client, server};
  const Cleanup watch = closing.on_cancel([&] { tunnel.server.socket().close(); });
  // The server is not kept waiting for the client's greeting: some protocols begin with its own.
  loop.spawn(tunnel.send_downward());
  Status upward = co_await send_upward(client, tunnel.server, host);
  tunnel.reset_if_failed(upward);
  while (!tunnel.downward_ended) co_await tunnel.changed.wait();
  if (!upward && upward.error().kind == Fault::Denied) co_return upward;
  co_return done;
}

}  // namespace paddock::egress
