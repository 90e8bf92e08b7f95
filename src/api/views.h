#pragma once

#include "base/json.h"
#include "store/history.h"
#include "store/sandboxes.h"
#include "store/timeline.h"

// The JSON that the control API returns and `--json` prints. Fields are added, never removed.

namespace paddock::api {

JsonObject view(const store::SandboxRecord& record);
JsonObject view(const store::Event& event);
JsonObject view(const store::Turn& turn);

}  // namespace paddock::api
