#include "config/time_zone.h"

#include <absl/time/time.h>

#include "base/text.h"

namespace paddock::config {

struct TimeZone::Rules {
  absl::TimeZone zone;
};

Result<TimeZone> TimeZone::load(const std::string& name) {
  Rules rules;
  // The library would take any path.
  if (!is_word(name, "/_+-") || name.starts_with('/') || !absl::LoadTimeZone(name, &rules.zone)) {
    return fail(R"(the system's tzdata has no zone "{}"; write one like "Europe/Berlin")",
                printable(shorten(name, 60)));
  }
  TimeZone loaded;
  loaded.rules_ = std::make_shared<const Rules>(rules);
  return loaded;
}

std::int64_t TimeZone::clock_at(std::int64_t minute) const {
  return minute + (rules_ ? rules_->zone.At(absl::FromUnixSeconds(minute * 60)).offset / 60 : 0);
}

std::int64_t TimeZone::repeats_after(std::int64_t minute) const {
  if (!rules_) return 0;
  const absl::TimeZone& zone = rules_->zone;
  const absl::Time first = zone.At(zone.At(absl::FromUnixSeconds(minute * 60)).cs).pre;
  return minute - absl::ToUnixSeconds(first) / 60;
}

}  // namespace paddock::config
