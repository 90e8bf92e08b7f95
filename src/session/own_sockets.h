#pragma once

#include <optional>

#include "session/init_channel.h"

namespace paddock::session {

// Those of `paths`, which are the jail's and without links, at which one of its processes has a
// socket bound just now. Nothing if init cannot say: it is of an earlier release, it has ended, or
// it has been silent for two seconds, as it is while its cgroup is frozen.
Task<std::optional<Strings>> own_sockets_among(InitChannel& init, Strings paths);

}  // namespace paddock::session
