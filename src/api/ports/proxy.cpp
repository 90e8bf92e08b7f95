#include "api/ports/proxy.h"

#include <algorithm>

#include "api/ports/browser_rules.h"
#include "base/crypto.h"
#include "base/log.h"
#include "contract/events/network.h"
#include "http/upstream.h"
#include "session/inside.h"

namespace paddock::api::ports {
namespace {

constexpr std::int64_t lowest_port = 1024;
constexpr std::ptrdiff_t max_exchanges_per_sandbox = 256;
constexpr Duration time_between_events = 5min;

// A client that is set up for the API may send its token everywhere.
Status check_no_api_token(const http::Headers& headers, const config::DaemonConfig& config) {
  for (const auto& [name, value] : headers) {
    const bool is_bearer = equal_ignoring_case(std::string_view(value).substr(0, 7), "Bearer ");
    const std::string_view token = trim(std::string_view(value).substr(is_bearer ? 7 : 0));
    if (!identify_token(hex(sha256({token})), config)) continue;
    return fail(Fault::Invalid,
                "the header {} holds a token of Paddock's API, which the sandbox must not see; "
                "leave it out",
                printable(shorten(name, 80)));
  }
  return done;
}

// A sleeping sandbox is not woken, since it would come back without its servers.
Result<std::shared_ptr<session::Session>> serving_session(const supervisor::Entry& entry) {
  if (!entry.has_jail() && entry.record().jail.asleep) {
    return fail(Fault::Conflict, "{} is asleep, which has ended its servers; start them again",
                entry.record().name);
  }
  ASSIGN(auto session, supervisor::session_of(entry));
  TRY(session->oversight().check_not_frozen());
  return session;
}

}  // namespace

Status check_port(const policy::Profile& profile, std::int64_t port) {
  if (port < lowest_port || port > UINT16_MAX)
    return fail(Fault::Invalid, "a sandbox's servers have ports from 1024 to 65535, not {}", port);
  if (!profile.network.forward.contains(static_cast<std::uint16_t>(port))) return done;
  return fail(Fault::Invalid, "port {} is in network.forward, and leads out of the sandbox", port);
}

Task<Status> Proxy::start() {
  if (!facilities_.config.ports.listen) co_return done;
  const auto open = [this] { return Passes::open(facilities_.state.path() + "/ports.key"); };
  CO_ASSIGN(passes_, co_await facilities_.workers.run(open));
  co_return done;
}

Task<Result<supervisor::EntryPtr>> Proxy::admit(Pass pass, std::uint16_t port) {
  if (pass.port != 0 && pass.port != port)
    co_return fail(Fault::Denied, "this link or token is for another port");
  CO_TRY(pass.check_not_expired());
  supervisor::EntryPtr entry = registry_.in_use(pass.sandbox);
  if (!entry) {
    CO_ASSIGN(entry, co_await registry_.load(pass.sandbox));
  }
  CO_TRY(pass.check(entry->record(), facilities_.config));
  co_return entry;
}

Task<Result<http::Response>> Proxy::forward(Pass pass, std::uint16_t port, http::Request request,
                                            std::string from) {
  CO_ASSIGN(const auto entry, co_await admit(pass, port));
  CO_TRY(check_no_api_token(request.headers, facilities_.config));
  if (!request.target.starts_with('/'))
    co_return fail(Fault::Invalid, "ask for a path; this is no proxy to other hosts");
  CO_ASSIGN(const auto session, serving_session(*entry));
  CO_TRY(check_port(session->sandbox().profile, port));
  CO_ASSIGN(Cleanup place, take_place({pass, entry, request.abandoned}));
  Result<Fd> socket = co_await session::connect_inside(*session, port);
  if (!socket) {
    co_return fail(Fault::Unreachable, "no server answers on port {} of {}: {}", port,
                   entry->record().name, socket.error().message);
  }
  CO_TRY(co_await record(pass, port, from));
  if (request.abandoned->cancelled()) co_return fail("the client went away");
  take_own_cookies(request.headers);
  request.destination = {.host = "localhost", .port = port};
  const auto stream = std::make_shared<http::Stream>(std::move(*socket));
  auto response = co_await facilities_.upstream.send_once(stream, std::move(request));
  if (!response) {
    co_return fail(Fault::Unreachable, "the server on port {} gave no HTTP reply: {}", port,
                   response.error().message);
  }
  response->headers.remove_hop_by_hop();
  confine_reply(response->headers);
  response->until_sent = std::move(place);
  co_return response;
}

Result<Cleanup> Proxy::take_place(Exchange exchange) {
  if (std::ranges::count(exchanges_, exchange.entry, &Exchange::entry) >=
      max_exchanges_per_sandbox) {
    return fail(Fault::Conflict, "{} already has {} requests open on its ports",
                exchange.entry->record().name, max_exchanges_per_sandbox);
  }
  const auto place = exchanges_.insert(exchanges_.end(), std::move(exchange));
  return Cleanup([this, place] { exchanges_.erase(place); });
}

Task<Status> Proxy::record(Pass pass, std::uint16_t port, std::string from) {
  const Strings what{pass.sandbox, std::to_string(port), pass.actor};
  if (!recorded_.emplace(what, now_ms()).second) co_return done;
  store::Timeline timeline(facilities_.store, pass.sandbox);
  const events::Entry event = events::port_reached({port, pass.actor, std::move(from)});
  Status written = co_await timeline.record(event);
  if (!written) recorded_.erase(what);
  co_return written;
}

void Proxy::cut_lapsed() {
  const std::int64_t long_ago = now_ms() - time_between_events.count();
  std::erase_if(recorded_, [&](const auto& one) { return one.second < long_ago; });
  std::vector<std::shared_ptr<Cancellation>> lapsed;
  for (const Exchange& exchange : exchanges_) {
    if (!exchange.pass.check(exchange.entry->record(), facilities_.config))
      lapsed.push_back(exchange.abandoned);
  }
  for (const auto& abandoned : lapsed) abandoned->cancel();
}

}  // namespace paddock::api::ports
