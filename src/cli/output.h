#pragma once

#include <string_view>

namespace paddock::cli {

inline constexpr int exit_own_failure = 125;

// To stdout, as it is. If the reader has gone, the process ends as by SIGPIPE.
void print(std::string_view text);

// Paddock's own words: to stderr, escaped, after "paddock: ".
void say(std::string_view text);

}  // namespace paddock::cli
