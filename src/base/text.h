#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace paddock {

using Strings = std::vector<std::string>;
using StringMap = std::map<std::string, std::string>;

std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);
bool contains(std::string_view text, std::string_view part);
bool contains(const Strings& list, std::string_view item);
std::string_view trim(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// The non-empty pieces between any of `separators`.
Strings split(std::string_view text, std::string_view separators);
std::string join(const Strings& pieces, std::string_view separator);

// Decimal digits and nothing else.
std::optional<std::int64_t> parse_number(std::string_view text);

// Whether the text is not empty and holds only ASCII letters, digits and `extra`.
bool is_word(std::string_view text, std::string_view extra);

// `*` matches any run of characters other than '/', and `**` any run at all.
bool matches_glob(std::string_view pattern, std::string_view text);

// Valid UTF-8 that cannot drive a terminal: controls, invalid bytes and direction overrides are
// written as escapes. `keep` lists control characters to leave alone.
std::string printable(std::string_view text, std::string_view keep = "");

// At most `limit` bytes, cut between characters and marked where something is missing.
std::string shorten(std::string_view text, size_t limit);

// The text as one word of a POSIX shell.
std::string shell_quote(std::string_view text);

// The choice that `word` is most likely a slip for, if any is near.
std::optional<std::string> nearest(std::string_view word, const Strings& choices);

std::string percent_encode(std::string_view text);
std::string percent_decode(std::string_view text);

// The path that a server acts on: escapes decoded, "." and ".." resolved, slashes single.
std::string normalize_url_path(std::string_view path);

}  // namespace paddock
