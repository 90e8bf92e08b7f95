#include "egress/known_secrets.h"

#include "base/crypto.h"
#include "egress/oauth.h"

namespace paddock::egress {
namespace {

template <class Visit>
void visit_readings(const Vault& vault, const Visit& visit) {
  for (const auto& [name, credential] : vault) {
    for (const auto& material : credential.readings) visit(material);
    if (!credential.grant) continue;
    for (const auto& token : credential.grant->issued) visit(token);
    if (credential.grant->refresh_token) visit(credential.grant->refresh_token);
  }
}

// Takes the first line off the text.
std::string_view take_trimmed_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return trim(line);
}

}  // namespace

std::shared_ptr<const SecretSet> KnownSecrets::in(const Vault& vault) {
  if (!is_behind(vault)) return set_;
  const size_t before = digests_.size();
  // A secret that is in both gets the placeholder that works on its hosts.
  for (const auto& [name, credential] : vault) add_credential(credential);
  if (std::exchange(learnt_, vault.learnt().size()) != vault.learnt().size()) {
    for (const auto& [placeholder, secret] : vault.learnt()) add(secret.reveal(), placeholder);
  }
  readings_.clear();
  visit_readings(vault, [this](const auto& reading) { readings_.push_back(reading); });
  if (digests_.size() != before) set_ = std::make_shared<const SecretSet>(scrubber_);
  return set_;
}

bool KnownSecrets::is_behind(const Vault& vault) const {
  size_t count = 0;
  bool differs = learnt_ != vault.learnt().size();
  visit_readings(vault, [&](const auto& reading) {
    differs = differs || count >= readings_.size() || readings_[count] != reading;
    ++count;
  });
  return differs;
}

void KnownSecrets::add_credential(const HeldCredential& credential) {
  const Placeholders& placeholders = credential.placeholders;
  for (const auto& material : credential.readings) {
    add(material->secret.reveal(), placeholders.given);
    add(material->client_secret.reveal(), placeholders.given);
    add(material->aws.secret.reveal(), placeholders.aws_secret);
    add(material->aws.session_token.reveal(), placeholders.aws_secret);
  }
  const auto& grant = credential.grant;
  if (!grant) return;
  for (const auto& token : grant->issued) add(token->reveal(), placeholders.given);
  if (grant->refresh_token) add(grant->refresh_token->reveal(), placeholders.given);
}

// Tools number or indent the lines of a file, so each line is also a secret by itself.
void KnownSecrets::add(std::string_view secret, const std::string& placeholder) {
  std::string_view lines = trim(secret);
  std::string_view stand_ins = trim(placeholder);
  add_once(lines, std::string(stand_ins));
  if (!contains(lines, "\n")) return;
  std::string_view stand_in;
  while (!lines.empty()) {
    const std::string_view line = take_trimmed_line(lines);
    if (!stand_ins.empty()) stand_in = take_trimmed_line(stand_ins);
    const bool is_armour = line.starts_with("-----") && line.ends_with("-----");
    if (!is_armour && line != stand_in) add_once(line, std::string(stand_in));
  }
}

void KnownSecrets::add_once(std::string_view secret, const std::string& placeholder) {
  if (secret.size() >= Secret::distinctive_size && digests_.insert(sha256({secret})).second)
    scrubber_.add(secret, placeholder);
}

}  // namespace paddock::egress
