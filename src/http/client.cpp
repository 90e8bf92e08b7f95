#include "http/client.h"

#include "http/upstream.h"

namespace paddock::http {
namespace {

using std::chrono::steady_clock;

// A look-up cannot be stopped, so it may outlast the try that wanted it.
struct PendingName {
  std::optional<Result<Resolution>> outcome;
  Signal ended;
  Cancellation abandoned;

  static Task<> look_up(std::shared_ptr<PendingName> self, Resolver& resolver, std::string host) {
    self->outcome = co_await resolver.resolve(std::move(host), nullptr, &self->abandoned);
    self->ended.notify();
  }
};

}  // namespace

std::string host_header(const Destination& destination) {
  std::string authority = authority_of(destination);
  if (destination.port == (destination.tls ? 443 : 80)) authority.resize(authority.rfind(':'));
  return authority;
}

Task<Result<Reply>> Client::fetch(Call call) {
  for (int count = 1;; ++count) {
    Result<Reply> outcome = co_await try_once(call);
    const Duration held = holds_.left(call, steady_clock::now());
    const std::optional<Duration> pause = pause_before_retry(call, count, outcome, held);
    if (!pause) co_return outcome;
    co_await sleep_for(*pause);
  }
}

Task<Result<Reply>> Client::try_once(const Call& call) {
  if (holds_.left(call, steady_clock::now()) > 0s)
    co_return fail("the time that it named in Retry-After has not come yet");
  const std::string& host = call.destination.host;
  Try attempt{call, steady_clock::now() + call.timeout, dialer_.proxy_for(host)};
  if (attempt.proxy == nullptr || call.screen) {
    CO_ASSIGN(const Resolution server, co_await resolve(host, attempt));
    if (call.screen) CO_TRY(call.screen(server));
    attempt.addresses = server.addresses;
  }
  if (attempt.proxy != nullptr) {
    const Result<Resolution> proxy = co_await resolve(attempt.proxy->host, attempt);
    if (!proxy) co_return proxy.error().within("the upstream proxy");
    if (proxy->addresses.empty())
      co_return fail("the upstream proxy {} has no address", attempt.proxy->host);
    attempt.addresses = proxy->addresses;
  }
  Result<Reply> outcome = co_await engine_.send(attempt);
  if (outcome) holds_.note(call, *outcome, steady_clock::now());
  co_return outcome;
}

Task<Result<Resolution>> Client::resolve(std::string host, const Try& attempt) {
  const auto pending = std::make_shared<PendingName>();
  loop_.spawn(PendingName::look_up(pending, resolver_, std::move(host)));
  const auto left = std::chrono::ceil<Duration>(attempt.deadline - steady_clock::now());
  co_await pending->ended.wait(left);
  if (std::optional<Result<Resolution>>& outcome = pending->outcome) co_return std::move(*outcome);
  pending->abandoned.cancel();
  co_return overdue(attempt.call).within("cannot look up its name");
}

Task<Result<Response>> Client::upgrade(Request request) {
  CO_ASSIGN(const Resolution resolved, co_await resolver_.resolve(request.destination.host));
  request.destination.addresses = resolved.addresses;
  request.headers.set("User-Agent", "paddock");
  co_return co_await upstream_.send(std::move(request), "daemon");
}

}  // namespace paddock::http
