#include "egress/credentials.h"

#include <algorithm>
#include <set>

#include "egress/aws.h"
#include "egress/key_in_text.h"
#include "egress/key_slots.h"
#include "egress/oauth.h"
#include "egress/scrubbed_reply.h"
#include "http/codings.h"
#include "http/edited_messages.h"
#include "policy/credential_scope.h"
#include "policy/url.h"

namespace paddock::egress {
namespace {

using Type = policy::Credential::Type;
using MaybeRefusal = std::optional<Refusal>;

Refusal foreign_key(std::string_view where) {
  return {403, "foreign-key",
          fmt::format("its {} holds a key that is not this sandbox's placeholder", where)};
}

Refusal credential_refusal(const Error& error) {
  if (error.kind == Fault::Denied) return {403, "revoked", error.message};
  return {503, "secret-missing", error.message, "",
          error.kind == Fault::NotFound ? "run `paddock resume` where the secret is set" : ""};
}

// As a browser would send a cookie that is Secure and SameSite=Lax.
void add_cookie(const HeldCredential& credential, http::Request& request) {
  http::Headers& headers = request.headers;
  bool is_foreign = headers.get("sec-fetch-site") == "cross-site" &&
                    (request.method != "GET" || headers.get("sec-fetch-dest") != "document");
  // A WebSocket's handshake has only its origin to tell by.
  if (!headers.has("sec-fetch-site") && headers.has("origin")) {
    const auto origin = policy::Url::parse(headers.get("origin"));
    is_foreign = !origin || !policy::covers(credential.rules.hosts, origin->endpoint);
  }
  const policy::PathReadings path(request.path());
  const Strings& paths = credential.rules.paths;
  if (is_foreign || !request.destination.tls ||
      (!paths.empty() &&
       std::ranges::none_of(paths, [&](const auto& one) { return path.surely_match(one); })))
    return;
  const std::string start = credential.rules.cookie + "=";
  Strings cookies{start + credential.placeholders.given};
  for (const auto& [name, value] : headers) {
    for (const std::string& cookie : split(equal_ignoring_case(name, "cookie") ? value : "", ";")) {
      if (!trim(cookie).starts_with(start)) cookies.emplace_back(trim(cookie));
    }
  }
  headers.set("Cookie", join(cookies, "; "));
}

void add_secrets(const HeldCredential& credential, Scrubber& scrubber) {
  const Placeholders& placeholders = credential.placeholders;
  for (const auto& material : credential.readings) {
    scrubber.add(material->secret.reveal(), placeholders.given);
    scrubber.add(material->client_secret.reveal(), placeholders.given);
    // S3's clients need every reply's length. A key id is no secret, and stored files mention it.
    scrubber.add(material->aws.secret.reveal(), placeholders.aws_secret, true);
    scrubber.add(material->aws.session_token.reveal(), placeholders.aws_secret, true);
  }
  if (!credential.grant) return;
  for (const auto& token : credential.grant->issued)
    scrubber.add(token->reveal(), placeholders.given);
}

// Keeps something alive for as long as the reply is being read.
class WatchedBody final : public http::Body {
 public:
  WatchedBody(std::unique_ptr<http::Body> source, std::shared_ptr<void> watch)
      : source_(std::move(source)), watch_(std::move(watch)) {}

  Task<Result<std::string_view>> read() override { return source_->read(); }
  std::optional<std::uint64_t> length() const override { return source_->length(); }
  http::Headers trailers() const override { return source_->trailers(); }
  bool is_held() const override { return source_->is_held(); }

 private:
  std::unique_ptr<http::Body> source_;
  std::shared_ptr<void> watch_;
};

}  // namespace

// One request on its way through the stage.
class CredentialStage::Passage {
 public:
  Passage(CredentialStage& stage, HostCredentials credentials, Attempt attempt)
      : stage_(stage), credentials_(std::move(credentials)), attempt_(std::move(attempt)) {}

  Task<MaybeRefusal> prepare(http::Request& request) {
    if (auto refusal = find_uses(request)) co_return refusal;
    for (const auto& [name, credential] : credentials_) {
      // Without a reading the reply could not be scrubbed.
      const bool unread =
          credential->in_use && !credential->revoked && credential->readings.empty();
      if (!used_.contains(name) && !unread) continue;
      MaybeRefusal refusal = co_await fetch(name);
      if (refusal) co_return refusal;
    }
    accepted_ = request.headers.get("accept-encoding");
    ask_for_a_scannable_reply(request.headers);
    MaybeRefusal refusal = co_await insert(request);
    if (!refusal) refusal = insert_in_text(request);
    if (!refusal) refusal = co_await record();
    if (!refusal) refusal = watch_for_revocation(request);
    co_return refusal;
  }

  Task<Result<http::Response>> finish(http::Response response) {
    for (const auto& [name, use] : used_) {
      if (response.status != 401) break;
      stage_.vault_.doubt(name);
      if (use.token) credentials_.at(name)->grant->doubt(*use.token);
    }
    for (const auto& [name, credential] : credentials_)
      mask_new_cookies(*credential, response.headers);
    Scrubber scrubber = prepared_scrubber();
    for (const Extra& extra : extras_)
      scrubber.add(extra.secret.reveal(), extra.replacement, extra.same_length);
    CO_ASSIGN(http::Response clean, co_await scrub_reply(std::move(response), scrubber, accepted_));
    if (clean.body) clean.body = std::make_unique<WatchedBody>(std::move(clean.body), watches_);
    co_return clean;
  }

 private:
  struct Use {
    std::shared_ptr<const Material> material;
    std::shared_ptr<const Secret> token;  // an OAuth access token
    std::string_view secret() const { return (token ? *token : material->secret).reveal(); }
  };
  struct InPath {
    std::string name;
    size_t size = 0;
  };
  struct Watch {
    std::shared_ptr<Cancellation> withdrawn;
    Cleanup subscription;
  };
  // A secret of this request alone.
  struct Extra {
    Secret secret;
    std::string replacement;
    bool same_length;
  };

  void scrub_also(std::string_view secret, std::string replacement, bool same_length = false) {
    extras_.push_back({Secret(secret), std::move(replacement), same_length});
  }

  const Scrubber& prepared_scrubber() const {
    Strings names;
    std::vector<std::shared_ptr<const void>> secrets;
    for (const auto& [name, credential] : credentials_) {
      names.push_back(name);
      secrets.insert(secrets.end(), credential->readings.begin(), credential->readings.end());
      if (const auto& grant = credential->grant)
        secrets.insert(secrets.end(), grant->issued.begin(), grant->issued.end());
    }
    Prepared& prepared = stage_.prepared_[names];
    if (prepared.secrets != secrets) {
      prepared = {std::move(secrets), {}};
      for (const auto& [name, credential] : credentials_)
        add_secrets(*credential, prepared.scrubber);
    }
    return prepared.scrubber;
  }

  void ask_for_a_scannable_reply(http::Headers& headers) const {
    http::accept_known_codings(headers);
    for (const char* name :
         {"sec-websocket-extensions", "grpc-accept-encoding", "connect-accept-encoding"}) {
      headers.remove(name);
    }
    // Two ranges could each bring half of a secret.
    for (const auto& [name, credential] : credentials_) {
      const policy::Credential& rules = credential->rules;
      if (credential->in_use && rules.type != Type::Aws && !rules.ranges) headers.remove("range");
    }
  }

  // The credential whose placeholder the slot holds.
  const HostCredentials::value_type* owner_of(const KeySlot& slot) const {
    for (const auto& entry : credentials_) {
      const HeldCredential& held = *entry.second;
      if (held.in_use && held.rules.type != Type::Aws && slot.with_secret(held.placeholders, ""))
        return &entry;
    }
    return nullptr;
  }

  MaybeRefusal find_signer(const http::Request& request) {
    const auto is_aws = [](const auto& entry) { return entry.second->rules.type == Type::Aws; };
    const auto id = aws_key_id_of(request);
    if (!id || std::none_of(credentials_.begin(), credentials_.end(), is_aws)) return std::nullopt;
    for (const auto& entry : credentials_) {
      const auto& [name, credential] = entry;
      if (!is_aws(entry) || !credential->in_use || !credential->placeholders.include(*id)) continue;
      signer_ = name;
      note(name, policy::covers_path(credential->rules, request.path()));
      return std::nullopt;
    }
    return foreign_key("AWS signature");
  }

  // Out of its place a placeholder goes on as it is, and is worthless.
  void note(const std::string& name, bool in_place) {
    if (in_place) used_[name];
    if (!in_place) withheld_.insert(name);
  }

  MaybeRefusal find_uses(http::Request& request) {
    MaybeRefusal refusal = find_signer(request);
    const std::string path(request.path());
    visit_key_slots(request, credentials_, [&](const KeySlot& slot) {
      if (!signer_.empty() && lower(slot.name) == "authorization" &&
          slot.value.starts_with(http::sigv4_algorithm)) {
        return;
      }
      if (const auto* owner = owner_of(slot)) {
        const policy::Credential& rules = owner->second->rules;
        note(owner->first, slot.is_named_by(rules) && policy::covers_path(rules, path));
      } else if (!refusal) {
        refusal = foreign_key(slot.describe());
      }
    });
    if (!refusal) refusal = find_uses_in_text(request);
    if (refusal || used_.empty() || request.destination.tls) return refusal;
    return Refusal{403, "plain-http",
                   fmt::format("the credential {} is only sent over https", used_.begin()->first)};
  }

  // A WebSocket counts as a use from its handshake on, so that the use is on record, the reply
  // is scrubbed of that very reading, and a revocation cuts it.
  MaybeRefusal find_uses_in_text(const http::Request& request) {
    const std::string_view path = request.path();
    bool has_key_in_path = false;
    for (const auto& [name, credential] : credentials_) {
      const policy::Credential& rules = credential->rules;
      has_key_in_path = has_key_in_path || has_marked_place(path, rules);
      if (!credential->in_use) continue;
      if (const auto place = place_in_path(path, rules, credential->placeholders)) {
        in_path_[place->at] = {name, place->size};
        note(name, true);
      } else if (rules.in_path && contains(path, credential->placeholders.plain)) {
        note(name, false);
      }
      if (rules.in_frames && request.is_websocket && policy::covers_path(rules, path)) {
        in_frames_.push_back(name);
        note(name, true);
      }
    }
    if (has_key_in_path && in_path_.empty()) return foreign_key("path");
    return std::nullopt;
  }

  // Servers repeat paths and messages all the time, so here a secret must be one that is scrubbed.
  MaybeRefusal check_scrubbed(const std::string& name) const {
    if (used_.at(name).secret().size() >= Secret::distinctive_size) return std::nullopt;
    return Refusal{
        502, "unscannable",
        fmt::format("the credential {} has under {} bytes, too few to be found in a reply", name,
                    Secret::distinctive_size)};
  }

  MaybeRefusal insert_in_text(http::Request& request) {
    if (!in_path_.empty()) request.path_without_secret = request.path();
    for (const auto& [at, found] : in_path_) {
      if (auto refusal = check_scrubbed(found.name)) return refusal;
      request.target.replace(at, found.size, spelled_for_path(used_.at(found.name).secret()));
    }
    for (const std::string& name : in_frames_) {
      if (auto refusal = check_scrubbed(name)) return refusal;
      const auto edit = [use = used_.at(name),
                         placeholders = credentials_.at(name)->placeholders](std::string text) {
        return message_with_secret(std::move(text), placeholders, use.secret());
      };
      request.body = http::edit_text_messages(std::move(request.body), edit);
    }
    return std::nullopt;
  }

  Task<MaybeRefusal> fetch(const std::string& name) {
    const auto material = co_await stage_.vault_.current(name);
    if (!material) co_return credential_refusal(material.error());
    if (!used_.contains(name)) co_return std::nullopt;
    used_[name].material = *material;
    HeldCredential& credential = stage_.vault_.at(name);
    const policy::Credential& rules = credential.rules;
    if (const Status valid = check_not_expired(name, rules, **material); !valid)
      co_return Refusal{401, "expired", valid.error().message};
    if (!rules.has_token_server()) co_return std::nullopt;

    auto grant = stage_.tokens_.grant_for(rules, **material);
    if (credential.grant && credential.grant != grant && grant->issued.empty()) {
      grant->issued = credential.grant->issued;
    }
    credential.grant = grant;
    const auto token =
        co_await stage_.tokens_.access_token(grant, rules, **material, stage_.judge_.profile());
    if (!token) {
      co_return Refusal{
          502, "renewal-failed",
          fmt::format("the credential {} cannot be renewed: {}", name, token.error().message)};
    }
    used_[name].token = token->value;
    scrub_also(token->value->reveal(), credential.placeholders.given);
    const events::CredentialUse details{.credentials = {name}};
    if (token->is_new)
      ignore(co_await stage_.judge_.record(events::credential_renewed, attempt_, details));
    co_return std::nullopt;
  }

  Task<MaybeRefusal> insert(http::Request& request) {
    visit_key_slots(request, credentials_, [&](KeySlot& slot) {
      const auto* owner = owner_of(slot);
      if (owner == nullptr || !used_.contains(owner->first) ||
          !slot.is_named_by(owner->second->rules))
        return;
      const std::string_view secret = used_.at(owner->first).secret();
      const std::string sent = slot.with_secret(owner->second->placeholders, secret).value_or("");
      if (slot.kind == KeySlot::Kind::Header && !contains(sent, secret)) {  // Basic has encoded it
        scrub_also(sent.substr(sent.find(' ') + 1), slot.value.substr(slot.value.rfind(' ') + 1));
      }
      slot.value = sent;
    });
    if (!used_.contains(signer_)) co_return std::nullopt;
    const auto signatures =
        co_await sign_again(request, used_.at(signer_).material->aws, stage_.hasher_);
    if (!signatures && signatures.error().kind == Fault::Denied)
      co_return Refusal{503, "too-many-requests", signatures.error().message};
    if (!signatures) {
      co_return Refusal{http::status_for(signatures.error().kind), "unsupported",
                        signatures.error().message};
    }
    for (const std::string& signature : *signatures)
      scrub_also(signature, "paddock-placeholder-", true);
    co_return std::nullopt;
  }

  Task<MaybeRefusal> record() {
    if (!withheld_.empty()) {
      const events::CredentialUse details{.credentials =
                                              Strings(withheld_.begin(), withheld_.end())};
      ignore(co_await stage_.judge_.record(events::credential_withheld, attempt_, details));
    }
    if (used_.empty()) co_return std::nullopt;
    events::CredentialUse details;
    for (const auto& [name, use] : used_) details.credentials.push_back(name);
    const Status recorded =
        co_await stage_.judge_.record(events::credential_used, attempt_, details);
    if (!recorded) co_return unrecorded(recorded.error());
    co_return std::nullopt;
  }

  MaybeRefusal watch_for_revocation(const http::Request& request) {
    for (const auto& [name, use] : used_) {
      const HeldCredential& credential = *credentials_.at(name);
      if (credential.revoked) {
        return credential_refusal(fail(Fault::Denied, "the credential {} has been revoked", name));
      }
      Cleanup subscription =
          credential.withdrawn->on_cancel([cut = request.abandoned] { cut->cancel(); });
      watches_->push_back({credential.withdrawn, std::move(subscription)});
    }
    return std::nullopt;
  }

  // A server that renews a session sends a secret that the daemon has not seen before.
  void mask_new_cookies(const HeldCredential& credential, http::Headers& headers) {
    const std::string start = credential.rules.cookie + "=";
    for (auto& [name, value] : headers) {
      if (start.size() == 1 || !equal_ignoring_case(name, "set-cookie") ||
          !value.starts_with(start))
        continue;
      const std::string fresh = value.substr(start.size(), value.find(';') - start.size());
      if (fresh.empty()) continue;
      scrub_also(fresh, credential.placeholders.given);
      value.replace(start.size(), fresh.size(), credential.placeholders.given);
    }
  }

  CredentialStage& stage_;
  HostCredentials credentials_;
  Attempt attempt_;
  std::map<std::string, Use> used_;
  std::set<std::string> withheld_;
  // By where the placeholder starts, the last first, so that no swap moves the next.
  std::map<size_t, InPath, std::greater<>> in_path_;
  Strings in_frames_;
  std::string signer_;
  std::string accepted_;
  std::vector<Extra> extras_;
  std::shared_ptr<std::list<Watch>> watches_ = std::make_shared<std::list<Watch>>();
};

Task<http::Response> CredentialStage::handle(http::Request request) {
  const Attempt attempt = Attempt::of(request);
  HostCredentials credentials;
  for (const auto& [name, credential] : vault_) {
    const policy::Credential& rules = credential.rules;
    if (!rules.is_for_http() || rules.service != request.service ||
        !policy::covers(rules.hosts, attempt.endpoint))
      continue;
    credentials[name] = &credential;
    if (rules.inject && credential.in_use && !credential.revoked) add_cookie(credential, request);
  }
  if (credentials.empty()) co_return co_await next_.handle(std::move(request));

  Passage passage(*this, std::move(credentials), attempt);
  const MaybeRefusal refusal = co_await passage.prepare(request);
  if (refusal) co_return co_await judge_.refuse(attempt, *refusal);
  http::Response response = co_await next_.handle(std::move(request));
  auto clean = co_await passage.finish(std::move(response));
  if (clean) co_return std::move(*clean);
  const Refusal unscanned{502, "unscannable",
                          "its reply cannot be searched for secrets: " + clean.error().message};
  co_return co_await judge_.refuse(attempt, unscanned);
}

}  // namespace paddock::egress
