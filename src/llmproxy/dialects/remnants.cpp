#include "llmproxy/dialects/remnants.h"

#include <algorithm>
#include <span>

#include "base/json_slices.h"

namespace paddock::llmproxy {
namespace {

using Slices = std::vector<std::string_view>;

bool has_type(std::string_view item, std::string_view quoted) {
  return contains(item, quoted) && value_at(item, "type") == quoted;
}

// How many blocks come before the last repeat of a signed first one.
size_t count_remnant_blocks(const Slices& blocks) {
  if (blocks.empty() || !has_type(blocks[0], R"("thinking")")) return 0;
  const std::string_view signature = value_at(blocks[0], "signature");
  size_t count = 0;
  for (size_t at = 1; at < blocks.size() && has_content(signature); ++at) {
    if (has_type(blocks[at], R"("tool_use")")) break;
    if (value_at(blocks[at], "signature") == signature) count = at;
  }
  return count;
}

}  // namespace

std::optional<std::string> without_responses_remnants(std::string_view body,
                                                      const Slices& messages) {
  Slices kept;
  size_t reasonings = 0;  // at the end of `kept`
  for (const std::string_view item : messages) {
    const bool is_reasoning = has_type(item, R"("reasoning")");
    const auto recent = std::span(kept).last(std::min<size_t>(reasonings, 64));
    if (is_reasoning && std::ranges::find(recent, item) != recent.end()) continue;
    reasonings = is_reasoning ? reasonings + 1 : 0;
    kept.push_back(item);
  }
  kept.resize(kept.size() - reasonings);
  if (kept.empty() || kept.size() == messages.size()) return std::nullopt;
  return replace_slice(body, value_at(body, "input"), join_array({kept.begin(), kept.end()}));
}

std::optional<std::string> without_anthropic_remnants(std::string_view body,
                                                      const Slices& messages) {
  constexpr std::string_view key = R"("signature")";
  const auto offset_of = [&](std::string_view part) -> size_t { return part.data() - body.data(); };
  std::string mended;
  size_t copied = 0;
  for (const std::string_view message : messages) {
    const size_t first = message.find(key);
    if (first == std::string_view::npos || !contains(message.substr(first + 1), key)) continue;
    const auto blocks = split_array(value_at(message, "content"));
    const size_t count = blocks ? count_remnant_blocks(*blocks) : 0;
    if (count == 0) continue;
    mended += body.substr(copied, offset_of(blocks->front()) - copied);
    copied = offset_of((*blocks)[count]);
  }
  if (mended.empty()) return std::nullopt;
  return mended.append(body.substr(copied));
}

}  // namespace paddock::llmproxy
