#include "egress/push_protocol.h"

#include <algorithm>
#include <charconv>

namespace paddock::egress {
namespace {

constexpr size_t length_digits = 4;
constexpr size_t max_line_bytes = 4 * kib;
constexpr size_t max_band_bytes = 995;  // what the smaller of git's two side-bands carries
constexpr std::string_view flush = "0000";

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos;
}

Error unreadable() {
  return fail(Fault::Invalid, "its body does not start with git's list of refs to update");
}

std::string packet(std::string_view data) {
  return fmt::format("{:04x}{}", data.size() + length_digits, data);
}

std::string in_band(char band, std::string_view data) {
  std::string packets;
  for (size_t at = 0; at < data.size(); at += max_band_bytes) {
    packets += packet(fmt::format("{}{}", band, data.substr(at, max_band_bytes)));
  }
  return packets;
}

}  // namespace

Result<bool> PushParser::feed(std::string_view bytes) {
  bytes_ += bytes;
  while (part_ == Part::Commands || part_ == Part::Options) {
    const std::string_view rest = std::string_view(bytes_).substr(parsed_);
    if (rest.size() < length_digits) break;
    size_t length = 0;
    const std::string_view digits = rest.substr(0, length_digits);
    if (std::from_chars(digits.begin(), digits.end(), length, 16).ptr != digits.end() ||
        (length != 0 && length <= length_digits) || length > max_line_bytes) {
      return unreadable();
    }
    if (parsed_ + length > max_push_head_bytes) {
      return fail(Fault::TooLarge, "its list of refs is longer than {}; push fewer at a time",
                  format_size(max_push_head_bytes));
    }
    if (rest.size() < length) break;
    if (length == 0) {
      end_part();
    } else {
      TRY(read_line(rest.substr(length_digits, length - length_digits)));
    }
    parsed_ += std::max(length, length_digits);
  }
  if (part_ == Part::Pack) return true;
  // Some servers skip a leading flush, and would find commands behind it.
  if (part_ == Part::Nothing && parsed_ < bytes_.size()) return unreadable();
  if (!bytes.empty()) return false;
  if (part_ == Part::Nothing) return true;
  return unreadable();
}

void PushParser::end_part() {
  if (head_.updates.empty()) {
    part_ = Part::Nothing;
  } else {
    part_ = part_ == Part::Commands && head_.asks_for("push-options") ? Part::Options : Part::Pack;
  }
}

Status PushParser::read_line(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (part_ == Part::Options) {
    head_.options.emplace_back(line);
    return done;
  }
  if (line.starts_with("shallow ") && is_object_id(line.substr(8))) return done;
  if (const size_t nul = line.find('\0'); nul != std::string_view::npos) {
    const std::string_view capabilities = line.substr(nul + 1);
    if (!head_.updates.empty() || printable(capabilities) != capabilities) return unreadable();
    head_.capabilities = split(capabilities, " ");
    line = line.substr(0, nul);
  }
  // The commands of a signed push are inside its certificate.
  if (line == "push-cert") {
    return fail(Fault::Invalid, "a signed push cannot be checked; push with --no-signed");
  }
  const Strings words = split(line, " ");
  if (words.size() != 3 || join(words, " ") != line || !is_object_id(words[0]) ||
      !is_object_id(words[1]) || words[0].size() != words[1].size()) {
    return unreadable();
  }
  head_.updates.push_back({words[2], words[1].find_first_not_of('0') == std::string::npos});
  return done;
}

std::string refusal_report(const PushHead& head, const Strings& reasons, std::string_view message) {
  if (!head.asks_for("report-status") && !head.asks_for("report-status-v2")) return "";
  std::string report = packet(reasons.empty() ? "unpack refused by Paddock\n" : "unpack ok\n");
  for (size_t i = 0; i < reasons.size(); ++i) {
    report += packet(fmt::format("ng {} {}\n", head.updates[i].ref, reasons[i]));
  }
  report += flush;
  if (!head.asks_for("side-band-64k") && !head.asks_for("side-band")) return report;
  return fmt::format("{}{}{}", in_band('\2', message), in_band('\1', report), flush);
}

}  // namespace paddock::egress
