#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/state_folder.h"

// A daemon measures its state folder now and then. When that has grown large it leaves a notice,
// which the next run gives once, so no command waits for the measuring.

namespace paddock {

// At most once a day.
bool is_due_for_measuring(const StateFolder& state);
// Leaves a notice from 5 GiB on, and again whenever the size has doubled since it was last given.
Status note_size(const StateFolder& state, std::int64_t bytes);
std::optional<std::string> take_size_notice(const StateFolder& state);

}  // namespace paddock
