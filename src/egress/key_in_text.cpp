#include "egress/key_in_text.h"

#include <algorithm>

#include "http/edited_messages.h"
#include "policy/path.h"

namespace paddock::egress {
namespace {

// A long secret for each of many placeholders would fill the daemon's memory.
constexpr size_t max_grown_message = 4 * http::max_edited_message_bytes;

std::optional<size_t> marked_place(std::string_view glob) {
  const size_t star = glob.find('*');
  if (star == std::string_view::npos || glob.substr(star).starts_with("**")) return std::nullopt;
  return star;
}

// `plain` may be the end of `given`, so the one that starts first wins.
std::optional<PathPlace> first_placeholder(std::string_view text, const Placeholders& own) {
  const size_t given = text.find(own.given);
  const size_t plain =
      text.substr(0, std::min(given, text.size()) + own.plain.size()).find(own.plain);
  if (plain < given) return PathPlace{plain, own.plain.size()};
  if (given == std::string_view::npos) return std::nullopt;
  return PathPlace{given, own.given.size()};
}

}  // namespace

std::optional<PathPlace> place_in_path(std::string_view path, const policy::Credential& rules,
                                       const Placeholders& placeholders) {
  const auto place = rules.in_path ? first_placeholder(path, placeholders) : std::nullopt;
  if (!place || rules.paths.empty()) return place;
  const policy::PathReadings readings(path);
  const auto admits = [&](const std::string& glob) {
    return readings.surely_match(glob) && marked_place(glob).value_or(place->at) == place->at;
  };
  return std::ranges::any_of(rules.paths, admits) ? place : std::nullopt;
}

bool has_marked_place(std::string_view path, const policy::Credential& rules) {
  if (!rules.in_path) return false;
  const policy::PathReadings readings(path);
  return std::ranges::any_of(rules.paths, [&](const std::string& glob) {
    return marked_place(glob) && readings.may_match(glob);
  });
}

std::string spelled_for_path(std::string_view secret) {
  std::string spelled;
  for (size_t i = 0; i < secret.size(); ++i) {
    const std::string_view one = secret.substr(i, 1);
    spelled += is_word(one, "-._~!$&'()*+,;=:@/") ? std::string(one) : percent_encode(one);
  }
  return spelled;
}

Result<std::string> message_with_secret(std::string message, const Placeholders& placeholders,
                                        std::string_view secret) {
  const bool is_json = trim(message).starts_with('{') || trim(message).starts_with('[');
  const std::string spelled =
      is_json ? replace_all(replace_all(secret, "\\", "\\\\"), "\"", "\\\"") : std::string(secret);
  // Both forms become one first, so that the message is searched twice and not for each of them.
  if (contains(placeholders.given, placeholders.plain)) {
    message = replace_all(message, placeholders.given, placeholders.plain);
  } else {
    message = replace_all(message, placeholders.plain, placeholders.given);
  }
  const std::string& sought =
      contains(placeholders.given, placeholders.plain) ? placeholders.plain : placeholders.given;
  const size_t count = (message.size() - replace_all(message, sought, "").size()) / sought.size();
  if (message.size() + (count * spelled.size()) > max_grown_message)
    return fail(Fault::TooLarge, "a message would grow past {}", format_size(max_grown_message));
  return replace_all(message, sought, spelled);
}

}  // namespace paddock::egress
