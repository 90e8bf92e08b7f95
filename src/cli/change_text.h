#pragma once

#include "contract/messages/changes.h"

// What undo and apply tell their user.

namespace paddock::cli {

// One line for each file to stdout, and a warning for each that the host would run. What is in a
// .git folder takes one line in all.
void print_changed_files(const std::vector<contract::ChangedFile>& files);
void warn_of_runnables(const std::vector<contract::ChangedFile>& files);
// The first few paths after `heading`, if there are any.
void say_paths(std::string_view heading, const Strings& paths);

}  // namespace paddock::cli
