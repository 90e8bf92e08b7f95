#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

// Ed25519, ECDSA and RSA keys in SSH's formats. A "blob" is a public key as it is sent.

namespace paddock::egress {

// The flags of a request to sign, which choose an RSA key's hash. SHA-1 is not offered.
inline constexpr std::uint32_t ssh_rsa_sha256 = 2;
inline constexpr std::uint32_t ssh_rsa_sha512 = 4;

class SshPrivateKey {
 public:
  // An unencrypted key, in OpenSSH's format or PEM. No error quotes the text.
  static Result<SshPrivateKey> parse(std::string_view text);

  const std::string& blob() const { return blob_; }
  Result<std::string> sign(std::string_view data, std::uint32_t flags) const;

 private:
  std::shared_ptr<EVP_PKEY> key_;
  std::string blob_;
};

bool verify_ssh_signature(std::string_view blob, std::string_view signature, std::string_view data);

// The key inside a certificate, which is not checked. Any other blob is returned as it is.
std::string without_certificate(std::string_view blob);

// As ssh-keygen -l prints it.
std::string ssh_fingerprint(std::string_view blob);

}  // namespace paddock::egress
