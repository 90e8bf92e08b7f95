#pragma once

#include <string>

#include "http/call.h"
#include "http/curl_engine.h"
#include "http/retries.h"

namespace paddock::http {

class Upstream;

// Makes the daemon's own calls, with libcurl. They go through the company's proxy and trust the
// same authorities as a jail's requests do, and follow no redirect.
class Client {
 public:
  // `roots` are PEM files of the authorities.
  Client(Loop& loop, Resolver& resolver, const Dialer& dialer, Upstream& upstream, Strings roots)
      : loop_(loop),
        resolver_(resolver),
        dialer_(dialer),
        upstream_(upstream),
        engine_(loop, std::move(roots)) {}

  // The outcome of the last try, whatever its status. http/retries.h says when there is another.
  Task<Result<Reply>> fetch(Call call);

  // A WebSocket's handshake. It takes the proxy's outer leg, as Debian's libcurl has no WebSocket.
  Task<Result<Response>> upgrade(Request request);

 private:
  Task<Result<Reply>> try_once(const Call& call);
  Task<Result<Resolution>> resolve(std::string host, const Try& attempt);

  Loop& loop_;
  Resolver& resolver_;
  const Dialer& dialer_;
  Upstream& upstream_;
  CurlEngine engine_;
  Holds holds_;
};

// "host", with the port unless it is the usual one.
std::string host_header(const Destination& destination);

}  // namespace paddock::http
