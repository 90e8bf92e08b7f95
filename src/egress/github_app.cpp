#include "egress/github_app.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/json.h"
#include "base/log.h"
#include "egress/placeholders.h"

namespace paddock::egress {
namespace {

// GitHub refuses a claim from the future, and one that lasts over ten minutes from its own now.
constexpr std::int64_t clock_drift_seconds = 60;
constexpr std::int64_t claim_seconds = 600;

using AppKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

Result<AppKey> read_app_key(std::string_view pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_prompt = [](char*, int, int, void*) { return -1; };
  AppKey key(input ? PEM_read_bio_PrivateKey(input.get(), nullptr, no_prompt, nullptr) : nullptr,
             EVP_PKEY_free);
  ERR_clear_error();
  if (key && EVP_PKEY_is_a(key.get(), "RSA") == 1) return key;
  return fail(Fault::Invalid, "it is no RSA private key in PEM, as GitHub gives one out");
}

Result<std::string> sign_rs256(const AppKey& key, std::string_view text) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(),
                                                                        EVP_MD_CTX_free);
  auto size = static_cast<size_t>(EVP_PKEY_get_size(key.get()));
  std::string signature(size, '\0');
  if (context &&
      EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     reinterpret_cast<const unsigned char*>(text.data()), text.size()) == 1)
    return signature.substr(0, size);
  ERR_clear_error();
  return fail("cannot sign with the app's key");
}

Result<std::string> web_token_of(const std::string& app, std::string_view pem) {
  ASSIGN(const AppKey key, read_app_key(pem));
  const std::int64_t issued = now_ms() / 1000 - clock_drift_seconds;
  const auto number = parse_number(app);
  const JsonObject claims{{"iat", issued},
                          {"exp", issued + claim_seconds},
                          {"iss", number ? Json(*number) : Json(app)}};
  const std::string text =
      fmt::format("{}.{}", base64url(R"({"alg":"RS256","typ":"JWT"})"), base64url(to_text(claims)));
  ASSIGN(const std::string signature, sign_rs256(key, text));
  return fmt::format("{}.{}", text, base64url(signature));
}

}  // namespace

Status check_app_key(std::string_view pem) {
  TRY(read_app_key(pem));
  return done;
}

Status ask_as_app(http::Call& call, const policy::Credential& rules, const Material& material) {
  ASSIGN(const std::string token, web_token_of(rules.client_id, material.secret.reveal()));
  call.headers.add("Authorization", "Bearer " + token);
  call.headers.add("Accept", "application/vnd.github+json");
  call.headers.add("Content-Type", "application/json");
  call.headers.add("User-Agent", "paddock");
  call.body = rules.narrowing();
  return done;
}

std::string_view advice_for_app(int status) {
  switch (status) {
    case 401:
      return "; check the credential's key and `app`, and this machine's clock";
    case 403:
      return "; the installation may be suspended";
    case 404:
      return "; check the credential's `installation`";
    case 422:
      return "; the installation lacks one of the credential's `repositories` or `permissions`";
    default:
      return "";
  }
}

}  // namespace paddock::egress
