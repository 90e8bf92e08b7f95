#include "policy/push.h"

#include <algorithm>
#include <array>

#include "policy/toml_reader.h"

namespace paddock::policy {
namespace {

// A forge shows "git@host:path" and "ssh://git@host/path" beside its https URL.
std::string without_ssh(std::string_view text) {
  const bool is_url = lower(text).starts_with("ssh://");
  if (!is_url && !text.starts_with("git@")) return std::string(text);
  if (is_url) text.remove_prefix(6);
  if (const size_t at = text.find('@'); at < text.find('/')) text.remove_prefix(at + 1);
  const std::string_view host = text.substr(0, text.find_first_of(":/"));
  const size_t path = is_url ? text.find('/') : host.size();
  if (path >= text.size()) return std::string(host);
  return fmt::format("{}/{}", host, join(split(text.substr(path + 1), "/"), "/"));
}

// The rules of git-check-ref-format, but for '*'.
bool is_well_formed(std::string_view ref) {
  const auto forbidden = [](char c) {
    return static_cast<unsigned char>(c) <= ' ' || c == 0x7F ||
           std::string_view("~^:?[\\").find(c) != std::string_view::npos;
  };
  const auto holds = [&](const char* part) { return contains(ref, std::string_view(part)); };
  return ref.starts_with("refs/") && std::ranges::none_of(ref, forbidden) &&
         std::ranges::none_of(std::array{"..", "//", "/.", "@{", ".lock/"}, holds) &&
         !ref.ends_with('/') && !ref.ends_with('.') && !ref.ends_with(".lock");
}

Result<std::string> parse_ref_glob(std::string_view typed) {
  const std::string_view name = trim(typed);
  std::string glob = fmt::format("{}{}", name.starts_with("refs/") ? "" : "refs/heads/", name);
  if (is_well_formed(glob) && !name.starts_with('!') && !name.starts_with('+')) return glob;
  return fail(R"("{}" is not a branch or a ref; write it like "agent/**" or "refs/tags/v*")", name);
}

}  // namespace

Result<PushRule> PushRule::parse(std::string_view repository) {
  std::string text = without_ssh(trim(repository));
  while (text.ends_with('/')) text.pop_back();
  if (text.ends_with(".git") && contains(text, "/")) text.resize(text.size() - 4);
  ASSIGN(Rule rule, Rule::parse(text));
  if (!rule.methods.empty() || rule.names_many_hosts()) {
    return fail(Fault::Invalid, R"(name one host and a repository, as in "github.com/acme/app")");
  }
  return PushRule{std::move(rule)};
}

std::string PushRule::text() const {
  return "git.push " + repository.text();
}

bool PushRule::grants(const RequestReadings& request) const {
  const std::string base = repository.path.empty() ? "/**" : repository.path;
  const StringMap git_routes{
      {"info/refs", "GET"}, {"git-upload-pack", "POST"}, {"git-receive-pack", "POST"}};
  for (const char* suffix : {"", ".git"}) {
    for (const auto& [name, method] : git_routes) {
      const Rule step{.methods = {method}, .path = fmt::format("{}{}/{}", base, suffix, name)};
      if (request.surely_match(step)) return true;
    }
  }
  return false;
}

bool may_update(const Strings& globs, std::string_view ref) {
  return is_well_formed(ref) && ref.find('*') == std::string_view::npos &&
         std::ranges::any_of(globs, [&](const std::string& one) { return matches_glob(one, ref); });
}

void name_own_refs(std::vector<PushRule>& rules, const std::string& sandbox) {
  for (PushRule& rule : rules) {
    for (std::string& ref : rule.refs) ref = replace_all(ref, "@SANDBOX@", sandbox);
  }
}

void read_push_rules(TomlTable& table, std::vector<PushRule>& rules, Strings& places) {
  for (const std::string& key : table.keys()) {
    Strings refs;
    table.entry(key, [&](const std::string& text) -> Status {
      ASSIGN(std::string glob, parse_ref_glob(text));
      refs.push_back(std::move(glob));
      return done;
    });
    if (const auto rule = PushRule::parse(key)) {
      rules.push_back({rule->repository, std::move(refs)});
      places.push_back(table.place(key));
    } else {
      table.problem(key, rule.error().message);
    }
  }
}

}  // namespace paddock::policy
