#pragma once

#include "api/call.h"
#include "contract/events/daemon.h"

namespace paddock::api {

// Puts one call of the API on the daemon's timeline. The user of a personal daemon, who is its
// only actor unless there are tokens, is left out.
class CallRecord {
 public:
  CallRecord(const Call& call, const contract::Operation& operation, const Peer& peer);

  // Before the call is answered.
  Task<> record_attempt();
  Task<> record_refusal(const Error& error);

 private:
  const Call& call_;
  const contract::Operation& operation_;
  bool is_wanted_;
  events::ApiCall event_;
};

void record_failed_login(const Facilities& facilities, const Peer& peer, const Error& error);

}  // namespace paddock::api
