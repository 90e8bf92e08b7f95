#pragma once

#include <string>
#include <string_view>

// A jail's bytes in a JSON reply.

namespace paddock::api {

bool is_utf8(std::string_view bytes);
// UTF-8 stays as it is, and anything else is made printable.
std::string as_text(std::string_view bytes);

}  // namespace paddock::api
