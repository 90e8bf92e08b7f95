#include "egress/credentials.h"

#include <algorithm>

#include "base/crypto.h"

namespace paddock::egress {
namespace {

using Credentials = std::vector<const Vault::value_type*>;

// The header's value with the secret in it, if the value is the placeholder: bare, after a scheme
// such as Bearer, or as the user or the password of Basic.
std::optional<std::string> substitute(std::string_view value, const HeldCredential& credential) {
  const std::string_view secret = credential.secret.reveal();
  const std::string& placeholder = credential.placeholder;
  if (value == placeholder) return std::string(secret);
  const std::string_view scheme = value.substr(0, value.find(' '));
  const std::string_view token = trim(value.substr(scheme.size()));
  if (!is_word(scheme, "-") || scheme.size() > 15) return std::nullopt;
  if (token == placeholder) return fmt::format("{} {}", scheme, secret);

  const auto pair = lower(scheme) == "basic" ? base64_decode(token) : std::nullopt;
  if (!pair || !(pair->ends_with(":" + placeholder) || pair->starts_with(placeholder + ":"))) {
    return std::nullopt;
  }
  return fmt::format("{} {}", scheme, base64_encode(replace_all(*pair, placeholder, secret)));
}

// Some servers read '_' in a header's name as '-'.
bool carries_keys(const std::string& header, const Credentials& credentials) {
  Strings names{"authorization", "x-api-key", "api-key", "x-goog-api-key"};
  for (const auto* entry : credentials) {
    for (const std::string& name : entry->second.rules.headers()) {
      names.push_back(replace_all(name, "_", "-"));
    }
  }
  return contains(names, replace_all(header, "_", "-"));
}

bool applies_to(const policy::Credential& rules, const std::string& header, std::string_view path) {
  return contains(rules.headers(), header) &&
         (rules.paths.empty() ||
          std::any_of(rules.paths.begin(), rules.paths.end(), [&](const std::string& pattern) {
            return policy::path_surely_matches(pattern, path);
          }));
}

struct Insertion {
  Strings used;
  Strings withheld;
  Scrubber scrubber;
};

std::optional<Refusal> insert_into(http::Headers::Field& field, const http::Request& request,
                                   const Credentials& credentials, Insertion& insertion) {
  for (const auto* entry : credentials) {
    const auto& [name, credential] = *entry;
    const auto value = credential.in_use ? substitute(field.value, credential) : std::nullopt;
    if (!value) continue;
    // Out of its place a placeholder goes on as it is, and is worthless.
    if (!applies_to(credential.rules, lower(field.name), request.path())) {
      insertion.withheld.push_back(name);
      return std::nullopt;
    }
    if (!request.destination.tls) {
      return Refusal{403, "plain-http",
                     fmt::format("the credential {} is only sent over https", name)};
    }
    if (!contains(*value, credential.secret.reveal())) {  // Basic has encoded it
      insertion.scrubber.add(value->substr(value->find(' ') + 1),
                             field.value.substr(field.value.rfind(' ') + 1));
    }
    field.value = *value;
    insertion.used.push_back(name);
    return std::nullopt;
  }
  return Refusal{
      403, "foreign-key",
      fmt::format("its {} header holds a key that is not this sandbox's placeholder", field.name)};
}

std::optional<Refusal> insert(http::Request& request, const Credentials& credentials,
                              Insertion& insertion) {
  for (const auto* entry : credentials) {
    const auto& [name, credential] = *entry;
    if (credential.in_use && credential.secret.empty()) {
      return Refusal{503, "secret-missing",
                     fmt::format("the daemon has restarted and lacks the credential {}", name), "",
                     "run `paddock resume` where the secret is set"};
    }
    insertion.scrubber.add(credential.secret.reveal(), credential.placeholder);
  }
  for (http::Headers::Field& field : request.headers) {
    if (field.value.empty() || !carries_keys(lower(field.name), credentials)) continue;
    if (auto refusal = insert_into(field, request, credentials, insertion)) return refusal;
  }
  return std::nullopt;
}

class ScrubbedBody final : public http::Body {
 public:
  ScrubbedBody(std::unique_ptr<http::Body> source, Scrubber scrubber)
      : source_(std::move(source)), scrubber_(std::move(scrubber)) {}

  Task<Result<std::string_view>> read() override {
    released_.clear();
    while (released_.empty() && !ended_) {
      CO_ASSIGN(const std::string_view piece, co_await source_->read());
      ended_ = piece.empty();
      released_ = scrubber_.feed(piece, ended_);
    }
    co_return std::string_view(released_);
  }

 private:
  std::unique_ptr<http::Body> source_;
  Scrubber scrubber_;
  std::string released_;
  bool ended_ = false;
};

}  // namespace

std::string make_placeholder(const std::string& seed, const std::string& name,
                             const policy::Credential& credential) {
  return fmt::format("{}paddock-placeholder-{}", credential.prefix,
                     hex(sha256({seed, name})).substr(0, 32));
}

Task<http::Response> CredentialStage::handle(http::Request request) {
  const Attempt attempt = Attempt::of(request);
  Credentials credentials;
  for (const auto& entry : vault_) {
    if (policy::covers(entry.second.rules.hosts, attempt.endpoint)) credentials.push_back(&entry);
  }
  if (credentials.empty()) co_return co_await next_.handle(std::move(request));

  Insertion insertion;
  if (const auto refusal = insert(request, credentials, insertion)) {
    co_return co_await judge_.refuse(attempt, *refusal);
  }
  if (!insertion.withheld.empty()) {
    const JsonObject details{{"credentials", to_json(insertion.withheld)}};
    ignore(co_await judge_.record("credential.withheld", attempt, details));
  }
  if (!insertion.used.empty()) {
    const JsonObject details{{"credentials", to_json(insertion.used)}};
    const Status recorded = co_await judge_.record("credential.used", attempt, details);
    if (!recorded) {
      const Refusal refusal = unrecorded(recorded.error());
      co_return co_await judge_.refuse(attempt, refusal);
    }
  }

  request.needs_plain_reply = true;
  http::Response response = co_await next_.handle(std::move(request));
  Scrubber& scrubber = insertion.scrubber;
  response.reason = scrubber.feed(response.reason, true);
  for (auto& [name, value] : response.headers) {
    name = scrubber.feed(name, true);
    value = scrubber.feed(value, true);
  }
  if (response.body) {
    response.body = std::make_unique<ScrubbedBody>(std::move(response.body), std::move(scrubber));
  }
  co_return response;
}

}  // namespace paddock::egress
