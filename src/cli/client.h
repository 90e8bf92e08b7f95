#pragma once

#include <string>

#include "base/json.h"
#include "base/state_folder.h"
#include "http/message.h"

namespace paddock::cli {

// Calls the control API, and starts the personal daemon if none is running.
class Client {
 public:
  Client(Loop& loop, StateFolder state) : loop_(loop), state_(std::move(state)) {}

  Loop& loop() const { return loop_; }
  const StateFolder& state() const { return state_; }

  // A reply of 400 or more becomes an error, with Fault::NotFound and Fault::Conflict kept.
  Task<Result<http::Response>> send(std::string method, std::string target, std::string body);

  Task<Result<Json>> get(const std::string& target) { return call("GET", target, ""); }
  Task<Result<Json>> post(const std::string& target, const Json& body) {
    return call("POST", target, to_text(body));
  }
  // The reply's JSON; null if it has no body.
  Task<Result<Json>> call(std::string method, std::string target, std::string body);

 private:
  Result<Fd> connect();

  Loop& loop_;
  StateFolder state_;
};

// "/v1/sandboxes/NAME" and then `rest`.
std::string sandbox_path(std::string_view name, std::string_view rest = "");

}  // namespace paddock::cli
