#include "plan/agent/start.h"

#include <algorithm>

#include "base/files.h"
#include "plan/agent/arrival.h"
#include "plan/agent/folders.h"

namespace paddock::plan {
namespace {

bool has_own_home(const jail::Layout& layout) {
  return std::ranges::none_of(
      layout.writable.paths, [&](const std::string& tree) { return is_within(layout.home, tree); });
}

}  // namespace

Status bring_own_agent(const StateFolder& state, const Sandbox& sandbox, const egress::Vault& vault,
                       const RunRequest& request, jail::Layout& layout, Plan& plan) {
  if (!sandbox.in_service()) TRY(note_writable_trees(state, layout));
  explain_named_folders(sandbox, request, layout, plan.notices);
  const policy::Agent& agent = sandbox.profile.agent;
  if (!sandbox.is_personal() || !has_own_home(layout) ||
      (agent.conversations.empty() && agent.settings.empty() && agent.copies.empty()))
    return done;

  TRY(end_loans(state, sandbox));  // of a start that failed
  ASSIGN(const Fd lock, lock_loans(state, sandbox.project));
  // A broad copy may have nothing to do with the folder in which it was cloned.
  const bool shares =
      !is_apart(state, sandbox.id) && !(sandbox.is_copy() && sandbox.settings.broad);
  std::vector<Lender> lenders;
  if (shares) {
    ASSIGN(lenders, join_project(state, sandbox));
  }
  Ledger ledger = Ledger::read(state.sandbox(sandbox.id));
  ledger.place = sandbox.is_copy() ? sandbox.copy_target() : sandbox.project;
  const CallersHome caller(state, sandbox, request.environment, layout);
  AgentSecrets masks(state, sandbox, vault, plan.masks.keys);
  const Arrival arrival{sandbox, caller, lenders, masks, ledger, layout, plan.notices_once};
  const auto bring = [&]() -> Status {
    ASSIGN(const std::string settings, bring_settings(arrival));
    TRY(bring_copies(arrival, settings));
    return shares ? bring_conversations(arrival, request.arguments) : done;
  };
  Status brought = bring();
  ledger.keys = masks.sources();
  TRY(ledger.write(state.sandbox(sandbox.id)));
  return brought;
}

}  // namespace paddock::plan
