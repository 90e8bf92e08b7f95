#pragma once

#include "triggers/errand.h"

namespace paddock::triggers {

// What the agent reads on its stdin.
std::string briefing_for(const Errand& errand);

}  // namespace paddock::triggers
