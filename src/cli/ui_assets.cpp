#include "cli/ui_assets.h"

#include <initializer_list>
#include <utility>

namespace paddock::cli {
namespace {

const std::initializer_list<std::pair<std::string_view, std::string_view>> files{
#include "generated/web.inc"
};

std::string_view type_of(std::string_view path) {
  if (path.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (path.ends_with(".css")) return "text/css; charset=utf-8";
  return path.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

}  // namespace

std::optional<Asset> find_asset(std::string_view path) {
  if (path == "/") path = "/index.html";
  for (const auto& [name, text] : files) {
    if (name == path) return Asset{type_of(name), text};
  }
  return std::nullopt;
}

}  // namespace paddock::cli
