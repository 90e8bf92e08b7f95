#pragma once

#include <functional>
#include <memory>

#include "http/message.h"

namespace paddock::mcp {

// The standard input and output of one run of a server. Destroying it ends the server.
class Stdio {
 public:
  virtual ~Stdio() = default;
  // Empty once the server has ended.
  virtual Task<std::string> read() = 0;
  virtual Task<Status> write(std::string bytes) = 0;
  // Where a person can find out what became of it.
  virtual std::string name() const = 0;
};

// Serves a stdio server over Streamable HTTP, to any number of clients. It starts the server when a
// message comes and none is running. Requests must come from a Stage with `local`.
class Bridge final : public http::Handler {
 public:
  using Start = std::function<Task<Result<std::shared_ptr<Stdio>>>()>;

  Bridge(Loop& loop, Start start) : loop_(loop), start_(std::move(start)) {}
  Task<http::Response> handle(http::Request request) override;

 private:
  struct Exchange;
  struct Run;
  class Events;

  Task<Result<std::shared_ptr<Run>>> running(std::string session);
  Task<http::Response> post(http::Request request, std::string text);

  Loop& loop_;
  Start start_;
  std::shared_ptr<Run> run_;
  std::int64_t started_at_ = 0;
  bool starting_ = false;
  Signal started_;
};

}  // namespace paddock::mcp
