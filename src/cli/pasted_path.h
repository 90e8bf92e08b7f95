#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace paddock::cli {

// The absolute path that one read from the keyboard holds, if that read is one bracketed paste of
// one path and nothing else. A terminal's answer to a program's query starts differently, so
// nothing that an agent has the terminal echo counts. The path may be plain, quoted or escaped as
// for a shell, start with "~/", or be a file: URL.
std::optional<std::string> pasted_path(std::string_view input, std::string_view home);

}  // namespace paddock::cli
