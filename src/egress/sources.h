#pragma once

#include <map>
#include <optional>
#include <string>

#include "http/sigv4.h"
#include "policy/credential.h"

// Reading secrets from where a profile says they are. This blocks, so it runs on a worker.

namespace paddock::egress {

// The values of a caller's variables that `env:` sources name.
using Secrets = std::map<std::string, Secret>;

// What a sandbox's sources are relative to.
struct Origin {
  std::string home;
  std::string project;
  Strings env_files;  // asked for a variable before the caller's environment, the last one first
};

// What one reading of a credential's sources gave.
struct Material {
  Secret secret;
  Secret client_secret;
  http::AwsKeys aws;
  std::optional<std::int64_t> expires_at;   // when it must be read again
  std::optional<std::int64_t> valid_until;  // of a JSON Web Token that a `member` holds
  StringMap files;                          // those that it came from, each with its stamp
};

// Fault::NotFound means that it is not set. No error quotes a secret, but that of a command ends
// with a line that has the command's own complaint.
Result<Material> load_material(const policy::Credential& rules, const Origin& origin,
                               const Secrets& secrets);

// Another program renews such a token, so the error says what the user can do.
Status check_not_expired(const std::string& name, const policy::Credential& rules,
                         const Material& material);

// All that a `file:`, `systemd:` or `command:` source holds. Its errors are as above.
Result<std::string> read_source(const policy::Source& source, const Origin& origin);

// An env file that is a named pipe is read once, at the start. Its text is then among the caller's
// variables, under this name.
inline std::string name_for_piped(const std::string& path) {
  return "piped:" + path;
}
// From there, or else from the disk.
Result<std::string> read_env_file(const std::string& path, const Secrets& secrets);

// The path of a `file:` or `systemd:` source; empty for others.
std::string file_of(const policy::Source& source, const Origin& origin);

// RFC 3339, with or without a fraction of a second.
std::optional<std::int64_t> parse_time(const std::string& text);

// Changes whenever the file is written, replaced or deleted.
std::string stamp_of(const std::string& path);

}  // namespace paddock::egress
