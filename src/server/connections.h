#pragma once

#include <chrono>
#include <memory>
#include <set>
#include "api/reception.h"
#include "http/server.h"

namespace paddock::server {

enum class Protocol : std::uint8_t { Native, E2b, Pages };

// One client of the control API.
struct Connection {
  std::shared_ptr<http::Stream> stream;
  std::unique_ptr<api::Reception> reception;
  std::optional<Address> from;  // on TCP
  bool is_for_pages = false;
  std::shared_ptr<Cancellation> abandoned = std::make_shared<Cancellation>();

  void cut() const;
};

// The control API's open connections, whichever way they came.
class Connections {
 public:
  using Clock = std::chrono::steady_clock;

  Connections(Loop& loop, api::Backend& backend) : loop_(loop), backend_(backend) {}

  // It counts as open until it is dismissed.
  std::shared_ptr<Connection> admit(Fd socket, api::Peer peer,
                                    Protocol protocol = Protocol::Native);
  // Answers its requests until it ends.
  Task<> converse(Connection& connection, Duration max_silence);
  void dismiss(const std::shared_ptr<Connection>& connection) { open_.erase(connection); }
  // Ends those whose token the configuration has changed or dropped.
  void cut_revoked() const;

  const std::set<std::shared_ptr<Connection>>& open() const { return open_; }
  bool has_had_any() const { return has_had_any_; }
  Clock::time_point last_ended() const { return last_ended_; }

 private:
  Loop& loop_;
  api::Backend& backend_;
  std::set<std::shared_ptr<Connection>> open_;
  bool has_had_any_ = false;
  Clock::time_point last_ended_;
};

}  // namespace paddock::server
