#include "egress/placeholders.h"

#include "base/crypto.h"

namespace paddock::egress {

std::string base64url(std::string_view bytes) {
  return replace_all(replace_all(replace_all(base64_encode(bytes), "+", "-"), "/", "_"), "=", "");
}

std::string known_prefix_of(std::string_view secret) {
  static const Strings prefixes = split(
      "sk-ant-api03- sk-ant-oat01- sk-ant- sk-proj- sk-svcacct- sk-or-v1- sk- ghp_ gho_ ghs_ ghu_ "
      "github_pat_ glpat- xoxb- xoxp- xapp- sk_live_ sk_test_ rk_live_ rk_test_ npm_ pypi- hf_ "
      "AIza ya29. SG. gsk_ xai-",
      " ");
  for (const std::string& prefix : prefixes) {
    if (secret.starts_with(prefix)) return prefix;
  }
  return {};
}

Placeholders Placeholders::make(const std::string& seed, const std::string& name,
                                const policy::Credential& rules, std::string_view secret) {
  const std::string digits = hex(sha256({seed, name}));
  if (rules.type == policy::Credential::Type::Aws) {
    const std::string id = "AKIAPADDOCK" + upper(digits.substr(0, 9));
    return {id, id, "paddock/placeholder/" + digits.substr(32, 20)};
  }
  const std::string core = "paddock-placeholder-" + digits.substr(0, 32);
  Placeholders made{rules.prefix + core, rules.prefix + core};
  if (!rules.prefix.empty() || rules.type != policy::Credential::Type::Token) return made;
  made.given = known_prefix_of(secret) + core;
  if (secret.starts_with("eyJ") && split(secret, ".").size() == 3) {
    // It expires in the year 2100, so that no client tries to renew it.
    made.given = fmt::format("{}.{}.{}", base64url(R"({"alg":"HS256","typ":"JWT"})"),
                             base64url(R"({"iss":"paddock","exp":4102444800})"), core);
  }
  return made;
}

}  // namespace paddock::egress
