#include "server/monitoring_port.h"

#include "http/server.h"

namespace paddock::server {
namespace {

constexpr size_t max_scrapers = 64;

http::Response report_on(const api::Checks& checks, bool minds_all) {
  std::string text;
  bool is_well = api::is_ready(checks);
  for (const api::Check& one : checks) {
    text += fmt::format("{}: {}\n", one.name, one.problem.empty() ? "ok" : one.problem);
    if (minds_all && !one.problem.empty()) is_well = false;
  }
  return http::make_response(is_well ? 200 : 503, "text/plain; charset=utf-8", std::move(text));
}

}  // namespace

Status MonitoringPort::start(const policy::Endpoint& endpoint) {
  const auto address = Address::parse(endpoint.host);
  if (!address) return fail("the metrics need an address, not a name");
  ASSIGN(Fd listener, http::listen_tcp(*address, endpoint.port));
  listener_ = AsyncFd(std::move(listener));
  loop_.spawn(accept_all());
  return done;
}

Task<> MonitoringPort::accept_all() {
  for (;;) {
    auto socket = co_await listener_.accept();
    if (!socket) co_return;
    if (connections_ == max_scrapers) continue;
    ++connections_;
    loop_.spawn(serve(std::move(*socket)));
  }
}

Task<> MonitoringPort::serve(Fd socket) {
  http::ServeOptions options;
  options.idle = options.head_time = 10s;
  const auto stream = std::make_shared<http::Stream>(std::move(socket));
  co_await http::serve(stream, *this, options);
  --connections_;
}

// Each request waits for a probe's next look, which bounds how many a connection can make.
Task<http::Response> MonitoringPort::handle(http::Request request) {
  const std::string path(request.path());
  if (path == "/metrics") {
    std::string text = co_await metrics_.render();
    co_return http::make_response(200, "text/plain; version=0.0.4", std::move(text));
  }
  const api::Checks checks = co_await health_.check();
  if (path == "/healthz" || path == "/readyz") co_return report_on(checks, path == "/healthz");
  co_return http::make_response(404, "text/plain", "see /metrics, /healthz and /readyz\n");
}

}  // namespace paddock::server
