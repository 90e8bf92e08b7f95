#include "supervisor/kept_variables.h"

#include "base/log.h"
#include "sandbox/kept_secrets.h"
#include "session/session.h"
#include "supervisor/mcp_servers.h"

namespace paddock::supervisor {
namespace {

constexpr const char* own_shelf = "variables";
constexpr const char* servers_shelf = "servers";
constexpr const char* pipes_shelf = "pipes";

plan::Secrets recall_shelf(const Entry& entry, const char* shelf) {
  auto values = entry.session->facilities().kept.recall(entry.record().id, shelf);
  if (values) return std::move(*values);
  log_line(values.error().within("cannot recall the secrets of " + entry.record().name).message);
  return {};
}

}  // namespace

Status keep_variables(const Entry& entry) {
  // A companion's jail is not taken over, and what an ending jail had may be dropped already.
  if (entry.state() != State::Running || entry.record().companion() != nullptr) return done;
  KeptSecrets& kept = entry.session->facilities().kept;
  const std::string& id = entry.record().id;
  Status outcome = kept.keep(id, own_shelf, entry.session->vault()->variables());
  if (const auto servers = entry.servers.lock()) {
    const Status theirs = kept.keep(id, servers_shelf, servers->variables());
    if (outcome) outcome = theirs;
  }
  if (!outcome)
    log_line(outcome.error().within("cannot keep the secrets of " + entry.record().name).message);
  return outcome;
}

void keep_pipes(KeptSecrets& kept, const std::string& sandbox, const secrets::StandIns& stand_ins) {
  if (stand_ins.piped().empty()) return;
  const Status outcome = kept.keep(sandbox, pipes_shelf, stand_ins.piped());
  if (!outcome) log_line(outcome.error().within("cannot keep what a pipe gave").message);
}

plan::Secrets recall_pipes(KeptSecrets& kept, const std::string& sandbox) {
  auto values = kept.recall(sandbox, pipes_shelf);
  if (values) return std::move(*values);
  log_line(values.error().within("cannot recall what a pipe gave").message);
  return {};
}

void recall_variables(const Entry& entry) {
  entry.session->vault()->take_missing(recall_shelf(entry, own_shelf));
  if (const auto servers = entry.servers.lock())
    servers->keep(recall_shelf(entry, servers_shelf), false);
}

}  // namespace paddock::supervisor
