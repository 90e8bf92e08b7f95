// `paddock ui`: where the dashboard listens, and how a person gets to it.

#include <netinet/in.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "base/crypto.h"
#include "base/files.h"
#include "base/process.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/ui_site.h"
#include "http/server.h"
#include "http/tls_server.h"

namespace paddock::cli {
namespace {

constexpr size_t max_connections = 256;

struct ListenAddress {
  Address address;
  std::uint16_t port = 0;

  std::string host() const { return address.is_v4() ? address.text() : "[" + address.text() + "]"; }
  bool is_everywhere() const { return address.text() == "0.0.0.0" || address.text() == "::"; }
};

// By default the port is new each time, so that no earlier page has had the same origin.
Result<ListenAddress> parse_listen_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  const bool bare = colon == std::string_view::npos;
  std::string_view host = bare ? "127.0.0.1" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const auto address = Address::parse(host == "localhost" ? "127.0.0.1" : host);
  const auto port = parse_number(text.empty() ? "0" : text.substr(bare ? 0 : colon + 1));
  if (!address || !port || *port > 65535)
    return fail("--listen takes a port, or an IP address and a port, such as 127.0.0.1:8400");
  return ListenAddress{*address, static_cast<std::uint16_t>(*port)};
}

// `ask` is getsockname or getpeername.
Result<ListenAddress> end_of(int socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* raw = reinterpret_cast<sockaddr*>(&storage);
  if (ask(socket, raw, &size) != 0) return os_error("cannot tell a socket's address");
  const auto address = Address::from_socket(raw);
  if (!address) return fail("a socket has no IP address");
  // Both families have the port in the same place.
  return ListenAddress{*address, ntohs(reinterpret_cast<sockaddr_in*>(&storage)->sin_port)};
}

// The first is the one for the link.
Result<Strings> host_names(const ListenAddress& place, const Strings& given) {
  Strings names;
  for (const std::string& name : given) {
    const auto address = Address::parse(name);
    if (!address && !is_word(name, "-._"))
      return fail("--host takes a name or an IP address, with no scheme or port: not \"{}\"", name);
    names.push_back(address ? ListenAddress{*address}.host() : lower(name));
  }
  if (place.is_everywhere() && names.empty())
    return fail("to listen on every address, say with --host which name the browser will use");
  if (!place.is_everywhere())
    names.insert(place.address.is_loopback() ? names.begin() : names.end(), place.host());
  names.insert(names.end(), {"localhost", "127.0.0.1", "[::1]"});
  return names;
}

struct Server {
  Client client;
  Site site;
  std::optional<http::TlsServer> tls;
  AsyncFd listener;
  size_t connections = 0;
};

Task<Status> serve_browser(Server& server, Fd socket) {
  CO_ASSIGN(const ListenAddress peer, end_of(socket.get(), getpeername));
  const auto stream = std::make_shared<http::Stream>(std::move(socket));
  if (const auto& tls = server.tls) {
    CO_ASSIGN(http::SslPtr session, tls->new_session());
    CO_TRY(co_await stream->start_tls(std::move(session), 10s));
  }
  SiteHandler handler(server.site, server.client, fmt::format("{}:{}", peer.host(), peer.port));
  http::ServeOptions options;
  options.idle = 30s;
  options.head_time = 10s;
  co_await http::serve(stream, handler, options);
  co_return done;
}

Task<> serve_counted(std::shared_ptr<Server> server, Fd socket) {
  if (server->connections >= max_connections) co_return;
  ++server->connections;
  ignore(co_await serve_browser(*server, std::move(socket)));
  --server->connections;
}

Task<> accept_all(std::shared_ptr<Server> server) {
  for (;;) {
    auto socket = co_await server->listener.accept();
    if (!socket) co_return;
    server->client.loop().spawn(serve_counted(server, std::move(*socket)));
  }
}

// Every user can read a command line, so the link goes by way of a file that no jail can see.
// Without a state folder the browser gets the login form. The result deletes the file.
Cleanup open_browser(const Client& client, const std::string& address, const std::string& link) {
  if (environment_variable("DISPLAY").empty() && environment_variable("WAYLAND_DISPLAY").empty())
    return {};
  const std::string file = fmt::format("{}/dashboard-{}.html", client.state_path(), getpid());
  const std::string page =
      fmt::format(R"(<!doctype html><meta http-equiv="refresh" content="0;url={}">)", link);
  const bool written = !client.is_service() && replace_file(file, page);
  StringMap environment = whole_environment();
  environment.erase("PADDOCK_TOKEN");
  const auto opened =
      spawn_clean("xdg-open", {"xdg-open", written ? file : address}, environment, {-1, -1, -1});
  if (!opened) say(opened.error().within("cannot open a browser").message);
  return Cleanup([file] { unlink(file.c_str()); });
}

struct DashboardOptions {
  std::string listen;
  Strings hosts;
  std::string certificate;
  std::string key;
  bool no_open = false;
};

Result<std::shared_ptr<Server>> open_server(const Client& client, const DashboardOptions& options) {
  ASSIGN(const ListenAddress place, parse_listen_address(options.listen));
  if (options.certificate.empty() != options.key.empty())
    return fail("--certificate and --key go together");
  const bool tls = !options.certificate.empty();
  if (!tls && !place.address.is_loopback()) {
    return fail("{} is not a loopback address, so the dashboard needs --certificate and --key",
                place.host());
  }
  ASSIGN(Strings hosts, host_names(place, options.hosts));
  auto server = std::make_shared<Server>(
      Server{client, {std::move(hosts), hex(random_bytes(24)), tls}, std::nullopt, {}});
  if (tls) {
    ASSIGN(server->tls, http::TlsServer::open(options.certificate, options.key));
  }
  ASSIGN(Fd listener, http::listen_tcp(place.address, place.port));
  server->listener = AsyncFd(std::move(listener));
  return server;
}

Outcome serve_dashboard(Client& client, const DashboardOptions& options) {
  CO_ASSIGN(const auto server, open_server(client, options));
  CO_ASSIGN(const ListenAddress bound, end_of(server->listener.get(), getsockname));
  CO_TRY(co_await client.call(routes::get_status()));
  const std::vector<int> awaited{SIGINT, SIGTERM, SIGHUP, SIGCHLD};
  CO_ASSIGN(Fd caught, catch_signals(awaited));
  AsyncFd signals(std::move(caught));

  const Site& site = server->site;
  const std::string address =
      fmt::format("{}://{}:{}/", site.tls ? "https" : "http", site.hosts.front(), bound.port);
  const std::string link = address + "#token=" + site.token;
  client.loop().spawn(accept_all(server));
  print(link + "\n");
  say("whoever has this link can answer approvals, undo and apply as you; Ctrl-C ends the "
      "dashboard");
  const Cleanup opened = options.no_open ? Cleanup() : open_browser(client, address, link);

  for (signalfd_siginfo signal{};;) {
    CO_TRY(co_await signals.read(reinterpret_cast<char*>(&signal), sizeof signal));
    if (signal.ssi_signo != SIGCHLD) break;
    waitpid(-1, nullptr, WNOHANG);
  }
  server->listener.close();
  co_return 0;
}

}  // namespace

Command ui_command() {
  const auto options = std::make_shared<DashboardOptions>();
  return {.name = "ui",
          .summary = "Serve the dashboard",
          .parameters =
              {Parameter{"--listen", &options->listen, "Where (default: on loopback)"}.takes(
                   "[ADDRESS:]PORT"),
               Parameter{"--host", &options->hosts, "Also answer under this name"}.takes("NAME"),
               Parameter{"--certificate", &options->certificate, "Serve TLS with this certificate"}
                   .takes("FILE")
                   .offers(Offer::Files),
               Parameter{"--key", &options->key, "The certificate's key"}.takes("FILE").offers(
                   Offer::Files),
               Parameter{"--no-open", &options->no_open, "Only print the link"}},
          .action = with_daemon(serve_dashboard, options)};
}

}  // namespace paddock::cli
