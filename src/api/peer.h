#pragma once

#include <string>

#include "config/daemon_config.h"

namespace paddock::api {

struct Peer {
  std::uint32_t uid = UINT32_MAX;
  // In a PID namespace beneath the daemon's, as every jail is, or not known to be outside one.
  bool enclosed = true;
  bool on_tcp = false;
  std::string address;  // on TCP

  std::string origin() const { return on_tcp ? address : fmt::format("uid {}", uid); }
};

Peer examine_peer(int socket);

// Who makes a request, and how far that reaches.
struct Identity {
  std::string owner;  // whose sandboxes it may use
  std::string actor;  // for the timeline
  Strings scopes{"admin"};
  Strings sandboxes;   // globs over names; none: all
  std::string digest;  // of its token, if it is known by one
  bool is_operator = false;

  bool has_scope(std::string_view scope) const;
  // Empty stands for all of them.
  bool may_touch(const std::string& sandbox) const;
  bool operator==(const Identity&) const = default;
};

// `authorization` is the request's header of that name.
Result<Identity> identify(const Peer& peer, std::string_view authorization,
                          const config::DaemonConfig& config);
// All who are known by a token.
std::vector<Identity> token_holders(const config::DaemonConfig& config);
Result<Identity> identify_token(const std::string& digest, const config::DaemonConfig& config);

}  // namespace paddock::api
