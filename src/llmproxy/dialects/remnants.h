#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Some clients keep the reasoning of a reply that was cut, as a restart cuts one that waits for an
// approval. They send it with their retry, or ahead of the reply that the retry got, and providers
// reject both. These give the body without it, or nothing if it has none. `messages` are its
// slices.

namespace paddock::llmproxy {

std::optional<std::string> without_responses_remnants(
    std::string_view body, const std::vector<std::string_view>& messages);
std::optional<std::string> without_anthropic_remnants(
    std::string_view body, const std::vector<std::string_view>& messages);

}  // namespace paddock::llmproxy
