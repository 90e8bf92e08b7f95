#include "llmproxy/dialects/anthropic_paths.h"

#include "llmproxy/dialects/dialect_support.h"

namespace paddock::llmproxy {
namespace {

CloudPath read_vertex_path(std::string_view path) {
  constexpr std::string_view models = "/publishers/anthropic/models/";
  const size_t slash = path.rfind('/');
  const size_t colon = path.rfind(':');
  if (!path.substr(0, slash + 1).ends_with(models) || colon == std::string_view::npos ||
      colon <= slash + 1)
    return {};
  const std::string_view model = path.substr(slash + 1, colon - slash - 1);
  if (!is_one_of(path.substr(colon), {":rawPredict", ":streamRawPredict"})) return {};
  if (model == "count-tokens") return {Operation::CountTokens};
  return {Operation::Generate, model};
}

}  // namespace

CloudPath read_cloud_path(std::string_view path) {
  return read_vertex_path(path);
}

}  // namespace paddock::llmproxy
