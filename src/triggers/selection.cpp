#include "triggers/selection.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/crypto.h"

namespace paddock::triggers {
namespace {

constexpr std::int64_t max_issue_number = 9'999'999'999;

bool fits_text(const std::string& pattern, const std::string& text) {
  const std::string expression = replace_all(RE2::QuoteMeta(pattern), "\\*", "(?s:.*)");
  return RE2::FullMatch(text, RE2(expression, RE2::Latin1));
}

// A list, on either side, fits if one of its items does.
bool fits(const Json& pattern, const Json& value) {
  if (pattern.is_array())
    return std::ranges::any_of(pattern.get_array(), [&](auto& one) { return fits(one, value); });
  if (value.is_array())
    return std::ranges::any_of(value.get_array(), [&](auto& one) { return fits(pattern, one); });
  if (pattern.is_object()) {
    return value.is_object() && std::ranges::all_of(pattern.get_object(), [&](const auto& entry) {
             return fits(entry.value(), member(value, entry.key()));
           });
  }
  if (!pattern.is_string() || !value.is_string()) return pattern == value;
  return fits_text(std::string(pattern.get_string()), std::string(value.get_string()));
}

// By the body, since GitHub does not sign the event's name.
bool is_a_bots_remark(const Json& payload) {
  return text_of(member(payload, "sender"), "type") == "Bot" &&
         (member(payload, "comment").is_object() || member(payload, "review").is_object());
}

std::string without_git_suffix(const std::string& url) {
  return lower(url.ends_with(".git") ? url.substr(0, url.size() - 4) : url);
}

const Json& member_at(const Json& payload, const std::string& path) {
  const Json* value = &payload;
  for (const std::string& key : split(path, ".")) value = &member(*value, key);
  return *value;
}

}  // namespace

std::string why_ignored(const config::Trigger& trigger, const std::string& event,
                        const Json& payload) {
  if (event == "ping") return "it is a ping";
  if (!trigger.events.empty() && !contains(trigger.events, event) &&
      !contains(trigger.events, event + "." + text_of(payload, "action")))
    return "it is not one of `events`";
  if (trigger.signature == "github" && !trigger.bots && is_a_bots_remark(payload))
    return "a bot wrote it, and `bots` is not set";
  if (!trigger.when.is_null() && !fits(trigger.when, payload)) return "it does not fit `when`";
  if (!trigger.unless.is_null() && fits(trigger.unless, payload)) return "it fits `unless`";
  const auto repository = repository_for(trigger, payload);
  return repository ? "" : repository.error().message;
}

Result<std::string> repository_for(const config::Trigger& trigger, const Json& payload) {
  if (trigger.repositories.empty()) return trigger.repository;
  const std::string named = without_git_suffix(text_of(member(payload, "repository"), "clone_url"));
  const auto found = std::ranges::find(trigger.repositories, named, without_git_suffix);
  if (found != trigger.repositories.end()) return *found;
  return fail(Fault::Invalid, "the payload's repository.clone_url is not one of `repositories`");
}

std::string subject_of(const std::string& name, const config::Trigger& trigger,
                       const Json& payload) {
  const auto repository = repository_for(trigger, payload);
  JsonArray marks{name, repository ? *repository : ""};
  const auto digest = [&](size_t size) { return hex(sha256({to_text(marks)})).substr(0, size); };
  for (const std::string& path : trigger.sandbox_per) {
    const Json& value = member_at(payload, path);
    if (!value.is_int64() && (!value.is_string() || value.get_string().empty())) return "";
    marks.push_back(value);
  }
  if (!trigger.sandbox_per.empty()) return fmt::format("{}-{}", name, digest(24));
  // A comment on a pull request calls it an issue, with the same number.
  const std::int64_t number = number_of(member(payload, "issue"), "number",
                                        number_of(member(payload, "pull_request"), "number"));
  const std::int64_t place = number_of(member(payload, "repository"), "id");
  if (trigger.signature != "github" || place == 0 || number < 1 || number > max_issue_number)
    return "";
  marks.emplace_back(place);
  return fmt::format("{}-{}-{}", name, number, digest(16));
}

}  // namespace paddock::triggers
