#include "egress/ssh_hosts.h"

#include <fnmatch.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/crypto.h"
#include "egress/ssh_wire.h"

namespace paddock::egress {
namespace {

constexpr std::uint16_t ssh_port = 22;

std::string name_in_file(const policy::Endpoint& endpoint) {
  if (endpoint.port == ssh_port) return endpoint.host;
  return fmt::format("[{}]:{}", endpoint.host, endpoint.port);
}

// "|1|SALT|HASH", where the hash is HMAC-SHA1 of the name.
bool matches_hashed(const std::string& field, const std::string& name) {
  const Strings parts = split(field, "|");
  if (parts.size() != 3 || parts[0] != "1") return false;
  const std::string salt = base64_decode(parts[1]).value_or("");
  std::array<unsigned char, 20> hash{};
  return !salt.empty() &&
         EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA1", nullptr, salt.data(), salt.size(),
                   reinterpret_cast<const unsigned char*>(name.data()), name.size(), hash.data(),
                   hash.size(), nullptr) != nullptr &&
         base64_encode(std::string(hash.begin(), hash.end())) == parts[2];
}

bool matches(const std::string& field, const std::string& name) {
  if (field.starts_with('|')) return matches_hashed(field, name);
  bool matched = false;
  // Only '*' and '?' are special; a bracket belongs to "[host]:port".
  for (const std::string& pattern : split(replace_all(lower(field), "[", "\\["), ",")) {
    const bool negated = pattern.starts_with('!');
    if (fnmatch(pattern.c_str() + (negated ? 1 : 0), name.c_str(), 0) != 0) continue;
    if (negated) return false;
    matched = true;
  }
  return matched;
}

// The endpoints that both the rule and a line's first field stand for.
std::vector<policy::Endpoint> endpoints_in(const std::string& field, policy::Rule rule) {
  if (rule.port == 0) rule.port = ssh_port;
  std::vector<policy::Endpoint> found;
  if (rule.host.starts_with('*')) {
    for (const std::string& name : split(field, ",")) {
      const auto endpoint =
          policy::split_host_and_port(replace_all(replace_all(name, "[", ""), "]", ""));
      const auto host = policy::normalize_host(endpoint ? endpoint->host : "");
      if (host) found.push_back({*host, rule.port});
    }
  } else {
    found.push_back({rule.host, rule.port});
  }
  std::erase_if(found, [&](const policy::Endpoint& endpoint) {
    return !rule.covers(endpoint) || !matches(field, name_in_file(endpoint));
  });
  return found;
}

}  // namespace

std::vector<SshHostKey> find_host_keys(std::string_view known_hosts,
                                       const std::vector<policy::Rule>& hosts) {
  std::vector<SshHostKey> keys;
  std::set<std::string> revoked;
  for (const std::string& line : split(known_hosts, "\r\n")) {
    const Strings fields = split(line, " \t");
    if (fields.size() >= 4 && fields[0] == "@revoked") {
      revoked.insert(base64_decode(fields[3]).value_or(""));
    }
    if (fields.size() < 3 || fields[0].starts_with('#') || fields[0].starts_with('@')) continue;
    const std::string blob = base64_decode(fields[2]).value_or("");
    if (SshReader(blob).string() != fields[1]) continue;
    for (const policy::Rule& rule : hosts) {
      for (policy::Endpoint& endpoint : endpoints_in(fields[0], rule)) {
        SshHostKey key{std::move(endpoint), blob};
        if (std::ranges::find(keys, key) == keys.end()) keys.push_back(std::move(key));
      }
    }
  }
  std::erase_if(keys, [&](const SshHostKey& key) { return revoked.contains(key.blob); });
  return keys;
}

std::string format_known_hosts(const std::vector<SshHostKey>& keys) {
  std::string text;
  for (const auto& [endpoint, blob] : keys) {
    text += fmt::format("{} {} {}\n", name_in_file(endpoint), SshReader(blob).string(),
                        base64_encode(blob));
  }
  return text;
}

}  // namespace paddock::egress
