#include "policy/path.h"

#include <algorithm>
#include <array>

#include "base/units.h"

namespace paddock::policy {
namespace {

// These keep a crafted path from costing much more than a plain one. Real paths have a handful.
constexpr size_t max_readings = 64;
constexpr size_t max_bytes_of_readings = 128 * kib;

template <class Change>
std::string change_segments(std::string_view path, Change change) {
  std::string changed;
  for (;;) {
    const size_t slash = path.find('/');
    changed += change(path.substr(0, slash));
    if (slash == std::string_view::npos) return changed;
    changed += '/';
    path.remove_prefix(slash + 1);
  }
}

// Routers split the path first, so that a decoded slash stays within its segment.
std::string decode_within_segments(std::string_view path) {
  return change_segments(path, [](std::string_view segment) {
    return replace_all(percent_decode(segment), "/", "%2F");
  });
}

std::string turn_backslashes(std::string_view path) {
  return replace_all(path, "\\", "/");
}

// Servlet containers.
std::string drop_parameters(std::string_view path) {
  return change_segments(
      path, [](std::string_view segment) { return segment.substr(0, segment.find(';')); });
}

// Windows. This also empties a "." segment.
std::string drop_final_dots_and_spaces(std::string_view path) {
  return change_segments(path, [](std::string_view segment) {
    return segment.substr(0, segment.find_last_not_of(". ") + 1);
  });
}

std::string merge_slashes(std::string_view path) {
  std::string merged(path);
  const auto doubled = [](char a, char b) { return a == '/' && b == '/'; };
  merged.erase(std::unique(merged.begin(), merged.end(), doubled), merged.end());
  return merged;
}

std::string drop_dot_segments(std::string_view path) {
  std::string kept;
  for (const char c : path) {
    kept += c;
    if (kept.ends_with("/./")) kept.resize(kept.size() - 2);
  }
  return kept;
}

// A proxy that has decoded the path may hand it to a URL parser, which does the next three.
std::string cut_at_query(std::string_view path) {
  return std::string(path.substr(0, path.find_first_of("?#")));
}

std::string drop_tabs_and_line_ends(std::string_view path) {
  return join(split(path, "\t\r\n"), "");
}

std::string drop_authority(std::string_view path) {
  if (!path.starts_with("//")) return std::string(path);
  const size_t end = path.find('/', path.find_first_not_of('/'));
  return end == std::string_view::npos ? "/" : std::string(path.substr(end));
}

constexpr std::array steps{
    percent_decode, decode_within_segments, turn_backslashes,           drop_parameters,
    merge_slashes,  drop_dot_segments,      drop_final_dots_and_spaces, cut_at_query,
    drop_authority, drop_tabs_and_line_ends};

// Overlong UTF-8 and "%u002e", which lax decoders turn into dots and slashes.
bool hides_ascii(std::string_view path) {
  for (size_t i = 0; i + 1 < path.size(); ++i) {
    const auto lead = static_cast<unsigned char>(path[i]);
    const auto next = static_cast<unsigned char>(path[i + 1]);
    if ((lead == 0xC0 || lead == 0xC1) && (next & 0xC0U) == 0x80) return true;
    if ((lead == 0xE0 || lead == 0xF0) && (next & 0xFEU) == 0x80) return true;
  }
  return contains(path, "%u00") || contains(path, "%U00");
}

bool may_lead_anywhere(std::string_view path) {
  const auto climbs = [](const std::string& segment) {
    return segment == ".." ||
           (segment.starts_with(".. ") && segment.find_first_not_of(". ") == std::string::npos);
  };
  return path.find('\0') != std::string_view::npos || hides_ascii(path) ||
         std::ranges::any_of(split(path, "/\\;"), climbs);
}

std::string_view without_final_slash(std::string_view path) {
  return path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

bool matches(std::string_view pattern, std::string_view path) {
  if (path == "/" && pattern == "/*") return true;
  pattern = without_final_slash(pattern);
  path = without_final_slash(path);
  return matches_glob(pattern, path) ||
         (pattern.ends_with("/**") && matches_glob(pattern.substr(0, pattern.size() - 3), path));
}

}  // namespace

PathReadings::PathReadings(std::string_view path) : readings_{std::string(path)} {
  size_t bytes = 0;
  for (size_t i = 0; i < readings_.size() && !unbounded_; ++i) {
    for (const auto step : steps) {
      std::string next = step(readings_[i]);
      if (contains(readings_, next)) continue;
      bytes += next.size();
      readings_.push_back(std::move(next));
    }
    unbounded_ = may_lead_anywhere(readings_[i]) || readings_.size() > max_readings ||
                 bytes > max_bytes_of_readings;
  }
}

bool PathReadings::surely_match(std::string_view pattern) const {
  if (pattern.empty() || pattern == "/**") return true;
  if (unbounded_ || !matches(pattern, readings_.front())) return false;
  const PathReadings patterns(pattern);
  return std::all_of(readings_.begin() + 1, readings_.end(), [&](const std::string& reading) {
    return std::ranges::any_of(patterns.readings_,
                               [&](const std::string& one) { return matches(one, reading); });
  });
}

bool PathReadings::may_match(std::string_view pattern) const {
  if (pattern.empty() || unbounded_) return true;
  const PathReadings patterns(pattern);
  for (const std::string& spelled : patterns.readings_) {
    const std::string one = lower(spelled);
    for (const std::string& reading : readings_) {
      const std::string path = lower(reading);
      if (matches(one, path) || (path.ends_with('/') && matches_glob(one, path))) return true;
    }
  }
  return false;
}

bool PathReadings::may_contain(std::string_view part) const {
  return unbounded_ || std::ranges::any_of(readings_, [&](const std::string& reading) {
           return contains(lower(reading), part);
         });
}

}  // namespace paddock::policy
