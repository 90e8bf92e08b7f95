#include "profiles/env_file.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/encoding.h"

namespace paddock::profiles {
namespace {

std::string_view take(std::string_view& text, size_t count) {
  const std::string_view taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

void skip_blanks(std::string_view& text) {
  take(text, text.find_first_not_of(" \t"));
}

bool refers_to_a_variable(std::string_view value) {
  return contains(value, "${") || contains(value, "$(") ||
         (value.size() > 1 && value[0] == '$' &&
          std::isupper(static_cast<unsigned char>(value[1])) != 0);
}

Status read_quoted(std::string_view& text, Assignment& assignment) {
  const char quote = text[0];
  size_t at = 1;
  for (; at < text.size() && text[at] != quote; ++at) {
    const size_t escape = quote == '"' && text[at] == '\\' && at + 1 < text.size()
                              ? std::string_view("nr\"\\$").find(text[at + 1])
                              : std::string_view::npos;
    assignment.value += escape == std::string_view::npos ? text[at] : "\n\r\"\\$"[escape];
    if (escape != std::string_view::npos) ++at;
  }
  if (at == text.size()) return fail("the quote is never closed");
  assignment.written = take(text, at + 1);
  assignment.refers = quote == '"' && !contains(assignment.written, "\\$") &&
                      refers_to_a_variable(assignment.value);
  const std::string_view rest = trim(take(text, text.find('\n')));
  if (!rest.empty() && rest != ";" && !rest.starts_with('#'))
    assignment.problem = "text follows the closing quote";
  return done;
}

Status read_assignment(std::string_view& text, Assignment& assignment) {
  assignment.exported = text.starts_with("export ") || text.starts_with("export\t");
  if (assignment.exported) skip_blanks(text = text.substr(6));
  const std::string_view name = trim(take(text, text.find_first_of("=\n")));
  if (!text.starts_with('=') || text.starts_with("==") || !is_word(name, "_.-")) {
    assignment.problem = "it is not NAME=VALUE";
    take(text, text.find('\n'));
    return done;
  }
  assignment.name = name;
  text.remove_prefix(1);
  const std::string_view line = text.substr(0, text.find('\n'));
  skip_blanks(text);
  if (text.starts_with('"') || text.starts_with('\'') || text.starts_with('`'))
    return read_quoted(text, assignment);
  take(text, text.find('\n'));
  assignment.written = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
  assignment.value = assignment.written;
  assignment.refers = refers_to_a_variable(assignment.value);
  if (assignment.value.starts_with("\u201C") || assignment.value.starts_with("\u2018")) {
    assignment.problem = "these are typographic quotes; use plain ones";
  } else if (const size_t blank = assignment.value.find_first_of(" \t;");
             blank != std::string::npos && assignment.value.find('=', blank) != std::string::npos) {
    assignment.problem = "it may be two assignments; put the value in quotes";
  }
  return done;
}

}  // namespace

Result<std::vector<Assignment>> parse_env_file(const std::string& name, std::string_view bytes) {
  const auto whole = as_plain_text(bytes);
  if (!whole) return whole.error().within(name);
  std::vector<Assignment> assignments;
  std::string_view text = *whole;
  for (size_t line = 1; !text.empty();) {
    const std::string_view before = text;
    skip_blanks(text);
    if (text.empty() || text[0] == '#' || text[0] == '\n') {
      take(text, text.find('\n'));
      take(text, 1);
    } else {
      Assignment assignment{.line = line};
      if (const Status read = read_assignment(text, assignment); !read) {
        return fail(Fault::Invalid, "{}:{}: {}", name, line, read.error().message);
      }
      // The last line of a key that lacks its quotes can end in '=', and is no name to be shown.
      if (assignment.value.empty() && !assignments.empty() && assignments.back().name.empty()) {
        assignment = {.line = line, .problem = assignments.back().problem};
      }
      assignments.push_back(std::move(assignment));
    }
    line += std::count(before.begin(), before.end() - text.size(), '\n');
  }
  return assignments;
}

ShownEnvFile show_env_file(const std::vector<Assignment>& assignments,
                           const StringMap& replacements, const Strings& shown) {
  ShownEnvFile file;
  std::set<std::string> noted;
  for (const Assignment& assignment : assignments) {
    const std::string name =
        assignment.name.empty() ? fmt::format("line {}", assignment.line) : assignment.name;
    const auto replacement = replacements.find(name);
    const bool is_shown = std::any_of(shown.begin(), shown.end(), [&](const std::string& glob) {
      return matches_glob(glob, name);
    });
    // An empty replacement marks a secret that has no placeholder.
    const bool withheld =
        replacement != replacements.end() ? replacement->second.empty() : !is_shown;
    if ((withheld && !assignment.value.empty()) || !assignment.problem.empty()) {
      file.text += fmt::format("# {} is withheld by Paddock\n", name);
      if (noted.insert(name).second) file.withheld.push_back(name);
    } else {
      file.text +=
          fmt::format("{}{}={}\n", assignment.exported ? "export " : "", name,
                      replacement != replacements.end() ? replacement->second : assignment.written);
    }
  }
  return file;
}

}  // namespace paddock::profiles
