#pragma once

#include "contract/events/kinds.h"

// The events of what a jail sends out, and of the credentials that go with it.

namespace paddock::events {

// Where something was to go.
struct Target {
  std::string host;
  std::int64_t port = 0;
  std::string method;  // empty for a connection whose requests are not seen
  std::string path;

  Fields fields() {
    return {FIELD(host), FIELD(port), FIELD(method).omissible(),
            kept_if(!method.empty(), FIELD(path))};
  }
};

struct NetAllowed : Target {
  std::string rule;
  std::string approval;

  Fields fields() {
    return contract::extended(Target::fields(), {FIELD(rule), FIELD(approval).omissible()});
  }
};
inline constexpr Kind<NetAllowed> net_tunnel{"net.tunnel"};
inline constexpr Kind<NetAllowed> net_request{"net.request"};

struct NetRefused : Target {
  std::string reason;
  std::string why;
  std::string rule;
  std::string fix;

  Fields fields() {
    return contract::extended(Target::fields(), {FIELD(reason), FIELD(why), FIELD(rule).omissible(),
                                                 FIELD(fix).omissible()});
  }
};
inline constexpr Kind<NetRefused> net_refused{"net.refused"};
inline constexpr Kind<NetRefused> net_failed{"net.failed"};

struct GitPush : Target {
  std::int64_t count = 0;
  Strings refs;
  Strings deleted;
  Strings options;

  Fields fields() {
    return contract::extended(Target::fields(),
                              {FIELD(count), FIELD(refs).omissible(), FIELD(deleted).omissible(),
                               FIELD(options).omissible()});
  }
};
inline constexpr Kind<GitPush> git_push{"git.push"};

struct StoragePresigned : Target {
  std::int64_t expires_in = 0;  // seconds

  Fields fields() { return contract::extended(Target::fields(), {FIELD(expires_in)}); }
};
inline constexpr Kind<StoragePresigned> storage_presigned{"storage.presigned"};

// A request has `credentials`. An SSH login has the other three.
struct CredentialUse : Target {
  Strings credentials;
  std::string user;
  std::string key;
  std::string credential;

  Fields fields() {
    return contract::extended(Target::fields(),
                              {FIELD(credentials).omissible(), kept_if(!key.empty(), FIELD(user)),
                               FIELD(key).omissible(), FIELD(credential).omissible()});
  }
};
inline constexpr Kind<CredentialUse> credential_used{"credential.used"};
inline constexpr Kind<CredentialUse> credential_withheld{"credential.withheld"};
inline constexpr Kind<CredentialUse> credential_renewed{"credential.renewed"};

struct CredentialsChanged {
  Strings credentials;

  Fields fields() { return {FIELD(credentials)}; }
};
inline constexpr Kind<CredentialsChanged> credential_rotated{"credential.rotated"};
inline constexpr Kind<CredentialsChanged> credential_revoked{"credential.revoked"};
inline constexpr Kind<Failure> ssh_failed{"ssh.failed"};

struct DnsName {
  std::string name;

  Fields fields() { return {FIELD(name)}; }
};
inline constexpr Kind<DnsName> dns_name{"dns.name"};

struct PortPublished {
  std::int64_t host_port = 0;
  std::int64_t port = 0;

  Fields fields() { return {FIELD(host_port), FIELD(port)}; }
};
inline constexpr Kind<PortPublished> port_published{"port.published"};
inline constexpr Kind<Failure> port_failed{"port.failed"};

struct PortReached {
  std::int64_t port = 0;
  std::string by;  // who asked for the pass
  std::string from;

  Fields fields() { return {FIELD(port), FIELD(by), FIELD(from).omissible()}; }
};
inline constexpr Kind<PortReached> port_reached{"port.reached"};

}  // namespace paddock::events
