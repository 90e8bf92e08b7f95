#pragma once

#include "base/text.h"

namespace paddock::jail {

// In init: the TCP ports that listen where a published port would reach them, which is on the
// usual loopback addresses or on all.
Strings listening_ports();

}  // namespace paddock::jail
