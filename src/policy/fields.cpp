#include "policy/fields.h"

#include <cctype>

namespace paddock::policy {

using Accept = TomlTable::Accept;

Accept into(Strings& list) {
  return [&list](const std::string& text) -> Status {
    if (trim(text).empty() || text.find('\0') != std::string::npos) {
      return fail("an entry is empty or holds a NUL; remove it");
    }
    list.push_back(text);
    return done;
  };
}

Accept rules_into(std::vector<Rule>& rules) {
  return [&rules](const std::string& text) -> Status {
    ASSIGN(Rule rule, Rule::parse(text));
    rules.push_back(std::move(rule));
    return done;
  };
}

Accept hosts_into(std::vector<Rule>& rules) {
  return [&rules](const std::string& text) -> Status {
    TRY(rules_into(rules)(text));
    const Rule& rule = rules.back();
    if (rule.range) return fail("name a host or one address here, not a range");
    if (!rule.needs_request() && rule.host != "*") return done;
    return fail(R"(name a host here, with no method or path, as in "api.example.com")");
  };
}

Status check_variable_name(const std::string& name) {
  if (is_word(name, "_") && std::isdigit(static_cast<unsigned char>(name[0])) == 0) return done;
  return fail("a variable's name has only letters, digits and '_', as in GH_TOKEN");
}

Status check_snapshot_name(const std::string& name) {
  if (is_word(name, "-_") && name.size() <= 40) return done;
  return fail(Fault::Invalid, "a snapshot's name has up to 40 letters, digits, '-' and '_'");
}

Result<std::string> home_path(const std::string& text) {
  const Strings parts = split(text, "/");
  if (!text.starts_with("~/") || parts.size() < 2 || contains(parts, "..") ||
      contains(parts, ".") || text.find('\0') != std::string::npos)
    return fail(R"(name a path in the home folder, like "~/.agent/sessions")");
  return join(parts, "/");
}

}  // namespace paddock::policy
