#pragma once

#include <md4c.h>

#include "base/library.h"
#include "base/log.h"

namespace paddock {

// Runs md4c, which is loaded at the first call. False if it is missing or a callback stopped it.
inline bool parse_markdown(std::string_view text, const MD_PARSER& parser, void* reader) {
  static const auto parse = [] {
    decltype(&md_parse) function = nullptr;
    const auto library = Library::load("libmd4c.so.0");
    const Status found = library ? library->find("md_parse", function) : Status(library.error());
    if (!found) log_line(found.error().within("without md4c, Markdown stays plain text").message);
    return function;
  }();
  return parse != nullptr &&
         parse(text.data(), static_cast<MD_SIZE>(text.size()), &parser, reader) == 0;
}

}  // namespace paddock
