#include "session/found_keys.h"

#include <algorithm>

namespace paddock::session {
namespace {

using secrets::FoundKey;

// Each request looks at every credential.
constexpr size_t max_brokered = 200;

// The key that follows an AWS key id in its file, or else comes before it, with such a name.
const secrets::Key* beside(const std::vector<FoundKey>& keys, size_t id, std::string_view ending) {
  const auto fits = [&](size_t at) {
    return keys[at].file == keys[id].file && !keys[at].key.is_in_comment &&
           replace_all(lower(keys[at].key.name), "_", "").ends_with(ending);
  };
  constexpr size_t reach = 2;
  for (size_t at = id + 1; at <= id + reach && at < keys.size(); ++at) {
    if (fits(at)) return &keys[at].key;
  }
  for (size_t back = 1; back <= std::min(reach, id); ++back) {
    if (fits(id - back)) return &keys[id - back].key;
  }
  return nullptr;
}

std::optional<egress::FoundCredential> credential_of(const std::vector<FoundKey>& keys, size_t at) {
  const secrets::Key& key = keys[at].key;
  const std::string value = key.value();
  // What has escapes in its file is not the text that a server must get.
  if (key.use.hosts.empty() || key.is_in_comment || printable(value) != value ||
      contains(key.written->reveal(), "\\"))
    return std::nullopt;
  egress::FoundCredential found{
      .name = printable(fmt::format("{}:{}", keys[at].file, key.name.empty() ? "key" : key.name)),
      .rules = key.use,
      .placeholders = {key.placeholder, key.placeholder}};
  if (key.use.type != policy::Credential::Type::Aws) {
    found.material.secret = Secret(value);
    return found;
  }
  const secrets::Key* secret = beside(keys, at, "secretaccesskey");
  if (secret == nullptr) return std::nullopt;
  found.placeholders.aws_secret = secret->placeholder;
  found.material.aws.id = value;
  found.material.aws.secret = Secret(secret->value());
  // Only temporary keys, whose ids begin so, have a token.
  const secrets::Key* token = beside(keys, at, "sessiontoken");
  if (token != nullptr && value.starts_with("ASIA"))
    found.material.aws.session_token = Secret(token->value());
  return found;
}

// A program prints what it has read, which is without the file's escapes.
void learn_each_spelling(const secrets::Key& key, egress::Vault& vault) {
  const auto unescaped = [](std::string_view text) {
    return unquoted(fmt::format("\"{}\"", text));
  };
  const std::string_view written = key.written->reveal();
  vault.learn(written, key.placeholder);
  vault.learn(key.value(), key.placeholder);
  if (const std::string plain = unescaped(written); !plain.empty())
    vault.learn(plain, unescaped(key.placeholder));
}

}  // namespace

void take_found_keys(const std::vector<FoundKey>& keys, StoredSandbox& stored,
                     egress::Vault& vault) {
  std::map<std::string, int> named;
  for (size_t at = 0; at < keys.size(); ++at) {
    if (!keys[at].is_in_the_open) learn_each_spelling(keys[at].key, vault);
    auto found = credential_of(keys, at);
    if (!found) continue;
    if (const int count = ++named[found->name]; count > 1) found->name += fmt::format("#{}", count);
    // One key in two files is one credential, so that revoking it stops both.
    const bool is_twin = std::ranges::any_of(vault, [&](const auto& held) {
      return held.second.placeholders.given == found->placeholders.given &&
             held.second.rules.hosts == found->rules.hosts;
    });
    const std::string name = found->name;
    if (is_twin ||
        (!vault.has(name) && std::cmp_greater(std::ranges::distance(vault), max_brokered)))
      continue;
    stored.add_found_credential(name, found->rules);
    vault.adopt(std::move(*found));
    if (contains(stored.record().jail.revoked, name)) vault.revoke(name);
  }
}

}  // namespace paddock::session
