#include "egress/aws.h"

#include <algorithm>
#include <set>

#include "base/crypto.h"
#include "base/log.h"

namespace paddock::egress {
namespace {

constexpr size_t max_hashed_body = 32 * mib;  // holds the 25 MB that Bedrock takes, also in base64
constexpr size_t max_bytes_held_to_hash = 4 * max_hashed_body;
constexpr std::int64_t max_lifetime_seconds = 604'800;  // AWS's own limit, a week
constexpr const char* no_id = "(no single key)";

// Every value of a query field, in any spelling that some server accepts.
Strings query_values(const http::Request& request, std::string_view name) {
  Strings values;
  for (const std::string& field : split(request.target.substr(request.path().size()), "?&;")) {
    const size_t equals = std::min(field.find('='), field.size());
    if (equal_ignoring_case(percent_decode(field.substr(0, equals)), name)) {
      values.push_back(percent_decode(field.substr(std::min(equals + 1, field.size()))));
    }
  }
  return values;
}

// The values of `name` in "SCHEME name=value, name=value".
Strings parameters(std::string_view authorization, std::string_view name) {
  Strings values;
  for (const std::string& word : split(authorization, ", \t")) {
    const size_t equals = word.find('=');
    if (equals != std::string::npos && equal_ignoring_case(word.substr(0, equals), name)) {
      values.push_back(word.substr(equals + 1));
    }
  }
  return values;
}

std::string only(const Strings& values) {
  return values.size() == 1 ? values[0] : "";
}

// What the client's signature says about itself.
struct Claim {
  bool in_query = false;
  std::string region;
  std::string service;
  Strings header_names;
};

Result<Claim> read_claim(const http::Request& request) {
  const std::string header = request.headers.get("authorization");
  Claim claim;
  claim.in_query = !query_values(request, "X-Amz-Credential").empty();
  if (request.headers.count("authorization") > (claim.in_query ? 0U : 1U)) {
    return fail(Fault::Invalid, "the request is signed more than once");
  }
  const std::string algorithm = claim.in_query ? only(query_values(request, "X-Amz-Algorithm"))
                                               : header.substr(0, header.find(' '));
  if (algorithm.starts_with("AWS4-ECDSA")) {
    return fail(Fault::Invalid, "SigV4A cannot be signed again: use a regional endpoint");
  }
  if (algorithm == "AWS" || !query_values(request, "AWSAccessKeyId").empty()) {
    return fail(Fault::Invalid,
                "SigV2 cannot be signed again: set the client's signature version to 4 (s3v4)");
  }
  const auto part = [&](const std::string& name) {
    return only(claim.in_query ? query_values(request, "X-Amz-" + name) : parameters(header, name));
  };
  const Strings scope = split(part("Credential"), "/");
  if (algorithm != http::sigv4_algorithm || scope.size() != 5 || !is_word(scope[2], "-_.") ||
      !is_word(scope[3], "-_.") || scope[4] != "aws4_request") {
    return fail(Fault::Invalid,
                "malformed AWS signature: expected {} with the credential "
                "ID/DATE/REGION/SERVICE/aws4_request",
                http::sigv4_algorithm);
  }
  claim.region = scope[2];
  claim.service = scope[3];
  claim.header_names = split(lower(part("SignedHeaders")), ";");
  return claim;
}

Task<Result<std::string>> payload_hash(http::Request& request, const Claim& claim,
                                       const BodyHasher& hasher) {
  std::string declared = request.headers.get("x-amz-content-sha256");
  if (declared.empty() && claim.in_query) {
    declared = only(query_values(request, "X-Amz-Content-Sha256"));
    if (declared.empty() && http::path_form_of(claim.service) == http::PathForm::Literal) {
      declared = http::unsigned_payload;
    }
  }
  if (declared.starts_with("STREAMING-AWS4")) {
    co_return fail(Fault::Invalid,
                   "a body that is signed chunk by chunk cannot be signed again: use https, or "
                   "turn off chunked encoding or payload signing in the client");
  }
  if (!declared.empty()) co_return declared;
  auto hash = co_await hasher.hash(request);
  if (!hash) co_return hash.error().within("cannot sign a request without x-amz-content-sha256");
  co_return hash;
}

// Those of the client's signed headers that will reach the server as they are now.
http::Headers headers_to_sign(const http::Request& request, const Claim& claim) {
  std::set<std::string> names(claim.header_names.begin(), claim.header_names.end());
  names.insert("host");
  names.erase("accept-encoding");  // narrowed later to the codings that can be scrubbed
  http::Headers headers;
  for (const auto& [name, value] : request.headers) {
    if (names.contains(lower(name))) headers.add(name, value);
  }
  if (names.contains("content-length") && request.body && request.method != "HEAD") {
    if (const auto length = request.body->length()) {
      headers.set("content-length", std::to_string(*length));
    }
  }
  return headers;
}

std::string authority_of(const http::Destination& to) {
  std::string host = contains(to.host, ":") ? "[" + to.host + "]" : to.host;
  return to.port == (to.tls ? 443 : 80) ? host : fmt::format("{}:{}", host, to.port);
}

Result<http::Signature> presign(http::Request& request, const http::AwsKeys& keys,
                                http::Signing signing) {
  const auto date = http::parse_amz_date(only(query_values(request, "X-Amz-Date")));
  const auto seconds = parse_number(only(query_values(request, "X-Amz-Expires")));
  if (!date || !seconds || *seconds > max_lifetime_seconds) {
    return fail(Fault::Invalid,
                "a presigned URL needs an X-Amz-Date such as 20300131T120000Z and an "
                "X-Amz-Expires of at most {} seconds",
                max_lifetime_seconds);
  }
  // The client's date stands, so the URL expires when it was meant to. A date in the future
  // would yield a signature that outlives the longest lifetime.
  signing.time_ms = std::min(*date, signing.time_ms);
  return http::sign_in_query(request, keys, signing, http::path_form_of(signing.service),
                             std::chrono::seconds(*seconds));
}

}  // namespace

std::optional<std::string> aws_key_id_of(const http::Request& request) {
  std::set<std::string> ids;
  const auto add = [&](const Strings& values, char end) {
    for (const std::string& value : values) ids.insert(value.substr(0, value.find(end)));
  };
  add(query_values(request, "X-Amz-Credential"), '/');
  add(query_values(request, "AWSAccessKeyId"), '\0');
  for (const auto& [name, value] : request.headers) {
    if (!equal_ignoring_case(name, "authorization")) continue;
    const std::string scheme = upper(value.substr(0, value.find_first_of(" \t")));
    if (scheme == "AWS") {
      add({std::string(trim(std::string_view(value).substr(3)))}, ':');
    } else if (scheme.starts_with("AWS")) {
      const Strings credentials = parameters(value, "Credential");
      add(credentials.empty() ? Strings{no_id} : credentials, '/');
    }
  }
  if (ids.empty()) return std::nullopt;
  return ids.size() == 1 && !ids.begin()->empty() ? *ids.begin() : no_id;
}

BodyHasher::BodyHasher(Workers& workers)
    : workers_(workers),
      memory_(max_bytes_held_to_hash, fail(Fault::Denied, "this jail has over {} of them under way",
                                           format_size(max_bytes_held_to_hash))) {}

Task<Result<std::string>> BodyHasher::hash(http::Request& request) const {
  if (!request.body) co_return hex(sha256({}));
  http::Allowance::Share held(memory_);
  CO_ASSIGN(std::string body, co_await http::hold_whole(request.body.get(), max_hashed_body, held));
  const auto work = [&] { return hex(sha256({body})); };
  std::string digest = co_await workers_.run(work);
  request.body = http::held_body(std::move(body), std::move(held));
  co_return digest;
}

Task<Result<Strings>> sign_again(http::Request& request, const http::AwsKeys& keys,
                                 const BodyHasher& hasher) {
  CO_ASSIGN(const Claim claim, read_claim(request));
  http::Signing signing;
  CO_ASSIGN(signing.payload_hash, co_await payload_hash(request, claim, hasher));
  request.headers.remove("x-amz-security-token");
  if (!request.headers.has("host")) request.headers.add("Host", authority_of(request.destination));
  signing.region = claim.region;
  signing.service = claim.service;
  signing.time_ms = now_ms();
  signing.headers = headers_to_sign(request, claim);
  const http::PathForm form = http::path_form_of(claim.service);
  CO_ASSIGN(const http::Signature signature,
            claim.in_query
                ? presign(request, keys, signing)
                : Result<http::Signature>(sign_in_headers(request, keys, signing, form)));
  co_return Strings(1, signature.value);
}

}  // namespace paddock::egress
