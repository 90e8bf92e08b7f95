#include "cli/pasted_path.h"

#include "base/text.h"

namespace paddock::cli {
namespace {

constexpr std::string_view paste_start = "\x1b[200~";
constexpr std::string_view paste_end = "\x1b[201~";
constexpr size_t max_pasted_path = 4096;

std::string without_shell_quoting(std::string_view text) {
  const bool is_quoted = text.starts_with('\'') || text.starts_with('"');
  std::string plain;
  char quote = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (next == '\\' && quote != '\'' && at + 1 < text.size()) {
      plain += text[++at];
    } else if (is_quoted && (quote == 0 ? next == '\'' || next == '"' : next == quote)) {
      quote = quote == 0 ? next : '\0';
    } else {
      plain += next;
    }
  }
  return plain;
}

}  // namespace

std::optional<std::string> pasted_path(std::string_view input, std::string_view home) {
  if (!input.starts_with(paste_start) || input.size() > max_pasted_path) return std::nullopt;
  input.remove_prefix(paste_start.size());
  if (!input.ends_with(paste_end)) return std::nullopt;
  input.remove_suffix(paste_end.size());
  std::string path = without_shell_quoting(trim(input));
  if (path.starts_with("file:///")) path = percent_decode(path.substr(path.find("///") + 2));
  if (path.starts_with("~/")) path.replace(0, 1, home);
  if (!path.starts_with('/') || printable(path) != path) return std::nullopt;
  return path;
}

}  // namespace paddock::cli
