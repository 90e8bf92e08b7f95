#pragma once

#include "api/peer.h"
#include "base/secret.h"
#include "contract/fields.h"
#include "store/sandbox_record.h"

namespace paddock::api::ports {

// Leave to reach a sandbox's servers. It is never worth more than whoever asked for it still is.
struct Pass {
  std::string sandbox;          // its id
  std::int64_t port = 0;        // 0: all of them
  std::int64_t expires_at = 0;  // 0: never
  std::string owner;
  std::string actor;
  std::string digest;  // of the token that asked, if one did

  // For all ports, and for ever.
  static Pass of(const Identity& asker, std::string sandbox);
  // Whether it holds now, for the sandbox that has this record.
  Status check(const store::SandboxRecord& record, const config::DaemonConfig& config) const;
  // The part of check() that needs no record.
  Status check_not_expired() const;

  contract::Fields fields() {
    return {FIELD(sandbox), FIELD(port),  FIELD(expires_at),
            FIELD(owner),   FIELD(actor), FIELD(digest)};
  }
};

// Turns passes into text that nobody else can read or make, and back. Nothing is stored but the
// key, so a pass outlasts a restart.
class Passes {
 public:
  // Makes the file if there is none. It blocks.
  static Result<Passes> open(const std::string& key_file);

  // Fit for a URL, a header and a cookie.
  std::string write(const Pass& pass) const;
  Result<Pass> read(std::string_view text) const;

 private:
  Secret key_;
};

}  // namespace paddock::api::ports
