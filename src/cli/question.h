#pragma once

#include <string_view>

namespace paddock::cli {

// Whether stdin and stderr are a terminal.
bool can_ask();

// Puts a question at the terminal, and returns the first letter of the answer in lower case; NUL if
// there is none.
char ask(std::string_view question);
// Asks for a yes. Without a terminal, the answer is no.
bool agrees(std::string_view question);

}  // namespace paddock::cli
