#include "operations/rotation.h"

#include <set>
#include "contract/events/network.h"
#include "supervisor/kept_variables.h"
#include "supervisor/mcp_servers.h"

namespace paddock::operations {
namespace {

Status check_names(const supervisor::Entry& entry, const Sandbox& sandbox, const Strings& names) {
  // A running jail has those of the project's files too.
  std::set<std::string> all(sandbox.jail.revoked.begin(), sandbox.jail.revoked.end());
  const policy::Profile& profile = (entry.has_jail() ? entry.session->sandbox() : sandbox).profile;
  for (const auto& [name, rules] : profile.credentials) all.insert(name);
  const Strings known(all.begin(), all.end());
  for (const std::string& name : names) {
    if (contains(known, name)) continue;
    // The name is not repeated: it may be a secret that was pasted by mistake.
    return fail(Fault::NotFound, "{} has no credential of that name; it has: {}", sandbox.name,
                known.empty() ? "none" : join(known, ", "));
  }
  return done;
}

Task<Status> note_revoked(supervisor::Entry& entry, const Strings& names, bool revoked) {
  const auto kind = revoked ? events::credential_revoked : events::credential_rotated;
  const store::Change change{kind({.credentials = names})};
  const auto edit = [&](Record& record) {
    Strings& list = record.jail.revoked;
    std::erase_if(list, [&](const std::string& name) { return contains(names, name); });
    if (revoked) list.insert(list.end(), names.begin(), names.end());
  };
  co_return co_await entry.stored()->change(change, edit);
}

void stop_sending(const supervisor::Entry& entry, const Strings& names) {
  if (!entry.has_jail()) return;
  const std::shared_ptr<egress::Vault> vault = entry.session->vault();
  for (const std::string& name : names) {
    if (vault->has(name)) vault->revoke(name);
  }
}

// A companion's next jail gets its variables from what its agent's jail keeps.
void keep_for_next_start(const supervisor::Registry& registry, const Sandbox& sandbox,
                         const plan::Secrets& secrets) {
  const supervisor::EntryPtr agent =
      sandbox.is_companion() ? registry.in_use(sandbox.companion()->agent) : nullptr;
  const auto servers = agent ? agent->servers.lock() : nullptr;
  if (!servers) return;
  servers->keep(secrets, true);
  ignore(supervisor::keep_variables(*agent));
}

}  // namespace

Status resend_secrets(const supervisor::Entry& entry, const plan::Secrets& secrets) {
  if (!entry.has_jail()) return supervisor::not_running(entry.record());
  entry.session->vault()->take_missing(secrets);
  if (const auto servers = entry.servers.lock()) servers->keep(secrets, false);
  ignore(supervisor::keep_variables(entry));
  return done;
}

Task<Status> revoke(supervisor::EntryPtr entry, Strings names) {
  if (names.empty()) co_return fail(Fault::Invalid, "name a credential");
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(entry->record()));
  CO_TRY(check_names(*entry, sandbox, names));
  // At once, and again for a jail that was just starting.
  stop_sending(*entry, names);
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  stop_sending(*entry, names);
  co_return co_await note_revoked(*entry, names, true);
}

Task<Result<Strings>> rotate(const supervisor::Registry& registry, supervisor::EntryPtr entry,
                             Strings names, plan::Secrets secrets) {
  CO_ASSIGN(const Cleanup locked, co_await entry->lock());
  CO_ASSIGN(const Sandbox sandbox, Sandbox::from(entry->record()));
  if (sandbox.is_replay()) co_return fail(Fault::Conflict, "a replay has no keys");
  CO_TRY(check_names(*entry, sandbox, names));
  keep_for_next_start(registry, sandbox, secrets);
  if (!entry->has_jail()) {
    if (!names.empty()) CO_TRY(co_await note_revoked(*entry, names, false));
    co_return Strings{
        fmt::format("{} is not running; its next start reads every secret afresh", sandbox.name)};
  }
  const std::shared_ptr<egress::Vault> vault = entry->session->vault();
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
  ignore(supervisor::keep_variables(*entry));
  if (!rotated.empty()) CO_TRY(co_await note_revoked(*entry, rotated, false));
  const std::string said = "read again: " + (rotated.empty() ? "nothing" : join(rotated, ", "));
  if (!failures.empty()) co_return fail(Fault::Invalid, "{}; {}", join(failures, "; "), said);
  co_return Strings{said};
}

}  // namespace paddock::operations
