#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace paddock {

// A text file's bytes as UTF-8 with LF line ends and no byte order mark. Windows tools save UTF-16,
// and old Mac ones end lines with a lone CR.
Result<std::string> as_plain_text(std::string_view bytes);

}  // namespace paddock
