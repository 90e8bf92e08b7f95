// Changes to a sandbox's credentials after its start.

#include "supervisor/supervisor.h"

namespace paddock::supervisor {
namespace {

Status check_names(const Sandbox& sandbox, const Strings& names) {
  Strings known;
  for (const auto& [name, rules] : sandbox.profile.credentials) known.push_back(name);
  for (const std::string& name : names) {
    if (contains(known, name)) continue;
    // The name is not repeated: it may be a secret that was pasted by mistake.
    return fail(Fault::NotFound, "{} has no credential of that name; it has: {}",
                sandbox.record.name, known.empty() ? "none" : join(known, ", "));
  }
  return done;
}

}  // namespace

Status Supervisor::resend_secrets(const Record& record, const Secrets& secrets) {
  ASSIGN(const auto session, any_session_of(record));
  session->vault()->take_missing(secrets);
  keep_for_servers(record.id, secrets, false);
  return done;
}

Task<Status> Supervisor::note_revoked(const Record& record, const Strings& names, bool revoked) {
  const auto session = any_session_of(record);
  JailFacts stored = JailFacts::decode(record.jail);
  JailFacts& facts = session ? (*session)->facts() : stored;
  std::erase_if(facts.revoked, [&](const std::string& name) { return contains(names, name); });
  if (revoked) facts.revoked.insert(facts.revoked.end(), names.begin(), names.end());
  const Json encoded = facts.encode();
  const Json event = JsonObject{{"credentials", to_json(names)}};
  const std::string kind = revoked ? "credential.revoked" : "credential.rotated";
  co_return co_await services_.store.call(store::change_jail, record.id, encoded, kind, event);
}

Task<Status> Supervisor::revoke(Record record, Strings names) {
  if (names.empty()) co_return fail(Fault::Invalid, "name a credential");
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(record));
  CO_TRY(check_names(sandbox, names));
  const auto stop_sending = [&] {
    const auto session = any_session_of(record);
    for (const std::string& name : session ? names : Strings()) {
      if ((*session)->vault()->has(name)) (*session)->vault()->revoke(name);
    }
  };
  // At once, and again for a jail that was just starting.
  stop_sending();
  CO_ASSIGN(const Cleanup claimed, co_await claim_in_turn(record));
  stop_sending();
  co_return co_await note_revoked(record, names, true);
}

Task<Result<Strings>> Supervisor::rotate(Record record, Strings names, Secrets secrets) {
  CO_ASSIGN(const Cleanup claimed, co_await claim_in_turn(record));
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(record));
  if (sandbox.is_replay()) co_return fail(Fault::Conflict, "a replay has no keys");
  CO_TRY(check_names(sandbox, names));
  const auto session = any_session_of(record);
  keep_for_servers(sandbox.settings.serves, secrets, true);
  if (!session) {
    if (!names.empty()) CO_TRY(co_await note_revoked(record, names, false));
    co_return Strings{
        fmt::format("{} is not running; its next start reads every secret afresh", record.name)};
  }
  const std::shared_ptr<egress::Vault> vault = (*session)->vault();
  // A revocation ends only for a credential that is named.
  const bool all = names.empty();
  for (const auto& [name, credential] : *vault) {
    if (all && credential.in_use && !credential.revoked) names.push_back(name);
  }
  Strings rotated;
  Strings failures;
  for (const std::string& name : names) {
    Status read = fail("the jail was started without the credential {}; stop and resume it", name);
    if (vault->has(name) && vault->at(name).in_use) read = co_await vault->rotate(name, secrets);
    if (read) rotated.push_back(name);
    if (!read) failures.push_back(read.error().message);
  }
  if (!rotated.empty()) CO_TRY(co_await note_revoked(record, rotated, false));
  const std::string said = "read again: " + (rotated.empty() ? "nothing" : join(rotated, ", "));
  if (!failures.empty()) co_return fail(Fault::Invalid, "{}; {}", join(failures, "; "), said);
  co_return Strings{said};
}

}  // namespace paddock::supervisor
