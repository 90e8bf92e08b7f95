#include "policy/rate.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "policy/toml_reader.h"

namespace paddock::policy {
namespace {

// "1,000" and "1_000", but not "1,5".
std::optional<std::int64_t> parse_count(std::string_view text) {
  const Strings groups = split(text, ",_");
  for (size_t i = 1; i < groups.size(); ++i) {
    if (groups[i].size() != 3) return std::nullopt;
  }
  return parse_number(join(groups, ""));
}

// What follows the count: "/min", " requests per 10s", " rps".
Result<Duration> parse_window(std::string_view text) {
  Strings words = split(replace_all(text, "/", " per "), " \t");
  const Strings nouns = split("r req reqs request requests call calls connection connections", " ");
  if (!words.empty() && contains(nouns, words.front())) words.erase(words.begin());
  const StringMap abbreviations{{"rps", "1s"}, {"qps", "1s"}, {"rpm", "1m"}, {"rph", "1h"}};
  if (const auto known = abbreviations.find(join(words, " ")); known != abbreviations.end()) {
    return parse_duration(known->second);
  }
  if (words.size() < 2 || !contains(split("per a an each every in", " "), words.front())) {
    return fail("no time is given");
  }
  words.erase(words.begin());
  const bool bare_unit = std::isalpha(static_cast<unsigned char>(words.front().front())) != 0;
  return parse_duration((bare_unit ? "1" : "") + join(words, " "));
}

}  // namespace

Result<Rate> Rate::parse(std::string_view text) {
  const std::string plain(trim(replace_all(lower(text), "\u00a0", " ")));
  const size_t end = std::min(plain.find_first_not_of("0123456789,_"), plain.size());
  const auto count = parse_count(plain.substr(0, end));
  const auto window = parse_window(plain.substr(end));
  if (!count || !window) {
    return fail(Fault::Invalid, R"("{}" is not a rate; write it like "60/min" or "5/10s")", text);
  }
  if (*count == 0) return fail(Fault::Invalid, "to allow none, put the rule in network.deny");
  if (*count > max_rate_count) {
    return fail(Fault::Invalid, "count at most {}, over a shorter time", max_rate_count);
  }
  return Rate{*count, *window};
}

std::string Rate::text() const {
  return fmt::format("{}/{}", count, format_duration(window));
}

void read_rate_limits(TomlTable& table, std::vector<RateLimit>& limits) {
  // Two keys may be spellings of one rule. Both then hold, since a table has no order.
  std::map<std::string, std::vector<RateLimit>> added;
  for (const std::string& key : table.keys()) {
    const auto rule = Rule::parse(key);
    if (!rule) table.problem(key, rule.error().message);
    if (table.is_number(key)) {
      table.reject(key, R"(needs a time and quotes, like "60/min")");
      continue;
    }
    table.entry(key, [&](const std::string& text) -> Status {
      ASSIGN(const Rate rate, Rate::parse(text));
      if (rule) added[rule->text()].push_back({*rule, rate});
      return done;
    });
  }
  std::erase_if(limits, [&](const RateLimit& limit) { return added.contains(limit.rule.text()); });
  for (auto& [text, entries] : added) {
    std::ranges::sort(entries, {}, &RateLimit::rate);
    limits.insert(limits.end(), entries.begin(), std::unique(entries.begin(), entries.end()));
  }
}

}  // namespace paddock::policy
