#pragma once

#include <memory>
#include <string>

#include "http/message.h"

namespace paddock::http {

class CurlDriver;

// Sends requests to real servers through libcurl. It dials only `destination.addresses`, verifies
// TLS against `destination.host`, follows no redirect, and streams both bodies.
class Upstream {
 public:
  static Result<std::unique_ptr<Upstream>> create(Loop& loop, std::string roots_file);
  Upstream(const Upstream&) = delete;
  ~Upstream();

  // Connections are kept and reused, but only among requests with the same `pool`.
  Task<Result<Response>> send(Request request, std::string pool);

 private:
  Upstream(Loop& loop, std::unique_ptr<CurlDriver> driver, std::string roots_file);

  Loop& loop_;
  std::unique_ptr<CurlDriver> driver_;
  std::string roots_file_;
};

}  // namespace paddock::http
