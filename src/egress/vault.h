#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include <functional>
#include "base/async.h"
#include "egress/placeholders.h"
#include "egress/sources.h"

namespace paddock::egress {

struct Grant;

struct HeldCredential {
  policy::Credential rules;
  Placeholders placeholders;
  bool in_use = false;  // the jail was given the placeholder
  bool revoked = false;
  bool is_found = false;  // in the project's files, and so it has no source to be read from
  // The latest readings, newest first. Earlier ones are kept only to be scrubbed from replies.
  std::deque<std::shared_ptr<const Material>> readings;
  std::shared_ptr<Grant> grant;  // for OAuth
  // Fires at a revocation, for the requests that are under way with it.
  std::shared_ptr<Cancellation> withdrawn = std::make_shared<Cancellation>();
};

// A key from the project's own files, for the hosts of its service.
struct FoundCredential {
  std::string name;
  policy::Credential rules;
  Placeholders placeholders;
  Material material;
};

// Such a command may wait a minute for a person, so it gets a thread that nobody shares.
bool runs_a_command(const policy::Credential& rules);

// One jail's credentials. A secret is read again when its file changes or its time is up.
class Vault {
 public:
  Vault() = default;
  Vault(Loop& loop, Workers& workers, Origin origin, const std::string& seed,
        const std::map<std::string, policy::Credential>& credentials);

  auto begin() const { return held_.begin(); }
  auto end() const { return held_.end(); }
  bool has(const std::string& name) const { return held_.contains(name); }
  HeldCredential& at(const std::string& name) { return held_.at(name); }
  const Origin& origin() const { return origin_; }
  const Secrets& variables() const { return variables_; }

  // For a new jail, on a worker: reads each credential, and marks it as in use. Only an optional or
  // a revoked one may be absent.
  Status fill(Secrets secrets);

  // Fault::Denied: it is revoked. The error is fit for the agent to read.
  Task<Result<std::shared_ptr<const Material>>> current(std::string name);
  // A server has turned the secret down, so a command is asked for a new one.
  void doubt(const std::string& name);

  // Takes those of the caller's variables that a restart lost, and changes no other.
  void take_missing(const Secrets& secrets);
  // Reads the credential afresh, and ends its revocation. After an error nothing has changed.
  Task<Status> rotate(std::string name, const Secrets& secrets);
  void revoke(const std::string& name);

  // Adds the credential, or gives the one of that name its new value.
  void adopt(FoundCredential found);
  // Notes a secret of the project's files, whether or not it is brokered.
  void learn(std::string_view secret, const std::string& placeholder);
  // Those, by their placeholders. None is ever dropped.
  const std::multimap<std::string, Secret>& learnt() const { return learnt_; }
  // If set, it ends once all that has been written to the project's files is learnt.
  std::function<Task<>()> catch_up;

 private:
  struct Reading {
    bool under_way = false;
    bool doubted = false;
    std::int64_t at = 0;
    std::optional<Error> failure;
    Signal finished;
  };

  bool is_stale(const std::string& name) const;
  Task<Status> read_again(const std::string& name, const Secrets& secrets);

  Loop* loop_ = nullptr;
  Workers* workers_ = nullptr;
  Origin origin_;
  std::string seed_;
  Secrets variables_;
  std::map<std::string, HeldCredential> held_;
  std::map<std::string, Reading> last_;
  std::multimap<std::string, Secret> learnt_;
};

}  // namespace paddock::egress
