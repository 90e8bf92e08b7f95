#include "egress/vault.h"

#include <algorithm>

#include <sys/stat.h>
#include "base/files.h"
#include "base/log.h"

namespace paddock::egress {
namespace {

constexpr size_t max_readings = 8;
// However many requests fail, a command runs no more often than this.
constexpr std::int64_t command_pause_ms = 2000;

Secrets copy_of(const Secrets& secrets) {
  Secrets copy;
  for (const auto& [name, value] : secrets) copy[name] = Secret(value.reveal());
  return copy;
}

Status read_pipes(const Origin& origin, Secrets& secrets) {
  for (const std::string& path : origin.env_files) {
    secrets.erase(name_for_piped(path));
    if (struct stat info{}; stat(path.c_str(), &info) != 0 || !S_ISFIFO(info.st_mode)) continue;
    const auto text = read_pipe(path);
    if (!text) return Error{text.error().within(path).message, Fault::Invalid};
    secrets[name_for_piped(path)] = Secret(*text);
  }
  return done;
}

// Adds what `secrets` lacks of that.
void copy_piped(const Origin& origin, const Secrets& from, Secrets& secrets) {
  for (const std::string& path : origin.env_files) {
    const auto piped = from.find(name_for_piped(path));
    if (piped != from.end()) secrets.try_emplace(piped->first, piped->second.reveal());
  }
}

bool holds_the_same(const Material& a, const Material& b) {
  return a.secret.reveal() == b.secret.reveal() &&
         a.client_secret.reveal() == b.client_secret.reveal() && a.aws.id == b.aws.id &&
         a.aws.secret.reveal() == b.aws.secret.reveal() &&
         a.aws.session_token.reveal() == b.aws.session_token.reveal();
}

void keep(HeldCredential& credential, Material material) {
  auto& readings = credential.readings;
  std::erase_if(readings, [&](const auto& earlier) { return holds_the_same(*earlier, material); });
  readings.push_front(std::make_shared<const Material>(std::move(material)));
  if (readings.size() > max_readings) readings.pop_back();
}

Error unusable(const std::string& name, const policy::Credential& rules, const Error& error) {
  const bool has_advice = runs_a_command(rules) && !rules.advice.empty();
  return fail(Fault::Invalid, "the credential {} ({}) cannot be used: {}{}", name,
              rules.from.text(), replace_all(error.message, "\n", ": "),
              has_advice ? "; " + rules.advice : "");
}

}  // namespace

bool runs_a_command(const policy::Credential& rules) {
  return rules.from.kind == "command" || rules.client_secret.kind == "command";
}

Vault::Vault(Loop& loop, Workers& workers, Origin origin, const std::string& seed,
             const std::map<std::string, policy::Credential>& credentials)
    : loop_(&loop), workers_(&workers), origin_(std::move(origin)), seed_(seed) {
  for (const auto& [name, rules] : credentials) {
    held_[name] = {rules, Placeholders::make(seed, name, rules, "")};
    last_[name];
  }
}

Status Vault::fill(Secrets secrets) {
  variables_ = std::move(secrets);
  TRY(read_pipes(origin_, variables_));
  for (auto& [name, credential] : held_) {
    auto material = load_material(credential.rules, origin_, variables_);
    if (material) {
      credential.placeholders =
          Placeholders::make(seed_, name, credential.rules, material->secret.reveal());
      keep(credential, std::move(*material));
    } else if (credential.rules.optional && material.error().kind == Fault::NotFound) {
      continue;
    } else if (!credential.revoked) {
      return unusable(name, credential.rules, material.error());
    }
    credential.in_use = true;
  }
  return done;
}

bool Vault::is_stale(const std::string& name) const {
  const HeldCredential& credential = held_.at(name);
  const Reading& last = last_.at(name);
  const bool may_run = !runs_a_command(credential.rules) || now_ms() >= last.at + command_pause_ms;
  if (last.failure || last.doubted) return may_run;
  if (credential.readings.empty()) return true;
  const Material& material = *credential.readings.front();
  // Keys that come out already due are not asked for again at once.
  const std::int64_t due = material.expires_at.value_or(INT64_MAX);
  return (now_ms() >= due && (may_run || due > last.at)) ||
         std::any_of(material.files.begin(), material.files.end(),
                     [](const auto& file) { return stamp_of(file.first) != file.second; });
}

Task<Status> Vault::read_again(const std::string& name, const Secrets& secrets) {
  HeldCredential& credential = held_.at(name);
  Reading& last = last_.at(name);
  last.under_way = true;
  Secrets own = copy_of(secrets);
  copy_piped(origin_, variables_, own);
  const auto load = [&] { return load_material(credential.rules, origin_, own); };
  std::optional<Workers> apart;
  Workers& workers = runs_a_command(credential.rules) ? apart.emplace(*loop_, 1) : *workers_;
  auto material = co_await workers.run(load);
  last.under_way = last.doubted = false;
  last.at = now_ms();
  last.finished.notify();
  if (!material) co_return material.error();
  last.failure.reset();
  keep(credential, std::move(*material));
  co_return done;
}

Task<Result<std::shared_ptr<const Material>>> Vault::current(std::string name) {
  const HeldCredential& credential = held_.at(name);
  Reading& last = last_.at(name);
  const bool shares_a_reading = last.under_way;
  while (last.under_way) co_await last.finished.wait();
  if (!credential.revoked && (!shares_a_reading || credential.readings.empty()) && is_stale(name)) {
    const Status read = co_await read_again(name, variables_);
    if (!read) last.failure = read.error();
  }
  if (credential.revoked) co_return fail(Fault::Denied, "the credential {} has been revoked", name);
  if (!last.failure) co_return credential.readings.front();
  if (credential.readings.empty() && credential.rules.from.kind == "env") {
    co_return fail(Fault::NotFound, "the daemon has restarted and lacks the credential {}", name);
  }
  const std::string& why = last.failure->message;
  co_return fail("the credential {} cannot be read: {}", name, why.substr(0, why.find('\n')));
}

void Vault::doubt(const std::string& name) {
  if (runs_a_command(held_.at(name).rules)) last_.at(name).doubted = true;
}

void Vault::take_missing(const Secrets& secrets) {
  copy_piped(origin_, secrets, variables_);
  for (const auto& [name, credential] : held_) {
    if (!credential.in_use || !credential.readings.empty()) continue;
    // A session token must not join keys that came without it.
    const policy::Credential& rules = credential.rules;
    if (rules.type == policy::Credential::Type::Aws && variables_.contains(rules.from.locator))
      continue;
    for (const std::string& variable : credential.rules.variables()) {
      const auto found = secrets.find(variable);
      if (found != secrets.end()) variables_.try_emplace(variable, found->second.reveal());
    }
  }
}

Task<Status> Vault::rotate(std::string name, const Secrets& secrets) {
  HeldCredential& credential = held_.at(name);
  Reading& last = last_.at(name);
  while (last.under_way) co_await last.finished.wait();
  Status read = done;
  if (!credential.is_found) read = co_await read_again(name, secrets);
  if (!read) co_return unusable(name, credential.rules, read.error());
  for (const std::string& variable : credential.rules.variables()) {
    variables_.erase(variable);
    const auto found = secrets.find(variable);
    if (found != secrets.end()) variables_.try_emplace(variable, found->second.reveal());
  }
  credential.revoked = false;
  co_return done;
}

void Vault::adopt(FoundCredential found) {
  HeldCredential& credential = held_[found.name];
  // A program that is running has read the earlier placeholder.
  if (credential.in_use) {
    const Placeholders& earlier = credential.placeholders;
    found.placeholders.plain =
        earlier.given != found.placeholders.given ? earlier.given : earlier.plain;
  }
  credential.rules = std::move(found.rules);
  credential.placeholders = std::move(found.placeholders);
  credential.in_use = credential.is_found = true;
  keep(credential, std::move(found.material));
  last_[found.name];
}

void Vault::learn(std::string_view secret, const std::string& placeholder) {
  const auto [first, last] = learnt_.equal_range(placeholder);
  if (std::none_of(first, last, [&](const auto& known) { return known.second.reveal() == secret; }))
    learnt_.emplace(placeholder, secret);
}

void Vault::revoke(const std::string& name) {
  HeldCredential& credential = held_.at(name);
  credential.revoked = true;
  std::exchange(credential.withdrawn, std::make_shared<Cancellation>())->cancel();
}

}  // namespace paddock::egress
