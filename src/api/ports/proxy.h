#pragma once

#include <list>

#include "api/ports/passes.h"
#include "contract/route.h"
#include "http/message.h"
#include "sandbox/facilities.h"
#include "supervisor/registry.h"

namespace paddock::api::ports {

// What a request to a port counts as, where it comes by way of an API's listener.
inline constexpr contract::Operation reach_port{
    .method = "GET", .path = "/v1/sandboxes/{sandbox}/ports", .id = "reachPort", .scopes = "run"};

// Refuses a port on which no server of the agent's can be, since the daemon itself may listen
// there.
Status check_port(const policy::Profile& profile, std::int64_t port);

// Carries requests to the servers in jails, for whoever holds a pass.
class Proxy {
 public:
  Proxy(const Facilities& facilities, supervisor::Registry& registry)
      : facilities_(facilities), registry_(registry) {}

  // Reads the key of the passes, if the configuration has a proxy at all.
  Task<Status> start();
  const Passes& passes() const { return passes_; }

  // The sandbox that the pass opens, if it holds now and covers that port.
  Task<Result<supervisor::EntryPtr>> admit(Pass pass, std::uint16_t port);
  // Streams both bodies, or a WebSocket's frames. The request must no longer hold the pass.
  Task<Result<http::Response>> forward(Pass pass, std::uint16_t port, http::Request request,
                                       std::string from);
  // Ends the exchanges whose pass has expired or been revoked since they began.
  void cut_lapsed();

 private:
  struct Exchange {
    Pass pass;
    supervisor::EntryPtr entry;
    std::shared_ptr<Cancellation> abandoned;
  };

  Result<Cleanup> take_place(Exchange exchange);
  Task<Status> record(Pass pass, std::uint16_t port, std::string from);

  const Facilities& facilities_;
  supervisor::Registry& registry_;
  Passes passes_;
  std::list<Exchange> exchanges_;
  // When each sandbox, port and actor last got an event.
  std::map<Strings, std::int64_t> recorded_;
};

}  // namespace paddock::api::ports
