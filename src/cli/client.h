#pragma once

#include <string>

#include "base/json.h"
#include "base/state_folder.h"
#include "http/message.h"

namespace paddock::cli {

// Calls the control API: of the service at $PADDOCK_SOCKET, or else of the personal daemon, which
// it starts if none is running.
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
  Task<Result<http::Response>> send(std::string method, std::string target, std::string body);

  Task<Result<Json>> get(const std::string& target) { return call("GET", target, ""); }
  Task<Result<Json>> post(const std::string& target, const Json& body) {
    return call("POST", target, to_text(body));
  }
  // The reply's JSON; null if it has no body.
  Task<Result<Json>> call(std::string method, std::string target, std::string body);
  // For a request with headers or a streamed body: the reply, whatever its status.
  Task<Result<http::Response>> perform(http::Request request);
  // Makes an error of a reply of 400 or more.
  static Task<Result<http::Response>> checked(http::Response response);

 private:
  Client(Loop& loop, std::optional<StateFolder> state) : loop_(loop), state_(std::move(state)) {}

  Loop& loop_;
  std::optional<StateFolder> state_;
};

// "/v1/sandboxes/NAME" and then `rest`.
std::string sandbox_path(std::string_view name, std::string_view rest = "");

}  // namespace paddock::cli
