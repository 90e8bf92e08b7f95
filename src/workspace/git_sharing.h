#pragma once

#include "workspace/git_config.h"

namespace paddock::workspace {

// Of a jail's changes to a repository's settings, those that the host's config may have. They name
// no program, change nobody's identity, and send no push to a place that the user did not choose.
// So a remote that joins others gets skipFetchAll, and no branch may follow such a remote.
GitConfig::Settings harmless_to_host(const GitConfig& host, const GitConfig::Settings& changes);

}  // namespace paddock::workspace
