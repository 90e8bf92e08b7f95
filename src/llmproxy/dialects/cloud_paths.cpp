#include "llmproxy/cloud_paths.h"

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

// Only the body tells whose model is behind an application's profile or provisioned throughput.
bool may_be_anthropics(std::string_view model) {
  return model.starts_with("anthropic.") || contains(model, ".anthropic.") ||
         contains(model, "/anthropic.") || contains(model, ":application-inference-profile/") ||
         contains(model, ":provisioned-model/");
}

// An ARN has slashes of its own.
CloudPath read_bedrock_path(std::string_view path) {
  constexpr std::string_view models = "/model/";
  const size_t start = path.find(models);
  const size_t end = path.rfind('/');
  if (start == std::string_view::npos || end <= start + models.size()) return {};
  const std::string_view model = path.substr(0, end).substr(start + models.size());
  const std::string_view verb = path.substr(end + 1);
  // Its body is not Anthropic's, but wraps one in base64.
  if (verb == "count-tokens") return {Operation::Free};
  const bool is_framed = verb == "invoke-with-response-stream";
  if ((!is_framed && verb != "invoke") || !may_be_anthropics(model)) return {};
  return {Operation::Generate, model, true, is_framed};
}

}  // namespace

CloudPath read_cloud_path(std::string_view path) {
  return path.ends_with("Predict") ? read_vertex_path(path) : read_bedrock_path(path);
}

}  // namespace paddock::llmproxy
