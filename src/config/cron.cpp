#include "config/cron.h"

#include <algorithm>
#include <ctime>

#include "base/text.h"

namespace paddock::config {
namespace {

struct Field {
  const char* name;
  std::int64_t least;
  std::int64_t most;
  const char* words;
};

constexpr std::array<Field, 5> cron_fields{
    {{"minute", 0, 59, ""},
     {"hour", 0, 23, ""},
     {"day", 1, 31, ""},
     {"month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"},
     {"weekday", 0, 7, "sun mon tue wed thu fri sat"}}};

// A larger change of the clocks is a correction, as when a country crosses the date line.
constexpr std::int64_t max_shift_minutes = 180;

Strings words_of_cron(std::string_view text) {
  const StringMap nicknames{{"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},
                            {"@midnight", "0 0 * * *"}, {"@weekly", "0 0 * * 0"},
                            {"@monthly", "0 0 1 * *"},  {"@yearly", "0 0 1 1 *"},
                            {"@annually", "0 0 1 1 *"}};
  const auto found = nicknames.find(lower(trim(text)));
  return split(found != nicknames.end() ? found->second : text, " \t");
}

// -1 if it is none.
std::int64_t value_in(const Field& field, const std::string& text) {
  const Strings words = split(field.words, " ");
  const auto word = std::ranges::find(words, lower(text));
  return word != words.end() ? field.least + (word - words.begin())
                             : parse_number(text).value_or(-1);
}

Status add_range(const Field& field, const std::string& text, std::bitset<60>& set) {
  const size_t slash = text.find('/');
  const std::string range = text.substr(0, slash);
  const std::int64_t step =
      slash == std::string::npos ? 1 : parse_number(text.substr(slash + 1)).value_or(0);
  const size_t dash = range.find('-');
  const std::int64_t first = range == "*" ? field.least : value_in(field, range.substr(0, dash));
  std::int64_t last = range == "*" || slash != std::string::npos ? field.most : first;
  if (dash != std::string::npos) last = value_in(field, range.substr(dash + 1));
  // Sunday is 0 and 7, so it can end a range too.
  if (&field == &cron_fields.back() && last == 0 && first > 0) last = field.most;
  if (first < field.least || last > field.most || first > last || step < 1 || step > 60)
    return fail("\"{}\" is no {} from {} to {}", printable(shorten(text, 40)), field.name,
                field.least, field.most);
  for (std::int64_t value = first; value <= last; value += step) set.set(value);
  return done;
}

}  // namespace

Result<Cron> Cron::parse(std::string_view text) {
  const Strings words = words_of_cron(text);
  if (words.size() != cron_fields.size())
    return fail(R"(write a minute, an hour, a day, a month and a weekday, like "0 9 * * mon-fri", )"
                "or @hourly, @daily, @weekly, @monthly or @yearly");
  Cron cron;
  for (size_t i = 0; i < cron_fields.size(); ++i) {
    for (const std::string& range : split(words[i], ","))
      TRY(add_range(cron_fields.at(i), range, cron.fields_.at(i)));
  }
  if (cron.fields_[4][7]) cron.fields_[4].set(0);
  cron.has_both_days_ = !words[2].starts_with('*') && !words[4].starts_with('*');
  cron.has_fixed_time_ = !words[0].starts_with('*') && !words[1].starts_with('*');
  return cron;
}

bool Cron::matches(std::int64_t minute, const TimeZone& zone) const {
  const std::int64_t clock = zone.clock_at(minute);
  if (!has_fixed_time_) return matches_clock(clock);
  if (const std::int64_t ago = zone.repeats_after(minute); ago > 0 && ago < max_shift_minutes)
    return false;
  const std::int64_t skipped = clock - zone.clock_at(minute - 1) - 1;
  for (std::int64_t back = skipped < max_shift_minutes ? skipped : 0; back > 0; --back) {
    if (matches_clock(clock - back)) return true;
  }
  return matches_clock(clock);
}

bool Cron::matches_clock(std::int64_t minute) const {
  const std::time_t seconds = minute * 60;
  std::tm time{};
  gmtime_r(&seconds, &time);
  const bool day = fields_[2][time.tm_mday];
  const bool weekday = fields_[4][time.tm_wday];
  return fields_[0][time.tm_min] && fields_[1][time.tm_hour] && fields_[3][time.tm_mon + 1] &&
         (has_both_days_ ? day || weekday : day && weekday);
}

}  // namespace paddock::config
