#include "profiles/mirrors.h"

#include "base/files.h"
#include "base/process.h"
#include "base/units.h"
#include "base/url_parts.h"

namespace paddock::profiles {
namespace {

constexpr int max_links = 40;

std::string work_tree_here(const std::string& home) {
  const auto here = real_path(".");
  if (!here) return "/";
  for (std::string folder = *here; !is_within(home, folder) && folder != "/" && folder != "/tmp";
       folder = parent_of(folder)) {
    if (exists(folder + "/.git")) return folder;
  }
  return *here;
}

// The system's folders stay read-only even in a jail whose project is "/".
bool is_in_project(const std::string& path, const std::string& project) {
  if (project != "/") return is_within(path, project);
  return !is_within_any(path, {"/bin", "/etc", "/lib", "/sbin", "/usr", "/var"});
}

}  // namespace

ClientSetup ClientSetup::of_caller(const std::string& home, const std::string& project) {
  ClientSetup setup{home, project, whole_environment()};
  if (project.empty()) {
    setup.project = work_tree_here(home);
    setup.environment.erase("PATH");
  }
  return setup;
}

bool ClientSetup::agent_controls(const std::string& path) const {
  if (!path.starts_with('/')) return true;
  Strings left = split(path, "/");
  std::string reached = "/";
  for (int links = 0; !left.empty();) {
    const std::string name = left.front();
    left.erase(left.begin());
    if (name == ".") continue;
    reached = name == ".." ? parent_of(reached) : join_path(reached, name);
    if (reached != "/" && is_in_project(reached, project)) return true;
    const auto target = read_link(reached);
    if (!target) continue;
    if (++links > max_links) return true;
    const Strings steps = split(*target, "/");
    left.insert(left.begin(), steps.begin(), steps.end());
    reached = target->starts_with('/') ? "/" : parent_of(reached);
  }
  return false;
}

Result<std::string> ClientSetup::read(const std::string& path) const {
  if (path == "/dev/null" || !exists(path)) return std::string();
  if (agent_controls(path)) {
    return fail(Fault::Denied, "{} is in the project, where the agent could have written it", path);
  }
  return read_file(path, 1 * mib);
}

Result<Mirror> Mirror::parse(std::string_view text) {
  const auto parts = UrlParts::split(text, "/");
  if (!parts || !parts->is_http()) {
    return fail(Fault::Invalid, "its address must start with https:// or http://");
  }
  std::string place = parts->host_and_port + parts->path_and_query;
  while (place.ends_with('/')) place.pop_back();
  // A space or a star would make the rule say more than the address does.
  const auto root = policy::Rule::parse(place);
  if (!root || !is_word(place, "-._~:/[]%+@=,")) {
    return fail(Fault::Invalid, "its address must be a host with an optional port and plain path");
  }
  return Mirror{fmt::format("{}://{}/", parts->scheme, place), *root};
}

std::string Mirror::rule(std::string_view methods, std::string_view path) const {
  return fmt::format("{} {}{}", methods, root.text(), path);
}

std::string toml_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    const bool control = static_cast<unsigned char>(c) < ' ' || c == '\x7f';
    quoted += control ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return quoted + '"';
}

std::string toml_list(const Strings& items) {
  Strings quoted;
  for (const std::string& item : items) {
    if (!contains(quoted, toml_string(item))) quoted.push_back(toml_string(item));
  }
  return fmt::format("[{}]", join(quoted, ", "));
}

}  // namespace paddock::profiles
