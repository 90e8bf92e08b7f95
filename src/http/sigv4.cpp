#include "http/sigv4.h"

#include <algorithm>
#include <ctime>

#include "base/crypto.h"
#include "base/log.h"

namespace paddock::http {
namespace {

std::string amz_date(std::int64_t ms) {
  return replace_all(replace_all(format_time(ms).substr(0, 19), "-", ""), ":", "") + "Z";
}

std::string scope_of(const Signing& signing) {
  return fmt::format("{}/{}/{}/aws4_request", amz_date(signing.time_ms).substr(0, 8),
                     signing.region, signing.service);
}

std::string literal_path(std::string_view path) {
  std::string out;
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    out += percent_encode(percent_decode(path.substr(0, slash))) + "/";
    path.remove_prefix(slash + 1);
  }
  return out + percent_encode(percent_decode(path));
}

std::string normalized_path(std::string_view path) {
  Strings kept;
  for (const std::string& segment : split(path, "/")) {
    if (segment == "..") {
      if (!kept.empty()) kept.pop_back();
    } else if (segment != ".") {
      kept.push_back(percent_encode(segment));
    }
  }
  return fmt::format("/{}{}", join(kept, "/"), !kept.empty() && path.ends_with('/') ? "/" : "");
}

Strings query_fields(const Request& request) {
  const size_t start = std::min(request.path().size() + 1, request.target.size());
  return split(std::string_view(request.target).substr(start), "&");
}

std::string canonical_query(const Request& request) {
  const auto canonical = [](std::string_view text) {
    return percent_encode(percent_decode(replace_all(text, "+", " ")));
  };
  // Sorted as pairs: as whole fields, "a-b=" would come before "a=".
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& field : query_fields(request)) {
    const size_t equals = field.find('=');
    pairs.emplace_back(canonical(field.substr(0, equals)),
                       equals == std::string::npos ? "" : canonical(field.substr(equals + 1)));
  }
  std::sort(pairs.begin(), pairs.end());
  Strings fields;
  for (const auto& [name, value] : pairs) fields.push_back(fmt::format("{}={}", name, value));
  return join(fields, "&");
}

std::map<std::string, Strings> canonical_headers(const Headers& headers) {
  std::map<std::string, Strings> values;
  for (const auto& [name, value] : headers) {
    values[lower(name)].push_back(join(split(value, " \t\r\n"), " "));
  }
  return values;
}

std::string signed_names(const Headers& headers) {
  Strings names;
  for (const auto& [name, values] : canonical_headers(headers)) names.push_back(name);
  return join(names, ";");
}

Signature compute(const Request& request, const AwsKeys& keys, const Signing& signing,
                  PathForm form) {
  std::string headers;
  for (const auto& [name, values] : canonical_headers(signing.headers)) {
    headers += fmt::format("{}:{}\n", name, join(values, ","));
  }
  Signature signature;
  signature.canonical_request = fmt::format(
      "{}\n{}\n{}\n{}\n{}\n{}", request.method,
      form == PathForm::Literal ? literal_path(request.path()) : normalized_path(request.path()),
      canonical_query(request), headers, signed_names(signing.headers), signing.payload_hash);
  const std::string scope = scope_of(signing);
  signature.string_to_sign =
      fmt::format("{}\n{}\n{}\n{}", sigv4_algorithm, amz_date(signing.time_ms), scope,
                  hex(sha256({signature.canonical_request})));
  std::string key = fmt::format("AWS4{}", keys.secret.reveal());
  for (const std::string& part : split(scope, "/")) key = hmac_sha256(key, part);
  signature.value = hex(hmac_sha256(key, signature.string_to_sign));
  return signature;
}

bool belongs_to_signature(std::string_view field) {
  const Strings names{"x-amz-algorithm",     "x-amz-credential", "x-amz-date",
                      "x-amz-expires",       "x-amz-signature",  "x-amz-signedheaders",
                      "x-amz-security-token"};
  return contains(names, lower(percent_decode(field.substr(0, field.find('=')))));
}

}  // namespace

PathForm path_form_of(std::string_view service) {
  const Strings storage{"s3", "s3express", "s3-object-lambda", "s3-outposts"};
  return contains(storage, service) ? PathForm::Literal : PathForm::Normalized;
}

Signature sign_in_headers(Request& request, const AwsKeys& keys, Signing signing, PathForm form) {
  for (Headers* headers : {&request.headers, &signing.headers}) {
    headers->remove("Authorization");
    headers->remove("X-Amz-Security-Token");
    headers->set("X-Amz-Date", amz_date(signing.time_ms));
    if (!keys.session_token.empty()) {
      headers->add("X-Amz-Security-Token", keys.session_token.reveal());
    }
  }
  Signature signature = compute(request, keys, signing, form);
  request.headers.add(
      "Authorization",
      fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", sigv4_algorithm, keys.id,
                  scope_of(signing), signed_names(signing.headers), signature.value));
  return signature;
}

Signature sign_in_query(Request& request, const AwsKeys& keys, const Signing& signing,
                        PathForm form, Duration lifetime) {
  Strings fields = query_fields(request);
  std::erase_if(fields, belongs_to_signature);
  const auto add = [&](std::string_view name, std::string_view value) {
    fields.push_back(fmt::format("X-Amz-{}={}", name, percent_encode(value)));
  };
  add("Algorithm", sigv4_algorithm);
  add("Credential", keys.id + "/" + scope_of(signing));
  add("Date", amz_date(signing.time_ms));
  add("Expires", std::to_string(lifetime / 1s));
  add("SignedHeaders", signed_names(signing.headers));
  if (!keys.session_token.empty()) add("Security-Token", keys.session_token.reveal());
  request.target = fmt::format("{}?{}", request.path(), join(fields, "&"));
  Signature signature = compute(request, keys, signing, form);
  request.target += "&X-Amz-Signature=" + signature.value;
  return signature;
}

std::optional<std::int64_t> parse_amz_date(const std::string& text) {
  std::tm utc{};
  if (strptime(text.c_str(), "%Y%m%dT%H%M%SZ", &utc) == nullptr) return std::nullopt;
  const std::int64_t ms = static_cast<std::int64_t>(timegm(&utc)) * 1000;
  // strptime is lenient, and timegm turns 31 February into a day of March.
  if (ms < 0 || amz_date(ms) != text) return std::nullopt;
  return ms;
}

}  // namespace paddock::http
