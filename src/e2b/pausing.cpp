#include "e2b/pausing.h"

#include "api/command_gate.h"
#include "api/sandbox_life.h"
#include "e2b/errors.h"

namespace paddock::e2b {
namespace {

Task<Status> resume(api::Call& call, supervisor::EntryPtr entry, bool keeps_memory) {
  if (!keeps_memory) CO_TRY(co_await call.lifecycle.supervisor.stop(entry, 0ms));
  const RunRequest run{.by = call.actor};
  if (!entry->has_jail()) CO_TRY(co_await api::judge_start(call, entry, run, plan::Secrets()));
  CO_TRY(co_await call.lifecycle.starter.ensure_running(entry, run, plan::Secrets()));
  CO_ASSIGN(const auto session, supervisor::session_of(*entry));
  co_return co_await session->oversight().resume(call.actor);
}

}  // namespace

Result<std::int64_t> lifetime_ms_of(std::int64_t timeout_seconds) {
  if (timeout_seconds < 0 || timeout_seconds > INT32_MAX)
    return fail(Fault::Invalid, "\"timeout\" must be from 0 to {} seconds", INT32_MAX);
  return timeout_seconds * 1000;
}

bool is_paused(const Record& record) {
  return record.running ? record.jail.frozen == session::Oversight::pause : !record.jail.asleep;
}

Task<Status> pause(api::Call& call, supervisor::EntryPtr entry, bool keeps_memory) {
  if (is_paused(entry->record())) co_return fail(Fault::Conflict, "it is paused already");
  if (const auto session = supervisor::session_of(*entry)) {
    const Status free = (*session)->oversight().check_not_frozen();
    if (!free) co_return fail(Fault::Denied, "{}", free.error().message);
  }
  // First, since a deadline that outlasted a crash here would remove a paused sandbox.
  CO_TRY(co_await api::move_deadline(call, entry, std::nullopt));
  co_return co_await call.lifecycle.supervisor.pause(entry, keeps_memory);
}

Task<Status> keep_running(api::Call& call, supervisor::EntryPtr entry, std::int64_t lifetime_ms,
                          bool keeps_memory) {
  CO_TRY(supervisor::deadline_after(lifetime_ms));
  const Record& record = entry->record();
  // This waits for a deadline that has just come, and may have paused it.
  if (!is_paused(record) && record.deadline.value_or(INT64_MAX) < now_ms() + lifetime_ms)
    CO_TRY(co_await api::move_deadline(call, entry, lifetime_ms));
  if (!is_paused(entry->record())) co_return done;
  // The deadline comes last, so that a sandbox which cannot start is not removed for it.
  CO_TRY(co_await resume(call, entry, keeps_memory));
  co_return co_await api::move_deadline(call, entry, lifetime_ms);
}

Task<Status> make_ready(api::Call& call) {
  CO_ASSIGN(const auto entry, co_await call.entry());
  if (is_paused(entry->record())) {
    if (!entry->record().settings.terms.e2b.resumes_on_demand)
      co_return gone("the sandbox is paused or has stopped; connect to it again");
    CO_TRY(call.require("run", "resuming a sandbox"));
    CO_TRY(co_await keep_running(call, entry, usual_timeout_seconds * 1000, true));
  }
  const auto session = co_await call.lifecycle.starter.awake(entry);
  if (session) co_return done;
  co_return session.error().kind == Fault::Conflict ? gone(session.error().message)
                                                    : session.error();
}

}  // namespace paddock::e2b
