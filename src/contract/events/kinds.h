#pragma once

#include <algorithm>
#include <array>

#include "contract/fields.h"

// The kinds of event on a timeline. The headers beside this one say what each holds.

namespace paddock::events {

using contract::Fields;
using contract::Nothing;

// `paddock forget` drops the payloads that may quote a conversation, a command line or output.
enum class Holds : std::uint8_t { Facts, Text };

struct Listing {
  std::string_view name;
  Holds holds;
};

inline constexpr auto all_kinds = std::to_array<Listing>({
    {"api.call", Holds::Facts},
    {"api.refused", Holds::Facts},
    {"approval.denied", Holds::Text},
    {"approval.expired", Holds::Facts},
    {"approval.forgotten", Holds::Facts},
    {"approval.granted", Holds::Text},
    {"approval.requested", Holds::Text},
    {"approval.withdrawn", Holds::Facts},
    {"audit.expired", Holds::Facts},
    {"budget.changed", Holds::Facts},
    {"checkpoint.failed", Holds::Facts},
    {"checkpoint.taken", Holds::Facts},
    {"code.run", Holds::Text},
    {"command.ended", Holds::Facts},
    {"credential.renewed", Holds::Facts},
    {"credential.revoked", Holds::Facts},
    {"credential.rotated", Holds::Facts},
    {"credential.used", Holds::Facts},
    {"credential.withheld", Holds::Facts},
    {"daemon.reloaded", Holds::Facts},
    {"daemon.restored", Holds::Facts},
    {"daemon.started", Holds::Facts},
    {"deadline.moved", Holds::Facts},
    {"deadline.reached", Holds::Facts},
    {"dns.name", Holds::Facts},
    {"file.failed", Holds::Facts},
    {"file.read", Holds::Facts},
    {"file.write", Holds::Facts},
    {"git.push", Holds::Facts},
    {"guard.covered", Holds::Facts},
    {"guard.disarmed", Holds::Facts},
    {"guard.doubt", Holds::Facts},
    {"guard.failed", Holds::Facts},
    {"guard.setting", Holds::Facts},
    {"guard.slow", Holds::Facts},
    {"history.forgotten", Holds::Facts},
    {"jail.adopted", Holds::Facts},
    {"jail.ended", Holds::Text},
    {"jail.exec", Holds::Text},
    {"jail.failed", Holds::Facts},
    {"jail.frozen", Holds::Facts},
    {"jail.started", Holds::Text},
    {"jail.thawed", Holds::Facts},
    {"limit.hit", Holds::Facts},
    {"llm.charged", Holds::Facts},
    {"llm.compacted", Holds::Facts},
    {"llm.failed", Holds::Text},
    {"llm.redacted", Holds::Facts},
    {"llm.refused", Holds::Facts},
    {"llm.replayed", Holds::Facts},
    {"llm.turn", Holds::Facts},
    {"llm.waiting", Holds::Facts},
    {"login.failed", Holds::Facts},
    {"mcp.failed", Holds::Facts},
    {"mcp.refused", Holds::Facts},
    {"mcp.started", Holds::Facts},
    {"net.failed", Holds::Facts},
    {"net.refused", Holds::Facts},
    {"net.request", Holds::Facts},
    {"net.tunnel", Holds::Facts},
    {"operator.acted", Holds::Facts},
    {"output", Holds::Text},
    {"output.omitted", Holds::Facts},
    {"port.failed", Holds::Facts},
    {"port.published", Holds::Facts},
    {"port.reached", Holds::Facts},
    {"profile.changed", Holds::Facts},
    {"reload.failed", Holds::Facts},
    {"replay.turn", Holds::Text},
    {"sandbox.asleep", Holds::Facts},
    {"sandbox.created", Holds::Facts},
    {"sandbox.exported", Holds::Facts},
    {"sandbox.forked", Holds::Facts},
    {"sandbox.imported", Holds::Facts},
    {"sandbox.removed", Holds::Facts},
    {"sandbox.stopped", Holds::Facts},
    {"secrets.edited", Holds::Facts},
    {"secrets.masked", Holds::Facts},
    {"signature.failed", Holds::Facts},
    {"ssh.failed", Holds::Facts},
    {"storage.presigned", Holds::Facts},
    {"sync.failed", Holds::Facts},
    {"sync.recovered", Holds::Facts},
    {"sync.started", Holds::Facts},
    {"tool.call", Holds::Text},
    {"tool.refused", Holds::Text},
    {"tool.result", Holds::Text},
});

constexpr bool holds_text(std::string_view kind) {
  const auto* found = std::ranges::find(all_kinds, kind, &Listing::name);
  return found != all_kinds.end() && found->holds == Holds::Text;
}

// A member that is left out when it is empty, unless `condition` holds.
inline contract::Field kept_if(bool condition, const contract::Field& field) {
  return condition ? field : field.omissible();
}

struct Failure {
  std::string why;

  Fields fields() { return {FIELD(why)}; }
};

// An event that is ready for a timeline. A Kind makes it.
struct Entry {
  std::string_view kind;  // empty: there is no event
  JsonObject payload;
};

template <contract::Described Payload>
struct Kind {
  // A kind that is not in `all_kinds` does not compile.
  consteval explicit Kind(std::string_view listed)
      : name(all_kinds.at(std::ranges::find(all_kinds, listed, &Listing::name) - all_kinds.begin())
                 .name) {}

  Entry operator()(const Payload& payload = {}) const { return {name, contract::encode(payload)}; }

  // The payload of a stored event, if that is of this kind. A dropped one has only defaults.
  template <class Event>
  std::optional<Payload> in(const Event& event) const {
    if (event.kind != name) return std::nullopt;
    auto payload = contract::decode<Payload>(event.payload);
    return payload ? std::move(*payload) : Payload();
  }

  std::string_view name;
};

}  // namespace paddock::events
