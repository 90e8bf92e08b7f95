#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

// zstd frames. One that was made with a `base` holds the difference from it, and needs it again.

namespace paddock::workspace {

Result<std::string> pack_frame(std::string_view bytes, std::string_view base = {});
// Nothing if it is damaged, or would be longer than `limit`.
std::optional<std::string> unpack_frame(std::string_view frame, std::string_view base,
                                        size_t limit);

}  // namespace paddock::workspace
