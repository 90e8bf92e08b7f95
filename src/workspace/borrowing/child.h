#pragma once

#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/text.h"

namespace paddock::workspace {

// Messages on a stream socket, each after its length. Receiving fails at the stream's end.
Status send_framed(int socket, std::string_view message);
Result<std::string> receive_framed(int socket);

// This binary in another role, executed afresh so that it holds no secret. Its standard input is a
// socket to this process.
class Child {
 public:
  static Result<Child> start(const std::string& role, const std::string& argument);
  Child(Child&&) = default;
  Child& operator=(Child&&) = delete;
  ~Child();  // kills it, unless it was let go

  Status send(std::string_view message) { return send_framed(socket_.get(), message); }
  Result<std::string> receive() { return receive_framed(socket_.get()); }
  // Leaves it running, with the end of its input to tell it so.
  void let_go() { socket_.reset(); }

 private:
  Child(pid_t pid, Fd socket) : pid_(pid), socket_(std::move(socket)) {}

  pid_t pid_;
  Fd socket_;
};

}  // namespace paddock::workspace
