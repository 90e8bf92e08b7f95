#pragma once

#include <map>
#include <string>

#include "llmproxy/claims.h"
#include "llmproxy/exchange.h"

namespace paddock::llmproxy {

// The stage that turns one sandbox's model requests into turns. Other hosts' requests pass it by.
class Proxy final : public http::Handler {
 public:
  struct Tally {
    Denial denial;
    std::int64_t count = 0;
  };

  Proxy(Context& context, Claims& claims, http::Handler& next)
      : context_(context), claims_(claims), next_(next) {}

  Task<http::Response> handle(http::Request request) override;

  // For the closing summary: the refusals that the user can do something about, by their words.
  const std::map<std::string, Tally>& tallies() const { return tallies_; }

 private:
  using Prepared = std::variant<Done, Denial, store::SavedReply>;

  // One that is ready to be sent.
  struct Call {
    std::unique_ptr<Exchange> exchange;
    http::Request request;
    std::optional<Cleanup> waiting;
  };

  Task<http::Response> pass(http::Request request, Route route);
  Task<Prepared> prepare(http::Request& request, Exchange& exchange);
  Task<Status> claim(Exchange& exchange, Cancellation& abandoned);
  Task<http::Response> admit(std::unique_ptr<Exchange> exchange, http::Request request);
  // Nothing if it is still waiting for its budget.
  Task<std::optional<http::Response>> try_to_send(Call& call, Duration patience);
  Cleanup show_while_waiting(const Delay& delay);
  Task<http::Response> send(std::unique_ptr<Exchange> exchange, http::Request request);
  Task<http::Response> refuse(const Dialect* dialect, store::TurnFacts facts, Denial denial);

  Context& context_;
  Claims& claims_;
  http::Handler& next_;
  std::map<std::string, Tally> tallies_;
  size_t calls_waiting_ = 0;
};

}  // namespace paddock::llmproxy
