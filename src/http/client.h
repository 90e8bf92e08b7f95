#pragma once

#include <string>

#include "http/message.h"

namespace paddock::http {

class Resolver;
class Upstream;

// For the daemon's own requests, to places that its configuration names. No profile applies.
class Client {
 public:
  Client(Loop& loop, Resolver& resolver, Upstream& upstream)
      : loop_(loop), resolver_(resolver), upstream_(upstream) {}

  struct Reply {
    int status = 0;
    Headers headers;
    std::string body;
  };
  // Resolves `request.destination`, adds Host if it is missing, and reads the whole reply.
  Task<Result<Reply>> fetch(Request request, Duration timeout = 30s, size_t limit = mib);
  // The same, but the reply's body is left to be read.
  Task<Result<Response>> send(Request request);

 private:
  struct Call;
  Task<> run(std::shared_ptr<Call> call, Request request, size_t limit);
  Task<Result<Reply>> exchange(Request request, size_t limit);

  Loop& loop_;
  Resolver& resolver_;
  Upstream& upstream_;
};

// "host", with the port unless it is the usual one.
std::string host_header(const Destination& destination);

}  // namespace paddock::http
