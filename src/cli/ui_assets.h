#pragma once

#include <optional>
#include <string_view>

namespace paddock::cli {

struct Asset {
  std::string_view type;
  std::string_view text;
};

// A file of web/, by the path under which it is served.
std::optional<Asset> find_asset(std::string_view path);

}  // namespace paddock::cli
