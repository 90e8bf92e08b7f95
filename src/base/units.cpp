#include "base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "base/text.h"

namespace paddock {
namespace {

struct Unit {
  std::string_view spellings;
  double factor;
};

constexpr std::array<Unit, 5> size_units{{{"b byte bytes", 1},
                                          {"k kb ki kib", 0x1p10},
                                          {"m mb mi mib", 0x1p20},
                                          {"g gb gi gib", 0x1p30},
                                          {"t tb ti tib", 0x1p40}}};

constexpr std::array<Unit, 6> time_units{{{"ms", 1},
                                          {"s sec secs second seconds", 1e3},
                                          {"m min mins minute minutes", 60e3},
                                          {"h hr hrs hour hours", 3600e3},
                                          {"d day days", 86400e3},
                                          {"w week weeks", 604800e3}}};

// The sum of one or more "NUMBER UNIT" terms, if it lies between 1 and `most`.
std::optional<std::int64_t> parse_terms(std::string_view typed, std::span<const Unit> units,
                                        double most) {
  const std::string text = replace_all(lower(typed), "\u00a0", " ");
  double total = 0;
  for (std::string_view rest = trim(text); !rest.empty();) {
    double number = 0;
    const auto [end, error] =
        std::from_chars(rest.begin(), rest.end(), number, std::chars_format::fixed);
    if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
    rest = trim(std::string_view(end, rest.end()));
    const std::string_view word = rest.substr(0, rest.find_first_of("0123456789 "));
    const auto unit = std::find_if(units.begin(), units.end(), [&](const Unit& candidate) {
      return contains(split(candidate.spellings, " "), word);
    });
    if (unit == units.end()) return std::nullopt;
    total += number * unit->factor;
    rest = trim(rest.substr(word.size()));
  }
  if (total < 1 || total > most) return std::nullopt;
  return std::llround(total);
}

}  // namespace

Result<std::int64_t> parse_size(std::string_view text) {
  if (const auto bytes = parse_terms(text, size_units, 0x1p60)) return *bytes;
  return fail(
      Fault::Invalid,
      R"("{}" is not a size; write a number above zero and a unit, like "512MiB" or "4GiB")", text);
}

std::string format_size(std::int64_t bytes) {
  auto value = static_cast<double>(bytes);
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (value < 1024) return fmt::format("{:.4g} {}", value, unit);
    value /= 1024;
  }
  return fmt::format("{:.4g} TiB", value);
}

Result<Duration> parse_duration(std::string_view text) {
  constexpr double century_ms = 100 * 365.25 * 86400e3;
  if (const auto ms = parse_terms(text, time_units, century_ms)) return Duration(*ms);
  return fail(Fault::Invalid,
              R"("{}" is not a duration; write a number above zero and a unit, like "90s" or "2h")",
              text);
}

std::string format_duration(Duration duration) {
  const std::int64_t s = duration.count() / 1000;
  if (s < 10) return fmt::format("{:.2g}s", static_cast<double>(duration.count()) / 1000);
  const auto pair = [](std::int64_t large, char large_unit, std::int64_t small, char small_unit) {
    return small == 0 ? fmt::format("{}{}", large, large_unit)
                      : fmt::format("{}{}{}{}", large, large_unit, small, small_unit);
  };
  if (s < 60) return fmt::format("{}s", s);
  if (s < 3600) return pair(s / 60, 'm', s % 60, 's');
  if (s < 86400) return pair(s / 3600, 'h', s / 60 % 60, 'm');
  return pair(s / 86400, 'd', s / 3600 % 24, 'h');
}

}  // namespace paddock
