#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "base/address.h"
#include "base/async.h"

struct ssl_st;

namespace paddock::http {

struct SslFree {
  void operator()(ssl_st* ssl) const;
};
using SslPtr = std::unique_ptr<ssl_st, SslFree>;

// A connection with an input buffer: plain at first, and TLS after start_tls().
class Stream {
 public:
  explicit Stream(Fd socket);

  AsyncFd& socket() { return socket_; }
  bool is_tls() const { return ssl_ != nullptr; }

  // Input that has arrived and has not been consumed.
  std::string_view input() const { return std::string_view(input_).substr(consumed_); }
  void consume(size_t count) { consumed_ += count; }
  // Adds to input(), and invalidates earlier views of it. False: the peer has finished.
  // The time starts again with each write, so that it measures silence in both directions.
  Task<Result<bool>> fill(Duration timeout);

  Task<Status> write(std::string_view data, Duration timeout);

  // Runs a handshake, which may already have begun in input(). Fault::Conflict: the two sides have
  // no application protocol in common.
  Task<Status> start_tls(SslPtr ssl, Duration timeout);
  std::string protocol() const;     // as ALPN chose it, if it did
  std::string server_name() const;  // as the client gave it; empty if it gave none

  // Whether the connection is open and the peer has sent nothing.
  bool is_quiet();
  void end_output();
  Duration since_last_write() const;

  // Ends the output, then discards input for a moment: closing with unread input would reset the
  // connection before the peer has read the last reply.
  Task<> finish();

  // Cuts the connection so that the peer sees a failure, not an end.
  void reset();

 private:
  // What a call that does not wait has come to.
  enum class Step : std::uint8_t { Done, Ended, WantsRead, WantsWrite };

  Result<Step> receive();
  Result<Step> send(std::string_view& data);
  Result<Step> step_of_tls(int result);
  Task<Status> wait_for(Step step, Duration timeout);

  AsyncFd socket_;
  SslPtr ssl_;
  std::string input_;
  size_t consumed_ = 0;
  bool drained_ = false;  // the last read took all that there was
  std::chrono::steady_clock::time_point last_write_;
};

Result<Fd> listen_tcp(const Address& address, std::uint16_t port);
Task<Result<Fd>> connect_socket(Fd unconnected, Address address, std::uint16_t port);

// Connects to the first of the addresses that answers.
Task<Result<Fd>> dial(std::vector<Address> addresses, std::uint16_t port);

}  // namespace paddock::http
