#pragma once

#include <set>
#include <string>

#include "http/dialer.h"
#include "http/pool.h"

namespace paddock::http {

// Sends requests to real servers, in the protocol that their client spoke where the server speaks
// it too. It follows no redirect, and streams both bodies at once.
class Upstream {
 public:
  Upstream(Loop& loop, Dialer& dialer) : loop_(loop), dialer_(dialer), pool_(loop) {}

  // Connections are kept and reused, but only among requests with the same `pool`.
  // Fault::Invalid means that the request's own body was at fault.
  Task<Result<Response>> send(Request request, std::string pool);
  // Over HTTP/1.1, on a connection of the caller's that serves this request alone.
  Task<Result<Response>> send_once(std::shared_ptr<Stream> stream, Request request);
  void forget(const std::string& pool) { pool_.forget(pool + " "); }

 private:
  Task<Result<std::shared_ptr<Stream>>> connect_tls(const Request& request);
  Task<Result<Link>> open(const Request& request, const std::string& key);
  Task<Result<Response>> send_on(Link link, Request request, std::string key, bool& refused);
  const UpstreamProxy* plain_proxy_for(const Request& request) const;

  Loop& loop_;
  Dialer& dialer_;
  Pool pool_;
  std::set<std::string> unsure_;
};

}  // namespace paddock::http
