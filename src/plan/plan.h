#pragma once

#include "egress/vault.h"
#include "http/authority.h"
#include "plan/file_plan.h"
#include "sandbox/bases.h"

namespace paddock::plan {

struct Plan {
  jail::Spec spec;
  jail::Command command;
  JailFacts facts;
  HostFiles host_files;
  secrets::StandIns::News masks;
  Strings notices;
  Strings notices_once;  // for each project
  StringMap why;         // the layout's
};

// Works out a new jail's mounts, limits and environment. It reads the disk, so it runs on a worker.
// `base` is null without a snapshot.
Result<Plan> plan_jail(const StateFolder& state, const http::Authority& authority,
                       const Sandbox& sandbox, const egress::Vault& vault,
                       const RunRequest& request, const Base* base);

// The profile's limits, with the defaults for those that it leaves out.
jail::Resources resources_for(const policy::Limits& limits);

// Whether an allow rule names a port that is only captured by the jail's NAT rule.
bool names_other_ports(const policy::Profile& profile);

// A command in a jail with this environment; the caller adds its terminal and locale, and
// `variables`.
Result<jail::Command> make_command(const StateFolder& state, const Sandbox& sandbox,
                                   const RunRequest& request, StringMap environment);

}  // namespace paddock::plan
