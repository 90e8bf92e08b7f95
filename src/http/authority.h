#pragma once

#include <memory>
#include <string>

#include "base/result.h"
#include "base/text.h"
#include "http/stream.h"

namespace paddock::http {

// The certificate authority under which the daemon stands in for inspected hosts. Jails
// trust it, and clients of their ports may. Its key stays in the state folder.
class Authority {
 public:
  // Loads the authority from `folder`, making one if there is none or it is about to expire.
  // `roots` and `extra` are the PEM files of authorities that servers are checked against.
  static Result<std::unique_ptr<Authority>> open(const std::string& folder,
                                                 const std::string& roots, const Strings& extra);
  Authority(const Authority&) = delete;
  ~Authority();

  // PEM files without keys: this authority with the extra ones, and those with the roots.
  std::string certificate_file() const;
  std::string bundle_file() const;

  // A server session that presents a certificate for `host`, a normalised name or an address.
  Result<SslPtr> new_session(const std::string& host);
  // The same, which does not agree to HTTP/2.
  Result<SslPtr> new_http1_session(const std::string& host);

 private:
  struct State;
  explicit Authority(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

// $SSL_CERT_FILE, or the system's bundle.
Result<std::string> find_trusted_roots();

}  // namespace paddock::http
