#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "http/allowance.h"
#include "http/sigv4.h"

// AWS keys never travel, so there is nothing to swap: the jail signs with placeholders, and the
// daemon signs the same request again with the real keys.

namespace paddock::egress {

struct AwsSource {
  http::AwsKeys keys;
  std::optional<std::int64_t> expires_at_ms;
};

// Reads the section `profile` (empty: "default") of a credentials file, or what
// `aws configure export-credentials` prints: JSON, or a list of variables. No error quotes a value.
Result<AwsSource> parse_aws_keys(std::string_view text, const std::string& profile);

// The key id that a request is signed with, by any version of AWS's signatures, in a header or in
// the query. Nothing if it is unsigned. If it names several or is unreadable, text that is no id.
std::optional<std::string> aws_key_id_of(const http::Request& request);

// For one jail's requests that do not state their body's hash, which are held whole to take it.
class BodyHasher {
 public:
  explicit BodyHasher(Workers& workers);
  // Fault::Denied: the jail has too many such bodies under way.
  Task<Result<std::string>> hash(http::Request& request) const;

 private:
  Workers& workers_;
  http::Allowance memory_;
};

// Replaces the request's SigV4 signature, which is not checked, with one by `keys`. Returns the new
// signatures, which let their holder repeat the request and so must be scrubbed from the reply.
Task<Result<Strings>> sign_again(http::Request& request, const http::AwsKeys& keys,
                                 const BodyHasher& hasher);

}  // namespace paddock::egress
