#include "api/ports/passes.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"

namespace paddock::api::ports {
namespace {

constexpr size_t key_bytes = 32;
constexpr size_t max_pass_bytes = 2 * kib;

bool asker_may_still_run(const Pass& pass, const store::SandboxRecord& record,
                         const config::DaemonConfig& config) {
  if (pass.digest.empty()) {
    const auto caller = config.callers.find(pass.owner);
    return !config.is_service() || (caller != config.callers.end() && caller->second.uid);
  }
  const auto now = identify_token(pass.digest, config);
  return now && now->owner == pass.owner && now->has_scope("run") && now->may_touch(record.name);
}

}  // namespace

Pass Pass::of(const Identity& asker, std::string sandbox) {
  return {.sandbox = std::move(sandbox),
          .owner = asker.owner,
          .actor = asker.actor,
          .digest = asker.digest};
}

Status Pass::check_not_expired() const {
  if (expires_at == 0 || now_ms() < expires_at) return done;
  return fail(Fault::Denied, "this access to the port has expired; ask for a new link or token");
}

Status Pass::check(const store::SandboxRecord& record, const config::DaemonConfig& config) const {
  TRY(check_not_expired());
  if (record.owner == owner && asker_may_still_run(*this, record, config)) return done;
  return fail(Fault::Denied, "this access to the port has been revoked");
}

Result<Passes> Passes::open(const std::string& key_file) {
  if (!exists(key_file)) TRY(replace_file(key_file, random_bytes(key_bytes)));
  ASSIGN(const std::string key, read_file(key_file, kib));
  if (key.size() != key_bytes) return fail("{} is damaged; delete it to get a new one", key_file);
  Passes passes;
  passes.key_ = Secret(key);
  return passes;
}

std::string Passes::write(const Pass& pass) const {
  std::string text = base64_encode(seal(key_.reveal(), to_text(contract::encode(pass))));
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

Result<Pass> Passes::read(std::string_view text) const {
  const Error unknown = fail(Fault::Denied, "that is no link or token for a port of this daemon");
  if (text.size() > max_pass_bytes) return unknown;
  std::string padded(text);
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.append((4 - (padded.size() % 4)) % 4, '=');
  const auto sealed = base64_decode(padded);
  const auto plain = sealed ? unseal(key_.reveal(), *sealed) : std::nullopt;
  if (!plain) return unknown;
  return contract::parse<Pass>(*plain);
}

}  // namespace paddock::api::ports
