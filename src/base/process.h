#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/text.h"

namespace paddock {

// The variable's value; empty where it is not set.
std::string environment_variable(const char* name);
StringMap whole_environment();

// Whether this is one of the few variables that a jail takes over from its caller.
bool describes_terminal_or_locale(const std::string& name);

// A null-terminated array for exec, pointing into `strings`.
std::vector<char*> c_array(const Strings& strings);
Strings environment_entries(const StringMap& environment);

// Runs `program` in a session of its own, in the root folder, with default signal handling and
// with nothing but `environment` and `descriptors`, which become 0, 1, 2 and so on.
// A negative descriptor stands for /dev/null. A bare name is looked for in the system's folders,
// never on PATH, which may lead into a project that an agent writes.
Result<pid_t> spawn_clean(const std::string& program, const Strings& arguments,
                          const StringMap& environment, const std::vector<int>& descriptors);

// The stdout of a program that is run as by spawn_clean and exits with 0.
Result<std::string> output_of(const Strings& arguments, const StringMap& environment);

// Blocks the signals, and returns a signalfd for them. Call it before starting threads.
Result<Fd> catch_signals(const std::vector<int>& numbers);

// Lifts the soft limit on open descriptors to the hard one.
void raise_descriptor_limit();

}  // namespace paddock
