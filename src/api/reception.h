#pragma once

#include "api/call.h"

namespace paddock::api {

// Answers the requests of one connection, in whichever protocol, and remembers who made the latest.
class Reception : public http::Handler {
 public:
  Reception(Backend& backend, Peer peer) : backend_(backend), peer_(std::move(peer)) {}

  void refuse_all(Error why) { refusal_ = std::move(why); }
  virtual bool has_seen_token() const { return !latest_.digest.empty(); }
  // Whether the configuration no longer gives the latest request's token or user what it gave.
  bool is_revoked() const;

 protected:
  using Answer = std::function<RawReply(Call&)>;

  Backend& backend() const { return backend_; }
  const Peer& peer() const { return peer_; }

  // Each request begins with these two. A failure goes on the daemon's timeline.
  Status check_welcome() const;
  Status log_in(const Result<Identity>& identity);
  // For whoever has logged in last: checks the operation's scopes and reach, and records the call.
  RawReply perform(const contract::Operation& operation, const Answer& answer,
                   http::Request request, Strings parameters);

 private:
  Task<Status> check_client(const http::Request& request) const;
  Task<Status> admit(const contract::Operation& operation, Call& call) const;

  Backend& backend_;
  Peer peer_;
  std::optional<Error> refusal_;
  Identity latest_;
};

}  // namespace paddock::api
