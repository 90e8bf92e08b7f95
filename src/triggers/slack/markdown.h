#pragma once

#include <string_view>
#include <vector>

namespace paddock::triggers {

// How one byte of Markdown is shown.
struct Look {
  bool is_markup = false;  // it only gives other bytes their look
  bool is_space = false;   // markup that parts two words
  bool is_bold = false;
  bool is_italic = false;
  bool is_struck = false;
  bool is_code = false;
  bool is_address = false;
  bool is_preformatted = false;

  bool operator==(const Look&) const = default;
};

// One for each byte. What is not plainly markup stays text, though CommonMark would swallow it: the
// stars of `a/**/b/**/c`, the underscores of `__init__`, backslashes, entities and HTML.
std::vector<Look> looks_of(std::string_view markdown);

}  // namespace paddock::triggers
