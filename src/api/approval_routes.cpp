#include <algorithm>

#include "api/endpoints.h"
#include "approvals/approvals.h"
#include "base/crypto.h"
#include "base/log.h"
#include "store/approvals.h"
#include "store/sandboxes.h"

namespace paddock::api {
namespace {

// In a service, a caller that could answer for itself could widen its own profile.
bool may_grant(const Call& call, const std::string& owner) {
  const config::DaemonConfig& config = call.facilities.config;
  if (!config.is_service()) return owner == call.owner;
  const auto caller = config.callers.find(call.owner);
  if (caller == config.callers.end()) return false;
  const Strings& names = caller->second.approves;
  return contains(names, owner) || (contains(names, "*") && owner != call.owner);
}

bool may_see(const Call& call, const std::string& owner) {
  return owner == call.owner || may_grant(call, owner);
}

Error not_an_approver(const Call& call, const std::string& owner) {
  return fail(Fault::Denied, "{} may not approve for {}; the operator grants that with `approves`",
              call.owner, owner);
}

Reply<contract::Approvals> list_approvals(Call& call, const contract::ApprovalsQuery& request) {
  const std::string& only = request.sandbox;
  contract::Approvals found;
  for (const approvals::Approval* approval : call.facilities.approvals.open()) {
    const approvals::Asker& asker = approval->asker;
    if (!may_see(call, asker.owner) || !call.may_touch(asker.name)) continue;
    if (!only.empty() && only != asker.name && only != asker.id) continue;
    contract::Approval shown = approval->view();
    shown.may_approve = may_grant(call, asker.owner);
    found.approvals.push_back(std::move(shown));
  }
  co_return found;
}

// Why an allowed call does not run yet, or nothing.
Task<std::string> delay_of(Call& call, std::string sandbox) {
  const auto record = co_await call.facilities.store.call(store::load_sandbox, sandbox);
  if (!record || record->jail.frozen.empty()) co_return "";
  co_return fmt::format("{} is frozen, so it runs after the thaw", record->name);
}

Reply<contract::Answered> answer(Call& call, const contract::Answer& request, bool allowed) {
  const approvals::Answer given{allowed, request.scope, call.actor,
                                request.via.empty() ? "api" : request.via, request.reason};
  if (given.scope == "always" && !call.may_touch(""))
    co_return fail(Fault::Denied, "\"always\" covers sandboxes that this token does not reach");
  if (!is_word(given.via, "-_") || given.via.size() > 32)
    co_return fail(Fault::Invalid, "\"via\" is one short word");

  const std::string& id = call.parameters[0];
  approvals::Approvals& approvals = call.facilities.approvals;
  const auto is_visible = [&](const std::string& owner) { return may_see(call, owner); };
  for (const approvals::Approval* approval : approvals.open()) {
    const approvals::Asker asker = approval->asker;
    if (approval->id != id || !is_visible(asker.owner) || !call.may_touch(asker.name)) continue;
    if (allowed && !may_grant(call, asker.owner)) co_return not_an_approver(call, asker.owner);
    contract::Answered answered{.id = id,
                                .sandbox = asker.name,
                                .summary = approval->question.summary,
                                .allowed = allowed,
                                .scope = given.scope,
                                .note = approvals.without_a_client(id, given)};
    CO_TRY(co_await approvals.answer(id, given));
    if (allowed && answered.note.empty()) answered.note = co_await delay_of(call, asker.id);
    co_return answered;
  }
  co_return approvals.not_open(id, is_visible);
}

Reply<contract::Answered> approve(Call& call, const contract::Answer& request) {
  return answer(call, request, true);
}

Reply<contract::Answered> deny(Call& call, const contract::Answer& request) {
  return answer(call, request, false);
}

Task<Result<std::vector<store::StandingAnswer>>> visible_answers(Call& call) {
  CO_ASSIGN(auto answers, co_await call.facilities.store.call(store::list_answers));
  std::erase_if(answers, [&](const store::StandingAnswer& one) {
    return !may_see(call, one.owner) || !call.may_touch(one.sandbox_name);
  });
  co_return answers;
}

Reply<contract::RememberedAnswers> list_standing(Call& call) {
  CO_ASSIGN(const auto answers, co_await visible_answers(call));
  contract::RememberedAnswers found;
  for (const store::StandingAnswer& one : answers) {
    const bool always = one.sandbox.empty();
    found.answers.push_back({.id = one.id,
                             .allowed = one.allowed,
                             .scope = always ? "always" : "sandbox",
                             .sandbox = contract::unless_empty(always ? "" : one.sandbox_name),
                             .owner = one.owner,
                             .kind = one.kind,
                             .summary = one.summary,
                             .covers = one.covers,
                             .fingerprint = hex(one.digest).substr(0, 12),
                             .by = one.by,
                             .time = format_time(one.time)});
  }
  co_return found;
}

Reply<Nothing> forget_answer(Call& call) {
  CO_ASSIGN(const auto answers, co_await visible_answers(call));
  const auto found = std::ranges::find(answers, call.parameters[0], &store::StandingAnswer::id);
  if (found == answers.end()) {
    co_return fail(Fault::NotFound,
                   "no such answer is remembered; `paddock approvals --remembered` lists them");
  }
  if (!found->allowed && found->by != call.actor && !may_grant(call, found->owner))
    co_return not_an_approver(call, found->owner);
  CO_TRY(co_await call.facilities.store.call(store::forget_answer, found->id, call.actor));
  co_return nothing;
}

Reply<Nothing> freeze(Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const auto session, supervisor::session_of(*entry));
  CO_TRY(co_await session->oversight().freeze(call.actor + " asked for it"));
  co_return nothing;
}

Reply<Nothing> thaw(Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  CO_ASSIGN(const auto session, supervisor::session_of(*entry));
  CO_TRY(co_await session->oversight().thaw(call.actor));
  co_return nothing;
}

}  // namespace

Endpoints approval_routes() {
  return {serve(routes::list_approvals, list_approvals),
          serve(routes::approve, approve),
          serve(routes::deny, deny),
          serve(routes::list_answers, list_standing),
          serve(routes::forget_answer, forget_answer),
          serve(routes::freeze_sandbox, freeze),
          serve(routes::thaw_sandbox, thaw)};
}

}  // namespace paddock::api
