#include "server/metrics.h"

#include "http/server.h"

namespace paddock::server {
namespace {

constexpr size_t max_scrapers = 64;

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

}  // namespace

Status Metrics::start(const policy::Endpoint& endpoint) {
  const auto address = Address::parse(endpoint.host);
  if (!address) return fail("the metrics need an address, not a name");
  ASSIGN(Fd listener, http::listen_tcp(*address, endpoint.port));
  listener_ = AsyncFd(std::move(listener));
  facilities_.loop.spawn(accept_all());
  return done;
}

Task<> Metrics::accept_all() {
  for (;;) {
    auto socket = co_await listener_.accept();
    if (!socket) co_return;
    if (connections_ == max_scrapers) continue;
    ++connections_;
    facilities_.loop.spawn(serve(std::move(*socket)));
  }
}

Task<> Metrics::serve(Fd socket) {
  http::ServeOptions options;
  options.idle = 10s;
  const auto stream = std::make_shared<http::Stream>(std::move(socket));
  co_await http::serve(stream, *this, options);
  --connections_;
}

Task<http::Response> Metrics::handle(http::Request request) {
  if (request.path() != "/metrics")
    co_return http::make_response(404, "text/plain", "see /metrics\n");
  const store::EventCounts known = events_;
  const auto counted = co_await facilities_.store.call(store::count_events, known);
  if (!counted) co_return http::make_response(500, "text/plain", counted.error().message + "\n");
  events_ = *counted;

  std::string text = heading("paddock_jails_running", "gauge", "Jails that are running.");
  text += fmt::format("paddock_jails_running {}\n", registry_.count_jails());
  text += heading("paddock_events_total", "counter", "Events on all timelines, by kind.");
  for (const auto& [kind, count] : events_.by_kind) {
    text += fmt::format("paddock_events_total{{kind=\"{}\"}} {}\n", kind, count);
  }
  text += heading("paddock_reloads_total", "counter", "Reloads of the configuration.");
  text += fmt::format("paddock_reloads_total{{result=\"ok\"}} {}\n", good_reloads_);
  text += fmt::format("paddock_reloads_total{{result=\"failed\"}} {}\n", bad_reloads_);
  co_return http::make_response(200, "text/plain; version=0.0.4", std::move(text));
}

}  // namespace paddock::server
