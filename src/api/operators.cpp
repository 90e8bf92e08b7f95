#include "api/operators.h"

#include "base/log.h"
#include "contract/events/sandbox.h"
#include "store/timeline.h"

namespace paddock::api {
namespace {

constexpr Duration one_reading = 10min;

// Whoever follows a timeline asks again and again, and would read of nothing but that.
bool is_repeated_read(Call& call, const Record& record, const contract::Operation& operation) {
  if (operation.method != "GET") return false;
  auto& reads = call.backend.operators_reads;
  const std::int64_t now = now_ms();
  std::erase_if(
      reads, [&](const auto& read) { return std::abs(now - read.second) >= one_reading.count(); });
  return !reads.try_emplace({record.id, call.actor, std::string(operation.id)}, now).second;
}

Error beyond_an_operator() {
  return fail(Fault::Denied,
              "an operator may stop, freeze, thaw, revoke, remove and audit another caller's "
              "sandbox, and no more");
}

}  // namespace

Result<OwnedName> owned_name(const Call& call, const std::string& typed) {
  const size_t slash = typed.rfind('/');
  if (slash == std::string::npos || !call.facilities.config.is_service())
    return OwnedName{call.owner, typed};
  OwnedName named{typed.substr(0, slash), typed.substr(slash + 1)};
  if (named.owner.empty() || named.name.empty())
    return fail(Fault::Invalid, "write a sandbox as NAME or CALLER/NAME");
  if (call.identity.is_operator) return named;
  return fail(Fault::Denied, "only an operator names a sandbox with its caller, and {} is none",
              call.owner);
}

std::string name_seen_by(const Call& call, const std::string& owner, const std::string& name) {
  return owner == call.owner ? name : fmt::format("{}/{}", owner, name);
}

Task<Result<Strings>> owners_in_view(const Call& call, bool all) {
  Strings owners;
  if (all && call.identity.is_operator) {
    CO_ASSIGN(owners, co_await call.facilities.store.call(store::list_owners));
  }
  std::erase(owners, call.owner);
  owners.insert(owners.begin(), call.owner);
  co_return owners;
}

Task<Status> admit_operator(Call& call, const contract::Operation& operation) {
  CO_ASSIGN(const OwnedName named, owned_name(call, call.parameters[0]));
  if (named.owner == call.owner) {
    call.parameters[0] = named.name;
    // A client that has looked CALLER/NAME up goes on with the id.
    if (!call.identity.is_operator || !call.may_touch("") || operation.for_operators)
      co_return done;
    const auto by_id = co_await call.facilities.store.call(store::load_sandbox, named.name);
    if (by_id && by_id->owner != call.owner) co_return beyond_an_operator();
    co_return done;
  }
  if (!operation.for_operators) {
    co_return beyond_an_operator();
  }
  const auto found = co_await call.lifecycle.registry.find(named.owner, named.name);
  if (!found && found.error().kind != Fault::NotFound) co_return found.error();
  // The same answer for both, so that a token learns no name beyond its reach.
  if (!found || !call.may_touch(name_seen_by(call, named.owner, (*found)->record().name))) {
    co_return fail(Fault::NotFound,
                   "{} reaches no sandbox called \"{}\"; `paddock ls --all` lists them", call.actor,
                   printable(shorten(call.parameters[0], 160)));
  }
  call.overseen = (*found)->record().id;
  // That tells no more than the list does.
  if (operation.id != routes::get_sandbox.id)
    co_await record_operator(call, (*found)->record(), operation);
  co_return done;
}

// A full disk must not keep an operator from removing what fills it, so the log may be all there
// is.
Task<> record_operator(Call& call, Record record, const contract::Operation& operation) {
  if (is_repeated_read(call, record, operation)) co_return;
  log_line(fmt::format("the operator {} ({}) calls {} on {}/{}", call.owner, call.actor,
                       operation.id, record.owner, record.name));
  const store::Timeline timeline(call.facilities.store, record.id);
  const events::Entry event = events::operator_acted(
      {.caller = call.owner, .by = call.actor, .action = std::string(operation.id)});
  co_await store::record_quietly(timeline, event);
}

}  // namespace paddock::api
