#include "e2b/refusals.h"

#include <array>

#include "e2b/errors.h"

namespace paddock::e2b {
namespace {

struct MissingFeature {
  std::string_view segment;  // of its routes' paths
  std::string_view name;
  std::string_view instead;
};

constexpr auto missing_features = std::to_array<MissingFeature>({
    {"templates", "building or changing templates", "a template is a profile"},
    {"volumes", "volumes", "copy files in and out"},
    {"volumecontent", "volumes", "copy files in and out"},
    {"secrets", "E2B's secrets", "name credentials in the template's profile"},
    {"snapshots", "E2B's snapshots", "give the template's profile one of Paddock's"},
    {"fork", "forking a sandbox with its memory", "`paddock fork` copies its files"},
    {"network", "changing a sandbox's network here", "create one from another template"},
});

}  // namespace

Error refusal_of(const http::Request& request) {
  for (const std::string& segment : split(request.path(), "/")) {
    const auto found = std::ranges::find(missing_features, segment, &MissingFeature::segment);
    if (found != missing_features.end()) return unsupported(found->name, found->instead);
  }
  return unsupported(
      fmt::format("{} {}", shorten(request.method, 20), shorten(request.path(), 200)),
      "docs/e2b.md names the SDK versions that it knows");
}

}  // namespace paddock::e2b
