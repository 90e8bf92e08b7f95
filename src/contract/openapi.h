#pragma once

#include "contract/route.h"

namespace paddock::contract {

// A route with the shapes of its request and its reply.
struct Documented {
  template <class Request, class Reply>
  Documented(const Route<Request, Reply>& route)
      : operation(&route),
        request(&codec_of<Request>()),
        reply(std::is_same_v<Reply, Nothing> ? nullptr : &codec_of<Reply>()) {}

  const Operation* operation;
  const Codec* request;
  const Codec* reply;
};

// The text of an OpenAPI 3.1 file.
std::string openapi_of(const std::vector<Documented>& routes);

}  // namespace paddock::contract
