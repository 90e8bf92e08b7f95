#pragma once

#include "config/daemon_config.h"
#include "supervisor/registry.h"

// What a caller may have. A personal daemon's user brings any profile, and has no quota. A
// service's callers get what its configuration grants them as it is now. Companions and builds are
// the daemon's own, and count for nothing.

namespace paddock::supervisor {

// In a service, gives the request its granted profile.
Status grant_profile(const config::DaemonConfig& config, const std::string& owner,
                     CreateRequest& request);
// The layers that a sandbox's next jail runs under.
Result<JsonArray> granted_layers(const config::DaemonConfig& config, const Record& record);
// Stores those, if they are not the sandbox's already.
Task<Status> adopt_layers(StoredSandbox& stored, JsonArray layers);
// The reason with which a sandbox's jail must end, if its caller or its grant is gone. A companion
// shares the grant of its agent.
std::optional<std::string> withdrawal_of(const config::DaemonConfig& config, const Record& record);
// Whether a jail that ended with this reason ended for that.
bool is_withdrawal(std::string_view reason);
// Forgets what approvers have allowed for good under a grant that is gone, so that whoever gets
// that name next is asked afresh. Refusals stay.
Task<> forget_ungranted_answers(const config::DaemonConfig& config, store::Store& stored);
Status check_may_widen(const config::DaemonConfig& config);

// The most sandboxes that the record's owner may have, for it to be created.
store::MaybeNumber max_sandboxes(const config::DaemonConfig& config, const Record& record);
// For a sandbox that is Starting.
Status check_max_running(const config::DaemonConfig& config, const Registry& registry,
                         const Record& record);

}  // namespace paddock::supervisor
