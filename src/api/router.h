#pragma once

#include "api/endpoints.h"

namespace paddock::api {

// Identifies the caller of each request on one connection, and finds the request's route.
class Router final : public http::Handler {
 public:
  Router(Backend& backend, Peer peer)
      : backend_(backend), facilities_(backend.facilities), peer_(std::move(peer)) {}

  Task<http::Response> handle(http::Request request) override;

  void refuse_all(Error why) { refusal_ = std::move(why); }
  bool has_seen_token() const { return !latest_.digest.empty(); }
  // Whether the configuration no longer gives the latest request's token or user what it gave.
  bool is_revoked() const;

 private:
  Task<Status> check_client(const http::Request& request) const;
  RawReply answer(const Endpoint& endpoint, Call& call) const;

  Backend& backend_;
  const Facilities& facilities_;
  Peer peer_;
  std::optional<Error> refusal_;
  Identity latest_;
};

}  // namespace paddock::api
