#include "mcp/slices.h"

namespace paddock::mcp {
namespace {

size_t closing_quote(std::string_view text, size_t opening) {
  size_t at = opening + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return at;
}

// What lies between the commas and colons of one object or array.
std::vector<std::string_view> pieces_of(std::string_view text, char opening) {
  std::vector<std::string_view> pieces;
  text = trim(text);
  if (!text.starts_with(opening)) return pieces;
  size_t depth = 1;
  size_t start = 1;
  for (size_t at = 1; at < text.size() && depth > 0; ++at) {
    const char c = text[at];
    if (c == '"') at = closing_quote(text, at);
    if (c == '{' || c == '[') ++depth;
    if (c == '}' || c == ']') --depth;
    if (depth > 1 || (depth == 1 && c != ',' && c != ':')) continue;
    const std::string_view piece = trim(text.substr(start, at - start));
    if (!piece.empty()) pieces.push_back(piece);
    start = at + 1;
  }
  return pieces;
}

}  // namespace

std::vector<Member> members_of(std::string_view object) {
  const std::vector<std::string_view> pieces = pieces_of(object, '{');
  std::vector<Member> members;
  members.reserve(pieces.size() / 2);
  for (size_t i = 0; i + 1 < pieces.size(); i += 2)
    members.push_back({unquoted(pieces[i]), pieces[i + 1]});
  return members;
}

std::vector<std::string_view> items_of(std::string_view array) {
  return pieces_of(array, '[');
}

std::string_view slice_of(std::string_view object, std::string_view key) {
  std::string_view found;
  for (const Member& each : members_of(object)) {
    if (each.key == key) found = each.value;
  }
  return found;
}

std::string splice(std::string_view text, std::string_view slice, std::string_view value) {
  std::string changed(text);
  if (!slice.empty())
    changed.replace(static_cast<size_t>(slice.data() - text.data()), slice.size(), value);
  return changed;
}

size_t count_members(std::string_view text) {
  size_t count = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ':') ++count;
    if (text[at] == '"') at = closing_quote(text, at);
  }
  return count;
}

}  // namespace paddock::mcp
