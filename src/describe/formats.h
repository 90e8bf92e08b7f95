#pragma once

#include "describe/outline.h"

// Each gives the lines that stand for %COMMANDS% in its template under packaging/.

namespace paddock::describe {

std::string for_bash(const Outline& outline);
std::string for_zsh(const Outline& outline);
std::string for_fish(const Outline& outline);
std::string for_man(const Outline& outline);

}  // namespace paddock::describe
