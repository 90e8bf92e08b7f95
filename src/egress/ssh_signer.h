#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/async.h"
#include "base/text.h"

namespace paddock::egress {

// The first byte of the agent protocol's messages.
namespace ssh_message {
inline constexpr char failure = 5;
inline constexpr char success = 6;
inline constexpr char list = 11;
inline constexpr char listed = 12;
inline constexpr char sign = 13;
inline constexpr char signature = 14;
inline constexpr char extension = 27;
}  // namespace ssh_message

// What holds a credential's private keys. It signs whatever it is given.
class SshSigner {
 public:
  virtual ~SshSigner() = default;

  // The blobs of the public keys.
  virtual Task<Result<Strings>> keys() = 0;
  virtual Task<Result<std::string>> sign(std::string key, std::string data,
                                         std::uint32_t flags) = 0;
};

// Whether a credential's value is the path of another agent's socket, and not a private key.
bool names_agent_socket(std::string_view value);

Result<std::unique_ptr<SshSigner>> signer_for_key(std::string_view text);

// Connects to the user's own agent. It is told of `binding`, the client's session-bind message if
// there was one, so that its own limits on a key's destinations hold as well.
Task<Result<std::unique_ptr<SshSigner>>> signer_for_agent(std::string path, std::string binding,
                                                          Cancellation& abandoned);

}  // namespace paddock::egress
