#pragma once

#include <string>

#include "base/state_folder.h"
#include "contract/routes.h"
#include "http/message.h"

namespace paddock::http {
class Stream;
struct Framing;
}  // namespace paddock::http

namespace paddock::cli {

class RemoteService;

// The variable that points the CLI at a service, PADDOCK_SOCKET or PADDOCK_URL; empty for none.
std::string_view service_variable();

// Calls the control API: of that service, or else of the personal daemon, which it starts if none
// is running.
class Client {
 public:
  static Result<Client> from_environment(Loop& loop);

  Loop& loop() const { return loop_; }
  bool is_service() const { return !state_; }
  // The personal daemon's.
  const std::optional<StateFolder>& state() const { return state_; }
  std::string state_path() const { return state_ ? state_->path() : "/nonexistent"; }

  // A reply of 400 or more becomes an error of the kind that its `code` names. Only a connection
  // that fails gives Fault::Unreachable.
  Task<Result<http::Response>> send(contract::Invocation invocation);

  // As in `call(routes::stop_sandbox(name, request))`.
  template <class Reply>
  Task<Result<Reply>> call(contract::InvocationFor<Reply> invocation) {
    CO_ASSIGN(const std::string text, co_await fetch(std::move(invocation)));
    auto reply = contract::parse<Reply>(text.empty() ? "{}" : text);
    if (!reply) co_return reply.error().within("cannot read the daemon's reply");
    co_return reply;
  }
  // For a request with headers or a streamed body: the reply, whatever its status.
  Task<Result<http::Response>> perform(http::Request request);
  // Makes an error of a reply of 400 or more.
  static Task<Result<http::Response>> checked(http::Response response);

 private:
  Client(Loop& loop, std::optional<StateFolder> state) : loop_(loop), state_(std::move(state)) {}

  Task<Result<std::shared_ptr<http::Stream>>> connect();
  Task<Result<http::Response>> exchange(std::shared_ptr<http::Stream> stream, http::Request request,
                                        std::shared_ptr<http::Framing> framing);
  Task<Result<std::string>> fetch(contract::Invocation invocation);

  Loop& loop_;
  std::optional<StateFolder> state_;
  std::string program_;                    // the path by which this process was started
  std::shared_ptr<RemoteService> remote_;  // null on a Unix socket
};

// For a caller that adds headers, or streams the body.
http::Request request_for(contract::Invocation invocation);

}  // namespace paddock::cli
