#include "plan/tools/toolchains.h"

#include <algorithm>

#include "base/crypto.h"
#include "policy/toml_reader.h"

namespace paddock::plan {
namespace {

constexpr const char* aside_folder = "/run/paddock/host";
constexpr size_t max_tool_settings_bytes = 64 * kib;

std::string as_literal_glob(const std::string& path) {
  std::string glob;
  for (const char letter : path) {
    if (contains("*?[\\", std::string_view(&letter, 1))) glob += '\\';
    glob += letter;
  }
  return glob;
}

// Null if the text is no TOML.
std::optional<std::string> keep_toml_tables(std::string text, const Strings& kept) {
  for (bool changed = true; changed;) {
    bool parsed = false;
    changed = false;
    std::string rest;
    // Every key counts as unknown here.
    ignore(policy::TomlTable::read_document("", text, [&](policy::TomlTable& root) {
      parsed = true;
      const Strings keys = root.keys();
      const auto other =
          std::ranges::find_if(keys, [&](const std::string& key) { return !contains(kept, key); });
      changed = other != keys.end();
      rest = root.text_without(changed ? *other : "");  // which also drops the comments
    }));
    if (!parsed) return std::nullopt;
    text = std::move(rest);
  }
  return text;
}

}  // namespace

ToolchainPlanner::ToolchainPlanner(const StateFolder& state, const Sandbox& sandbox,
                                   const StringMap& caller, ToolView& view, jail::Layout& layout,
                                   StringMap& environment, Strings& notices)
    : keys_(sandbox.profile.secrets),
      caller_(caller),
      view_(view),
      layout_(layout),
      environment_(environment),
      notices_(notices),
      // What a copy's jail writes must not reach the jails that work in the project itself.
      stores_((sandbox.is_copy() ? state.sandbox(sandbox.id) : state.project(sandbox.project)) +
              "/stores") {
  for (const auto* all : {&sandbox.profile.personal.toolchains, &policy::shipped_toolchains()}) {
    for (const auto& [name, toolchain] : *all) known_.emplace_back(&name, &toolchain);
  }
}

// Empty if it starts with a variable that names no path.
std::string ToolchainPlanner::expand(const std::string& typed, const std::string& root) const {
  if (typed.starts_with("~/")) return view_.home() + typed.substr(1);
  if (!typed.starts_with('$')) return join_path(root, typed);
  const size_t end = std::min(typed.find('/'), typed.size());
  const auto found = caller_.find(typed.substr(1, end - 1));
  const bool is_path = found != caller_.end() && found->second.starts_with('/');
  return is_path ? found->second + typed.substr(end) : "";
}

Strings ToolchainPlanner::matches(const std::string& typed, const std::string& root) const {
  const std::string path = expand(typed, root);
  if (path.empty()) return {};
  const size_t star = typed.find('*');
  if (star == std::string::npos) return exists(path) ? Strings{path} : Strings();
  const size_t literal = path.size() - std::min(path.size(), typed.size() - star);
  return expand_glob(as_literal_glob(path.substr(0, literal)) + path.substr(literal));
}

bool ToolchainPlanner::is_marked(const Root& root) const {
  return std::ranges::any_of(root.toolchain.markers, [&](const std::string& marker) {
    return !matches(marker, root.path).empty();
  });
}

Status ToolchainPlanner::add_installed() {
  for (const auto& [name, toolchain] : known_) {
    TRY(add_places(*name, *toolchain));
    pass_versions(*toolchain);
  }
  return done;
}

Status ToolchainPlanner::add_places(const std::string& name, const policy::Toolchain& toolchain) {
  Strings places = toolchain.roots;
  const std::string own_variable = "$" + toolchain.variable;
  if (!toolchain.variable.empty()) places.insert(places.begin(), own_variable);
  Strings seen;
  for (const std::string& place : places) {
    for (const std::string& path : matches(place, "")) {
      const auto traced = jail::trace_path(path);
      if (!traced || view_.agent_leads(*traced) || contains(seen, traced->real)) continue;
      seen.push_back(traced->real);
      const Root root{name, toolchain, traced->real};
      if (!toolchain.unusable.empty()) {
        unusable_[root.path] = toolchain.unusable;
        continue;
      }
      const bool is_there = view_.is_shown(root.path);
      if (!is_there && (view_.is_shared(root.path) || view_.agent_writes(root.path))) continue;
      const bool is_linked = view_.show_links(traced->links);
      // With markers the variable names the one in use, which a usual place need not be.
      if (!toolchain.variable.empty() && (toolchain.markers.empty() || place == own_variable))
        environment_.emplace(toolchain.variable, is_linked ? path : root.path);
      if (view_.agent_writes(root.path)) continue;
      if (!toolchain.markers.empty() && place == own_variable && !is_marked(root)) continue;
      if (toolchain.markers.empty() || place != own_variable) managed_.push_back(root.path);
      TRY(add_own_folders(root));
      add_parts(root);
      add_settings(root);
    }
  }
  return done;
}

bool ToolchainPlanner::add_if_marked(const std::string& folder, Trust trust) {
  if (view_.is_shared(folder) || view_.agent_writes(folder)) return false;
  const auto [entry, is_new] = examined_.try_emplace({folder, trust}, false);
  if (!is_new) return entry->second;
  for (const auto& [name, toolchain] : known_) {
    const Root root{*name, *toolchain, folder};
    if ((trust == Trust::Agent && !toolchain->runtime) || !is_marked(root)) continue;
    entry->second = true;
  }
  if (!entry->second) return false;
  // A conda environment is a Python too, and each kind has its own files to hide.
  for (const auto& [name, toolchain] : known_) {
    policy::Toolchain allowed = *toolchain;
    if (trust == Trust::Agent && !allowed.runtime) allowed.show.clear();
    if (const Root root{*name, allowed, folder}; is_marked(root)) add_parts(root);
  }
  return true;
}

void ToolchainPlanner::add_parts(const Root& root) {
  for (const std::string& typed : root.toolchain.show) {
    const bool follows = !contains(typed, "*") && is_managed(root.path);
    for (const std::string& path : matches(typed, root.path)) add_part(root, path, follows);
  }
  if (root.toolchain.aside && !view_.is_shown(root.path) && view_.may_show(root.path)) {
    aside_.push_back(root.path);
    layout_.shown[aside_folder + root.path] = root.path;
    layout_.why[aside_folder + root.path] = fmt::format("your {}", root.name);
  }
  for (const std::string& typed : root.toolchain.hide) {
    for (const std::string& path : matches(typed, root.path)) {
      const auto real = real_path(path);
      if (real && is_within(*real, root.path))
        view_.hide(*real, fmt::format("private to your {}", root.name));
    }
  }
}

// A manager's own folder may have been moved to another disk. A version that is a link may be
// anything, such as a checkout, and so counts only by its markers.
void ToolchainPlanner::add_part(const Root& root, const std::string& path, bool follows) {
  const auto traced = jail::trace_path(path);
  if (!traced || view_.agent_leads(*traced)) return;
  view_.show_links(traced->links);
  const bool is_linked = traced->real != path;
  if (!is_linked || follows) {
    view_.show(traced->real, fmt::format("your {}", root.name));
  } else if (is_managed(root.path) && !view_.is_shown(traced->real) &&
             !is_within(traced->real, root.path)) {
    add_if_marked(traced->real, Trust::User);
  }
}

Status ToolchainPlanner::add_own_folders(const Root& root) {
  for (const std::string& typed : root.toolchain.writes) {
    const std::string target = expand(typed, root.path);
    // A preset's cache may be there already, and no mount point can be made in a host's folder.
    if (target.empty() || layout_.own.contains(target) || view_.is_shown(target) ||
        !view_.may_show(target))
      continue;
    const std::string source = join_path(stores_, hex(sha256({target})).substr(0, 32));
    TRY(make_private_folders(source));
    layout_.own[target] = source;
    layout_.why[target] = fmt::format("a store for {}, apart from yours", root.name);
  }
  return done;
}

void ToolchainPlanner::add_settings(const Root& root) {
  const auto filled = [&](const std::string& text) {
    return replace_all(text, "$ROOT", root.path);
  };
  for (const auto& [name, value] : root.toolchain.env) environment_.emplace(name, filled(value));
  for (const auto& [typed, text] : root.toolchain.files)
    add_file(root, expand(typed, root.path), filled(text));
  for (const auto& [typed, tables] : root.toolchain.settings) {
    const std::string path = expand(typed, root.path);
    if (path.empty()) continue;
    const auto traced = jail::trace_path(path);
    if (!traced || view_.is_shown(path)) continue;
    std::optional<std::string> text;
    if (!view_.agent_leads(*traced) && view_.may_show(traced->real)) {
      if (auto read = read_file(traced->real, max_tool_settings_bytes))
        text = tables.empty() ? std::move(*read) : keep_toml_tables(std::move(*read), tables);
    }
    if (text && !keys_.finds_one_in(*text)) {
      add_file(root, path, std::move(*text));
    } else {
      notices_.push_back(
          fmt::format("left out {}, which {}; files.read shows it as it is", printable(path),
                      text ? "holds a key" : "is in the project, too large or not well-formed"));
    }
  }
}

void ToolchainPlanner::add_file(const Root& root, const std::string& path, std::string text) {
  if (!path.empty() && layout_.files.emplace(path, std::move(text)).second)
    layout_.why[path] = fmt::format("settings for your {}", root.name);
}

void ToolchainPlanner::pass_versions(const policy::Toolchain& toolchain) {
  for (const std::string& glob : toolchain.versions) {
    for (const auto& [name, value] : caller_) {
      if (!matches_glob(glob, name)) continue;
      if (is_word(value, "-_.+:,/@<>= ") && !contains(value, "://")) {
        environment_.emplace(name, value);
      } else if (!value.empty()) {
        notices_.push_back(
            fmt::format("left out {0}, which is no version; -e {0} passes it on", printable(name)));
      }
    }
  }
}

std::string ToolchainPlanner::why_unusable(const std::string& path) const {
  for (const auto& [root, why] : unusable_) {
    if (is_within(path, root)) return why;
  }
  return {};
}

bool ToolchainPlanner::is_aside(const std::string& path) const {
  return std::ranges::any_of(aside_,
                             [&](const std::string& root) { return is_within(root, path); });
}

}  // namespace paddock::plan
