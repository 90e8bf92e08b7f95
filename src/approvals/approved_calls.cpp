#include "approvals/approved_calls.h"

#include <algorithm>
#include <span>

#include "base/crypto.h"
#include "base/json.h"
#include "policy/asks.h"

namespace paddock::approvals {
namespace {

constexpr size_t max_approved_calls = 256;
// The agent may first put a question of its own to the user.
constexpr std::chrono::minutes approved_call_life(10);

// Agents put the server before a tool's name, each with its own punctuation.
Strings words_of_name(const std::string& name) {
  return split(lower(name), "_-./: ");
}

// Whatever the order of the members, and the spelling of the strings.
std::string digest_of_value(const Json& value) {
  Strings parts;
  if (const JsonObject* object = value.if_object()) {
    for (const auto& entry : *object)
      parts.push_back(to_quoted(entry.key()) + digest_of_value(entry.value()));
    std::ranges::sort(parts);
  } else if (const JsonArray* list = value.if_array()) {
    for (const Json& item : *list) parts.push_back(digest_of_value(item));
  } else {
    return sha256({to_text(value)});
  }
  return sha256({value.is_object() ? "{" : "[", join(parts, "")});
}

bool names_server(std::span<const std::string> prefix, const std::string& server) {
  if (!prefix.empty() && prefix.front() == "mcp") prefix = prefix.subspan(1);
  const Strings own = words_of_name(server);
  return !prefix.empty() &&
         std::ranges::all_of(prefix, [&](const std::string& word) { return contains(own, word); });
}

}  // namespace

void ApprovedCalls::add(const std::vector<policy::SpelledCall>& calls, const std::string& approval,
                        Clock::time_point now) {
  for (const policy::SpelledCall& call : calls) {
    entries_.push_back({words_of_name(shorten(call.name, 300)), digest_of_value(call.arguments),
                        approval, now + approved_call_life});
    if (entries_.size() > max_approved_calls) entries_.pop_front();
  }
}

std::optional<std::string> ApprovedCalls::take(const policy::ToolCall& call, bool for_this_server,
                                               Clock::time_point now) {
  while (!entries_.empty() && entries_.front().ends <= now) entries_.pop_front();
  if (entries_.empty() || call.arguments.size() > policy::max_asked_arguments) return std::nullopt;
  const auto arguments = parse_json(call.arguments);
  const Strings tool = words_of_name(call.name);
  if (!arguments || tool.empty()) return std::nullopt;
  const std::string digest = digest_of_value(*arguments);
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    const std::span words(entry.words);
    return entry.digest == digest && words.size() >= tool.size() &&
           std::ranges::equal(words.last(tool.size()), tool) &&
           (!for_this_server || names_server(words.first(words.size() - tool.size()), call.server));
  });
  if (found == entries_.end()) return std::nullopt;
  std::string approval = std::move(found->approval);
  entries_.erase(found);
  return approval;
}

}  // namespace paddock::approvals
