#include "api/call_record.h"

#include "api/ports/proxy.h"
#include "store/daemon_timeline.h"

namespace paddock::api {
namespace {

bool is_among(const contract::Operation& operation, std::initializer_list<std::string_view> ids) {
  return std::ranges::find(ids, operation.id) != ids.end();
}

// A route that is not named here is recorded, so a new one cannot be forgotten.
bool shows_only_names_and_numbers(const contract::Operation& operation) {
  return is_among(
      operation,
      {routes::get_status.id, routes::get_contract.id, routes::get_usage.id, routes::get_budget.id,
       routes::get_prices.id, routes::get_audit_key.id, routes::get_audit_heads.id,
       routes::get_resources.id, routes::get_spending.id, routes::get_sync.id,
       routes::get_disk_usage.id, routes::list_snapshots.id, routes::list_checkpoints.id});
}

// Clients poll, and send each key by itself. A file's transfer has an event of its own.
bool comes_often(const contract::Operation& operation) {
  return operation.method == "GET" ||
         is_among(operation,
                  {routes::write_input.id, routes::resize_terminal.id, routes::call_mcp.id});
}

}  // namespace

CallRecord::CallRecord(const Call& call, const contract::Operation& operation, const Peer& peer)
    : call_(call),
      operation_(operation),
      is_wanted_(call.facilities.config.is_service() || !call.identity.digest.empty()),
      event_{.by = call.actor,
             .caller = call.identity.owner,
             .from = peer.origin(),
             .operation = std::string(operation.id),
             .path = printable(shorten(call.request.path(), 300))} {}

Task<> CallRecord::record_attempt() {
  if (!is_wanted_ || shows_only_names_and_numbers(operation_)) co_return;
  if (operation_.id == ports::reach_port.id) co_return;  // the proxy has an event of its own
  store::DaemonTimeline& trail = call_.facilities.trail;
  // A name may pass to another sandbox. A client that types gives the id, and must not wait.
  if (operation_.names_sandbox() && !call_.lifecycle.registry.in_use(call_.parameters[0])) {
    if (const auto entry = co_await call_.entry()) event_.sandbox = (*entry)->record().id;
  }
  const events::Entry event = events::api_call(event_);
  if (comes_often(operation_)) {
    co_await trail.record_or_count(event);
  } else {
    co_await trail.record(event);
  }
}

Task<> CallRecord::record_refusal(const Error& error) {
  if (!is_wanted_) co_return;
  event_.why = printable(shorten(error.message, 300));
  co_await call_.facilities.trail.record_or_count(events::api_refused(event_));
}

// Neither the token nor its hash is kept: it may be a right one with a slip in it.
void record_failed_login(const Facilities& facilities, const Peer& peer, const Error& error) {
  facilities.trail.record_within_bounds(
      events::login_failed({.from = peer.origin(), .why = error.message}));
}

}  // namespace paddock::api
