#pragma once

#include "secrets/judge.h"

namespace paddock::secrets {

// Lines that give names their values, as dotenv files, shells, INI, YAML, TOML and Terraform write
// them. Comments count too, since old secrets live on in them.
Status read_assignments(Judge& judge);

}  // namespace paddock::secrets
