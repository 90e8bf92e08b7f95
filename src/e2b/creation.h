#pragma once

#include "e2b/routes.h"

namespace paddock::e2b {

// Makes and starts the sandbox that the call's body asks for. An option that Paddock cannot honour
// is refused by name.
Reply<supervisor::EntryPtr> create_from_template(Call& call);

}  // namespace paddock::e2b
