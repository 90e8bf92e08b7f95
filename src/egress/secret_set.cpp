#include "egress/secret_set.h"

#include "base/json.h"

namespace paddock::egress {
namespace {

// The closing quote of the string whose text begins at `start`, or the end of `json`.
size_t end_of_json_string(std::string_view json, size_t start) {
  for (size_t at = json.find('"', start); at != std::string_view::npos;
       at = json.find('"', at + 1)) {
    size_t backslashes = 0;
    while (at - backslashes > start && json[at - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at;
  }
  return json.size();
}

// The next escape from \ud800 to \udfff, or the end.
size_t next_surrogate(std::string_view spelling, size_t from) {
  for (size_t at = spelling.find('\\', from); at < spelling.size();
       at = spelling.find('\\', at + 2)) {
    const std::string start = lower(spelling.substr(at, 4));
    if (start.starts_with("\\ud") && start >= "\\ud8") return at;
  }
  return spelling.size();
}

}  // namespace

std::string SecretSet::in_text(std::string_view text) const {
  return scrubber().feed(text, true);
}

std::string SecretSet::in_cut_text(std::string_view text) const {
  Scrubber stream = scrubber();
  const std::string clean = stream.feed(text, false);
  if (stream.held() >= Secret::distinctive_size) return clean + "paddock-placeholder";
  return clean + stream.feed("", true);
}

std::string SecretSet::in_value(std::string_view text, bool excerpts) const {
  if (!excerpts || !text.ends_with("...")) return in_text(text);
  // The dots may also be the end of a whole secret.
  std::string clean = in_text(text);
  if (!clean.ends_with("...")) return clean;
  return in_cut_text(std::string_view(clean).substr(0, clean.size() - 3)) + "...";
}

// `spelling` is what stands between a string's quotes. It is searched as its reader will see it, so
// that no replacement begins or ends inside an escape.
std::string SecretSet::in_spelling(std::string_view spelling, bool excerpts) const {
  const auto respelt = [&](std::string_view part, std::string_view text) {
    const std::string clean = in_value(text, excerpts);
    if (clean == text) return std::string(part);
    const std::string quoted = to_quoted(clean);
    return quoted.substr(1, quoted.size() - 2);
  };
  const auto read = [](std::string_view part) { return unquoted(fmt::format("\"{}\"", part)); };
  if (spelling.find('\\') == std::string_view::npos) return respelt(spelling, spelling);
  if (const std::string text = read(spelling); !text.empty()) return respelt(spelling, text);

  // JavaScript writes half of a surrogate pair where it has cut a text, and that cannot be read.
  constexpr size_t escape_size = 6;
  std::string out;
  for (size_t at = 0; at < spelling.size();) {
    const size_t end = next_surrogate(spelling, at);
    const std::string_view part = spelling.substr(at, end - at);
    const std::string text = part.size() < Secret::distinctive_size ? "" : read(part);
    out += text.empty() ? in_text(part) : respelt(part, text);
    out += spelling.substr(end, escape_size);
    at = end + escape_size;
  }
  return out;
}

bool SecretSet::in_strings(std::string& json, bool excerpts) const {
  std::string out;
  size_t copied = 0;
  bool is_thought = false;
  for (size_t quote = json.find('"'); quote != std::string::npos;) {
    const size_t start = quote + 1;
    const size_t end = end_of_json_string(json, start);
    quote = json.find('"', end + 1);
    const std::string_view spelling = std::string_view(json).substr(start, end - start);
    // A model's thinking is signed, so a conversation with one that is changed is refused for good.
    // What is in it came from the provider, such as a password that it made up for a new file.
    const bool names_thought = !excerpts && spelling == "thinking" && quote != std::string::npos &&
                               trim(std::string_view(json).substr(end + 1, quote - end - 1)) == ":";
    if (std::exchange(is_thought, names_thought) || spelling.size() < Secret::distinctive_size)
      continue;
    const std::string clean = in_spelling(spelling, excerpts);
    if (clean == spelling) continue;
    out.append(json, copied, start - copied).append(clean);
    copied = end;
  }
  if (copied == 0) return false;
  json = std::move(out.append(json, copied));
  return true;
}

}  // namespace paddock::egress
