#include "egress/oauth.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "egress/github_app.h"
#include "policy/decision.h"
#include "policy/url.h"

namespace paddock::egress {
namespace {

using Type = policy::Credential::Type;

constexpr size_t max_issued = 8;
constexpr size_t max_reply_bytes = 256 * kib;
// However many requests fail, the server is asked no more often than this.
constexpr std::int64_t pause_ms = 2000;
// Every request that needs the grant waits for its renewal.
constexpr Duration renewal_timeout = 30s;

// It has one try: the server may have spent a refresh token although no answer came.
Result<http::Call> token_call(const policy::Credential& rules, const Material& material,
                              const Grant& grant) {
  ASSIGN(const policy::Url url, policy::Url::parse(rules.token_url));
  http::Call call{.method = "POST",
                  .destination = {true, url.endpoint.host, url.endpoint.port},
                  .target = url.target,
                  .timeout = renewal_timeout,
                  .limit = max_reply_bytes,
                  .needs_plain_reply = true,
                  .account = grant.key};
  if (rules.type == Type::GithubApp) {
    TRY(ask_as_app(call, rules, material));
    return call;
  }
  call.headers.add("Content-Type", "application/x-www-form-urlencoded");
  call.headers.add("Accept", "application/json");

  Strings form;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) form.push_back(fmt::format("{}={}", name, percent_encode(value)));
  };
  const bool refreshes = rules.type == Type::OauthRefresh;
  add("grant_type", refreshes ? "refresh_token" : "client_credentials");
  if (refreshes) add("refresh_token", grant.refresh_token->reveal());
  add("scope", rules.scope);
  add("audience", rules.audience);
  add("resource", rules.resource);
  const std::string_view secret = (refreshes ? material.client_secret : material.secret).reveal();
  if (!secret.empty() && rules.client_auth == "basic") {
    call.headers.add("Authorization", "Basic " + base64_encode(percent_encode(rules.client_id) +
                                                               ":" + percent_encode(secret)));
  } else {
    add("client_id", rules.client_id);
    add("client_secret", secret);
  }
  call.body = join(form, "&");
  return call;
}

Status screen_token_server(const policy::Profile& profile, const http::Resolution& resolved) {
  for (const Address& address : resolved.addresses) {
    if (!policy::may_dial(profile, address, resolved.own))
      return fail(Fault::Denied, "it is at {}, which network.private lacks", address.text());
  }
  return done;
}

std::shared_ptr<const Secret> take_token(const Json& reply, std::string_view name, Grant& grant) {
  const std::string text = text_of(reply, name);
  if (text.empty() || printable(text) != text) return nullptr;
  std::erase_if(grant.issued, [&](const auto& earlier) { return earlier->reveal() == text; });
  grant.issued.push_front(std::make_shared<const Secret>(text));
  if (grant.issued.size() > max_issued) grant.issued.pop_back();
  return grant.issued.front();
}

std::int64_t lifetime_ms(const Json& reply) {
  const std::int64_t named = parse_number(text_of(reply, "expires_in")).value_or(3600);
  return std::clamp<std::int64_t>(number_of(reply, "expires_in", named), 0, 30 * 86400) * 1000;
}

// It lasts an hour, however far behind this machine's clock may be.
std::int64_t app_lifetime_ms(const Json& reply) {
  const std::int64_t end = parse_time(text_of(reply, "expires_at")).value_or(INT64_MAX);
  return std::clamp<std::int64_t>(end - now_ms(), 0, Duration(1h).count());
}

}  // namespace

void Grant::doubt(const Secret& token) {
  for (auto& [purpose, held] : access) {
    if (held.token.get() == &token) held.renew_at = std::min(held.renew_at, held.got_at + pause_ms);
  }
}

std::shared_ptr<Grant> TokenBroker::grant_for(const policy::Credential& rules,
                                              const Material& material) {
  const std::string key =
      hmac_sha256(material.secret.reveal(), rules.token_url + "\n" + rules.client_id);
  if (auto known = grants_[key].lock()) return known;
  std::erase_if(grants_, [](const auto& entry) { return entry.second.expired(); });
  auto grant = std::make_shared<Grant>();
  grant->key = key;
  grants_[key] = grant;
  return grant;
}

Task<Result<TokenBroker::Token>> TokenBroker::access_token(std::shared_ptr<Grant> grant,
                                                           const policy::Credential& rules,
                                                           const Material& material,
                                                           const policy::Profile& profile) {
  const Strings purpose{rules.scope, rules.audience, rules.resource, rules.narrowing()};
  Grant::Access& access = grant->access[join(purpose, "\n")];
  const auto seen = access.token;
  for (;;) {
    if (access.token && (access.token != seen || now_ms() < access.renew_at))
      co_return Token{access.token};
    if (!grant->renewing) break;
    co_await grant->renewed.wait();
  }
  if (grant->failure && now_ms() < grant->failed_at + pause_ms)
    co_return grant->failure.value_or(Error());
  grant->renewing = true;
  auto renewed = co_await renew(grant, rules, material, profile);
  grant->renewing = false;
  grant->renewed.notify();
  grant->failure.reset();
  if (!renewed) {
    grant->failure = renewed.error();
    grant->failed_at = now_ms();
    co_return renewed.error();
  }
  access = std::move(*renewed);
  co_return Token{access.token, true};
}

Task<Result<Grant::Access>> TokenBroker::renew(std::shared_ptr<Grant> grant,
                                               const policy::Credential& rules,
                                               const Material& material,
                                               const policy::Profile& profile) {
  const bool refreshes = rules.type == Type::OauthRefresh;
  if (refreshes) {
    if (!grant->refresh_token) CO_TRY(co_await restore(*grant, material));
    // The server may spend this token, so it is only asked if its successor can be kept.
    CO_TRY(co_await save(*grant));
    unsaved_.erase(grant->key);
  }
  CO_ASSIGN(http::Call call, token_call(rules, material, *grant));
  const std::int64_t asked_at = now_ms();
  CO_ASSIGN(const Json reply, co_await ask(std::move(call), rules, profile));
  if (auto next = refreshes ? take_token(reply, "refresh_token", *grant) : nullptr) {
    grant->refresh_token = std::move(next);
    const Status saved = co_await save(*grant);
    if (!saved) {
      log_line(saved.error().message);
      unsaved_[grant->key] = grant;
    }
  }
  const bool is_app = rules.type == Type::GithubApp;
  auto token = take_token(reply, is_app ? "token" : "access_token", *grant);
  if (!token) co_return fail("the token server sent no access_token");
  const std::int64_t lifetime = is_app ? app_lifetime_ms(reply) : lifetime_ms(reply);
  co_return Grant::Access{std::move(token), now_ms(),
                          asked_at + lifetime - std::min<std::int64_t>(lifetime / 4, 60'000)};
}

Task<Result<Json>> TokenBroker::ask(http::Call call, const policy::Credential& rules,
                                    const policy::Profile& profile) {
  call.screen = std::bind_front(screen_token_server, std::cref(profile));
  const auto response = co_await client_.fetch(std::move(call));
  if (!response) co_return response.error().within("the token server");
  const auto reply = parse_json(response->body);
  if (rules.type == Type::GithubApp) {
    if (reply && response->status == 201) co_return *reply;
    co_return fail("GitHub answered {} without a token{}", response->status,
                   advice_for_app(response->status));
  }
  const std::string code = reply ? text_of(*reply, "error") : "";
  if (reply && response->status == 200 && code.empty()) co_return *reply;
  // Its own words might repeat a secret.
  const Strings known = split(
      "invalid_request invalid_client invalid_grant invalid_scope invalid_target "
      "unauthorized_client unsupported_grant_type access_denied",
      " ");
  co_return fail(
      "the token server answered {} {}{}", response->status,
      contains(known, code) ? code : "without a token",
      code == "invalid_target" ? "; set the credential's `resource` to one it knows" : "");
}

// The file is sealed under the user's own token, so by itself it is worthless.
std::string TokenBroker::file_of(const Grant& grant) const {
  return join_path(folder_, hex(sha256({"name", grant.key})));
}

Task<Status> TokenBroker::restore(Grant& grant, const Material& material) {
  const auto read = [&] { return read_file(file_of(grant), max_reply_bytes); };
  const auto sealed = co_await workers_.run(read);
  if (!sealed && sealed.error().code != ENOENT)
    co_return fail("cannot read the stored refresh token");
  const auto token = sealed ? unseal(grant.key, *sealed) : std::string(material.secret.reveal());
  if (!token) co_return fail("the stored refresh token is damaged; log in again for a new one");
  grant.refresh_token = std::make_shared<const Secret>(*token);
  grant.issued.push_front(grant.refresh_token);
  co_return done;
}

Task<Status> TokenBroker::save(const Grant& grant) {
  const std::string sealed = seal(grant.key, grant.refresh_token->reveal());
  const auto write = [&]() -> Status {
    TRY(make_private_folders(folder_));
    return replace_file(file_of(grant), sealed);
  };
  const Status written = co_await workers_.run(write);
  if (written) co_return done;
  co_return error_from_code(written.error().code, "cannot store a refresh token");
}

}  // namespace paddock::egress
