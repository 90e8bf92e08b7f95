#include "api/gate.h"

#include "approvals/gate.h"
#include "supervisor/grants.h"

namespace paddock::api {
namespace {

Task<Status> await_leave(policy::Gate& gate, policy::ToolCall deed,
                         std::shared_ptr<Cancellation> abandoned) {
  const auto hearing = gate.submit(std::move(deed));
  // Only destroying a hearing withdraws it, and that must not happen during a wait.
  const policy::Verdict* verdict = nullptr;
  while (verdict == nullptr && !abandoned->cancelled()) verdict = co_await hearing->wait(100ms);
  if (abandoned->cancelled()) co_return fail("the client went away");
  if (verdict->allowed) co_return done;
  co_return fail(Fault::Denied, "Paddock refused this: {}", verdict->why);
}

}  // namespace

Result<Sandbox> as_it_would_start(const Call& call, const supervisor::Entry& entry) {
  Record record = entry.record();
  ASSIGN(record.layers, supervisor::granted_layers(call.facilities.config, entry.record()));
  return Sandbox::from(std::move(record));
}

Task<Status> pass_gate(const Call& call, supervisor::EntryPtr entry, std::string tool,
                       JsonObject arguments) {
  if (!is_gated(call)) co_return done;
  policy::ToolCall deed{
      .name = std::move(tool), .arguments = to_text(std::move(arguments)), .source = "api"};
  if (entry->state() == supervisor::State::Running) {
    const auto session = entry->session;
    co_return co_await await_leave(session->gate(), std::move(deed), call.request.abandoned);
  }
  CO_ASSIGN(const Sandbox sandbox, as_it_would_start(call, *entry));
  const auto gate = std::make_shared<approvals::Gate>(call.facilities, sandbox, [] {});
  co_return co_await await_leave(*gate, std::move(deed), call.request.abandoned);
}

}  // namespace paddock::api
