#include "pipeline/presigning.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/log.h"
#include "config/daemon_config.h"
#include "policy/decision.h"

namespace paddock::pipeline {
namespace {

constexpr std::int64_t usual_seconds = 900;
constexpr std::int64_t max_seconds = 3600;

// Any other could make the request do something else, such as copy an object or publish one.
bool is_passed_on(const std::string& header) {
  static const Strings names = split(
      "host accept user-agent content-length content-type content-md5 content-encoding "
      "content-disposition cache-control range if-match if-none-match if-modified-since if-range",
      " ");
  return contains(names, lower(header));
}

}  // namespace

http::Request Presigning::signed_request(const http::AwsKeys& keys, const std::string& method,
                                         const s3::ObjectName& name, std::int64_t time,
                                         Duration lifetime) const {
  http::Request request = store_.request_for(method, name);
  const http::Signing signing{facilities_.config.storage.region, "s3", time, request.headers,
                              std::string(http::unsigned_payload)};
  http::sign_in_query(request, keys, signing, http::PathForm::Literal, lifetime);
  return request;
}

Task<Result<JsonObject>> Presigning::make_url(http::Request& request) {
  if (!judge_.profile().storage.presign)
    co_return fail(Fault::Denied, "the profile lacks storage.presign = true");
  if (request.method != "POST")
    co_return fail(Fault::Invalid, "POST a JSON object with a key and a method");
  CO_ASSIGN(const std::string text, co_await http::read_whole(request.body.get(), 16 * kib));
  CO_ASSIGN(const Json body, parse_json(text));
  if (!body.is_object()) co_return fail(Fault::Invalid, "the body must be a JSON object");
  for (const auto& field : body.get_object()) {
    if (!contains(Strings{"key", "method", "expires_in"}, field.key()))
      co_return fail(Fault::Invalid, "unknown field \"{}\"", printable(shorten(field.key(), 64)));
  }
  const std::string method =
      member(body, "method").is_null() ? "GET" : upper(text_of(body, "method"));
  if (!contains(Strings{"GET", "HEAD", "PUT", "DELETE"}, method))
    co_return fail(Fault::Invalid, "the method is GET, HEAD, PUT or DELETE");
  const std::int64_t seconds =
      member(body, "expires_in").is_null() ? usual_seconds : number_of(body, "expires_in");
  if (seconds < 1 || seconds > max_seconds)
    co_return fail(Fault::Invalid, "expires_in is from 1 to {} seconds", max_seconds);
  CO_ASSIGN(s3::ObjectName name, store_.files_prefix(owner_, sandbox_));
  name.key += text_of(body, "key");
  if (!config::is_plain_key(name.key)) {
    co_return fail(Fault::Invalid,
                   R"(the key is a relative path of about 900 bytes at most, with no )"
                   R"(backslash or control, and no empty, "." or ".." part)");
  }
  CO_ASSIGN(const s3::StorageKeys::Keys signer, co_await store_.keys());
  const std::int64_t now = now_ms() / 1000 * 1000;
  // S3 honours a URL no longer than the keys that signed it.
  const std::int64_t lasts = std::clamp<std::int64_t>(
      (signer->expires_at_ms.value_or(INT64_MAX) - now) / 1000, 1, seconds);
  const http::Request made = signed_request(signer->keys, method, name, now, lasts * 1s);
  const egress::Attempt attempt = egress::Attempt::of(made);
  const events::StoragePresigned details{.expires_in = lasts};
  CO_TRY(co_await judge_.record(events::storage_presigned, attempt, details));
  co_return JsonObject{{"url", fmt::format("{}://{}{}", made.destination.tls ? "https" : "http",
                                           made.headers.get("host"), made.target)},
                       {"method", method},
                       {"object", name.url()},
                       {"expires_at", format_time(now + (lasts * 1000))}};
}

Task<http::Response> Presigning::issue(http::Request request) {
  const auto made = co_await make_url(request);
  if (made) co_return http::make_response(200, "application/json", to_text(*made) + "\n");
  const JsonObject error{{"error", {{"message", made.error().message}}}};
  co_return http::make_response(http::status_for(made.error().kind), "application/json",
                                to_text(error) + "\n");
}

bool Presigning::watches(const policy::Endpoint& endpoint) const {
  const config::StorageConfig& storage = facilities_.config.storage;
  return judge_.profile().storage.presign && !storage.bucket.empty() &&
         endpoint == storage.endpoint.endpoint;
}

Task<bool> Presigning::is_own(const http::Request& request) {
  const auto time = http::parse_amz_date(request.query("X-Amz-Date"));
  const auto seconds = parse_number(request.query("X-Amz-Expires"));
  const auto prefix = store_.files_prefix(owner_, sandbox_);
  if (!time || !seconds || !prefix || request.is_websocket || *seconds > max_seconds ||
      now_ms() >= *time + (*seconds * 1000)) {
    co_return false;
  }
  const std::string path = percent_decode(request.path());
  if (!path.starts_with(fmt::format("/{}/{}", prefix->bucket, prefix->key))) co_return false;
  const s3::ObjectName name{prefix->bucket, path.substr(prefix->bucket.size() + 2)};
  const std::string scope = request.query("X-Amz-Credential");
  Result<s3::StorageKeys::Keys> signer =
      facilities_.storage_keys.earlier(scope.substr(0, scope.find('/')));
  if (!*signer) signer = co_await store_.keys();
  if (!signer || !config::is_plain_key(name.key)) co_return false;
  const http::Request again =
      signed_request((*signer)->keys, request.method, name, *time, *seconds * 1s);
  // Hashed, so that the time of the comparison tells nothing of the signature.
  co_return request.destination.tls == again.destination.tls&& sha256({request.target}) ==
      sha256({again.target});
}

Task<http::Response> Presigning::handle(http::Request request) {
  const egress::Attempt attempt = egress::Attempt::of(request);
  bool own = watches(attempt.endpoint);
  if (own) own = co_await is_own(request);
  if (!own) co_return co_await rules_.handle(std::move(request));

  http::Headers kept;
  for (const auto& [name, value] : request.headers) {
    if (is_passed_on(name)) kept.add(name, value);
    if (!lower(name).starts_with("x-amz-") && lower(name) != "authorization") continue;
    const egress::Refusal refusal{403, "denied",
                                  fmt::format("a presigned URL takes no {} header", name),
                                  policy::presigned_rule};
    co_return co_await judge_.refuse(attempt, refusal);
  }
  request.headers = std::move(kept);
  const policy::Decision decision = policy::decide_presigned(judge_.profile(), attempt.endpoint,
                                                             {request.method, request.target});
  co_return co_await rules_.enforce(std::move(request), decision, send_);
}

}  // namespace paddock::pipeline
