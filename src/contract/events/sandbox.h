#pragma once

#include "contract/events/kinds.h"

// The events of a sandbox's life, its settings and its timeline.

namespace paddock::events {

struct SandboxCreated {
  std::string name;
  std::string project;

  Fields fields() { return {FIELD(name), FIELD(project)}; }
};
inline constexpr Kind<SandboxCreated> sandbox_created{"sandbox.created"};

inline constexpr Kind<Nothing> sandbox_asleep{"sandbox.asleep"};
inline constexpr Kind<Nothing> sandbox_stopped{"sandbox.stopped"};
inline constexpr Kind<Nothing> sandbox_removed{"sandbox.removed"};

struct DeadlineMoved {
  std::optional<std::string> deadline;
  std::string by;

  Fields fields() { return {FIELD(deadline), FIELD(by)}; }
};
inline constexpr Kind<DeadlineMoved> deadline_moved{"deadline.moved"};
inline constexpr Kind<Nothing> deadline_reached{"deadline.reached"};

struct SandboxForked {
  std::string from;
  std::string to;
  std::int64_t turn = 0;
  std::int64_t checkpoint = 0;

  Fields fields() { return {FIELD(from), FIELD(to), FIELD(turn), FIELD(checkpoint)}; }
};
inline constexpr Kind<SandboxForked> sandbox_forked{"sandbox.forked"};

struct SandboxExported {
  std::string to;  // a URL, or "file"
  std::string by;

  Fields fields() { return {FIELD(to), FIELD(by)}; }
};
inline constexpr Kind<SandboxExported> sandbox_exported{"sandbox.exported"};

struct SandboxImported {
  std::string name;
  std::string project;
  std::string from;
  std::string former_id;
  std::int64_t events = 0;  // how many came with it
  std::string former_chain;

  Fields fields() {
    return {FIELD(name),      FIELD(project), FIELD(from),
            FIELD(former_id), FIELD(events),  FIELD(former_chain)};
  }
};
inline constexpr Kind<SandboxImported> sandbox_imported{"sandbox.imported"};

struct SyncStarted {
  std::string url;

  Fields fields() { return {FIELD(url)}; }
};
inline constexpr Kind<SyncStarted> sync_started{"sync.started"};
inline constexpr Kind<Failure> sync_failed{"sync.failed"};
inline constexpr Kind<Nothing> sync_recovered{"sync.recovered"};

struct ProfileChanged {
  Strings allow;        // the rules that were added
  std::string profile;  // or the granted profile that has changed

  Fields fields() { return {kept_if(profile.empty(), FIELD(allow)), FIELD(profile).omissible()}; }
};
inline constexpr Kind<ProfileChanged> profile_changed{"profile.changed"};

struct OperatorActed {
  std::string caller;  // the operator
  std::string by;      // the same, or its token
  std::string action;  // a route's id

  Fields fields() { return {FIELD(caller), FIELD(by), FIELD(action)}; }
};
inline constexpr Kind<OperatorActed> operator_acted{"operator.acted"};

struct HistoryForgotten {
  std::int64_t turns = 0;
  std::string reason;

  Fields fields() { return {FIELD(turns), FIELD(reason)}; }
};
inline constexpr Kind<HistoryForgotten> history_forgotten{"history.forgotten"};

struct AuditExpired {
  std::int64_t through = 0;  // a seq
  std::int64_t payloads = 0;

  Fields fields() { return {FIELD(through), FIELD(payloads)}; }
};
inline constexpr Kind<AuditExpired> audit_expired{"audit.expired"};

}  // namespace paddock::events
