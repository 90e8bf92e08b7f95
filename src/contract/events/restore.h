#pragma once

#include "contract/events/kinds.h"

// The mark that `paddock restore` leaves on the daemon's timeline. See store/restores.h.

namespace paddock::events {

struct Restored {
  std::string backup_time;
  std::string time;
  std::int64_t last_event = 0;  // the id of the backup's last
  std::string signature;

  Fields fields() { return {FIELD(backup_time), FIELD(time), FIELD(last_event), FIELD(signature)}; }
};
inline constexpr Kind<Restored> daemon_restored{"daemon.restored"};

}  // namespace paddock::events
