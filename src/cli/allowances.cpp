#include "cli/allowances.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "base/files.h"
#include "cli/output.h"
#include "policy/presets.h"
#include "profiles/loader.h"
#include "profiles/providers.h"

namespace paddock::cli {
namespace {

constexpr std::string_view preset_mark = "preset ";
constexpr std::string_view allowances_heading =
    "# Written by `paddock allow`. Delete a line to take it back; one that is added does not "
    "count.\n";

Result<Strings> read_allowances(const std::string& file) {
  Strings entries;
  if (!exists(file)) return entries;
  ASSIGN(const std::string text, read_file(file, profiles::max_profile_bytes));
  for (const std::string& line : split(text, "\r\n")) {
    if (!trim(line).empty() && !trim(line).starts_with('#')) entries.emplace_back(trim(line));
  }
  return entries;
}

// Whether that changed the file.
Result<bool> set_allowance(const std::string& file, const std::string& entry, bool is_wanted) {
  ASSIGN(Strings entries, read_allowances(file));
  if (contains(entries, entry) == is_wanted) return false;
  std::erase(entries, entry);
  if (is_wanted) entries.push_back(entry);
  std::string text(allowances_heading);
  for (const std::string& kept : entries) text += kept + "\n";
  TRY(make_private_folders(parent_of(file)));
  TRY(replace_file(file, text));
  return true;
}

Result<bool> set_in_all(const StateFolder& state, const Strings& files, const std::string& entry,
                        bool is_wanted) {
  ASSIGN(const Fd lock, open_file(state.path() + "/allowed.lock", O_RDWR | O_CREAT, 0600));
  if (flock(lock.get(), LOCK_EX) != 0) return os_error("cannot lock the list of what is allowed");
  bool changed = false;
  for (const std::string& file : files) {
    ASSIGN(const bool this_one, set_allowance(file, entry, is_wanted));
    changed = changed || this_one;
  }
  return changed;
}

Result<policy::Profile> profile_of_preset(const std::string& name) {
  if (!policy::presets().contains(name)) return fail("no preset is called {}", printable(name));
  // The hosts of npm and apt come from the user's own configuration.
  profiles::Loader loader(home_folder());
  TRY(loader.add(name));
  if (profiles::has_provider(loader.layers()))
    return fail("{0} replaces the agent's provider, which only a new sandbox can; use `-p {0}`",
                name);
  return policy::combine(loader.layers());
}

}  // namespace

Result<std::string> Allowances::entry_for(const std::string& typed) {
  const std::string name = typed.substr(typed.starts_with(preset_mark) ? preset_mark.size() : 0);
  if (policy::is_preset(name)) return entry_for_preset(lower(name));
  TRY(policy::allow_layer({typed}));
  return policy::Rule::parse(typed)->text();
}

Result<Strings> Allowances::rules_of(const std::string& entry) {
  if (!entry.starts_with(preset_mark)) return Strings{entry};
  ASSIGN(const policy::Profile profile, profile_of_preset(entry.substr(preset_mark.size())));
  Strings rules;
  for (const policy::Rule& rule : profile.network.allow) rules.push_back(rule.text());
  return rules;
}

// A folder of settings may be some jail's project, as one of dotfiles is. So an entry there counts
// only if the state folder, which no jail sees, has it too.
Strings Allowances::files_of(Scope scope) const {
  if (scope == Scope::Project) return {state_.project(project_) + "/allowed"};
  return {home_folder() + "/.config/paddock/allowed", state_.path() + "/allowed"};
}

Result<Strings> Allowances::list(Scope scope) const {
  const Strings files = files_of(scope);
  ASSIGN(Strings entries, read_allowances(files.front()));
  if (files.size() == 1 || entries.empty()) return entries;
  ASSIGN(const Strings confirmed, read_allowances(files.back()));
  const size_t foreign =
      std::erase_if(entries, [&](const std::string& one) { return !contains(confirmed, one); });
  if (foreign > 0) {
    say(
        fmt::format("{} has {} of its lines from elsewhere, and they do not count; delete them, or "
                    "add each with `paddock allow --always`",
                    files.front(), foreign));
  }
  return entries;
}

Status Allowances::add(Scope scope, const std::string& entry) const {
  TRY(set_in_all(state_, files_of(scope), entry, true));
  return done;
}

Result<bool> Allowances::remove(Scope scope, const std::string& entry) const {
  return set_in_all(state_, files_of(scope), entry, false);
}

Status add_allowances(std::vector<policy::Layer>& layers, const std::string& project,
                      const StateFolder& state) {
  using Scope = Allowances::Scope;
  const Allowances allowances(state, project);
  profiles::Loader loader(home_folder(), project);
  std::vector<policy::Layer> added;
  for (const Scope scope : {Scope::Always, Scope::Project}) {
    const std::string name = scope == Scope::Always ? "allow --always" : "allow --project";
    ASSIGN(const Strings entries, allowances.list(scope));
    Strings rules;
    for (const std::string& entry : entries) {
      if (!entry.starts_with(preset_mark)) {
        rules.push_back(entry);
      } else if (const std::string preset = entry.substr(preset_mark.size());
                 policy::is_preset(preset)) {
        TRY(loader.add(preset));
      } else {
        say(fmt::format("{}: no preset is called {}", name, preset));
      }
    }
    if (rules.empty()) continue;
    auto layer = policy::allow_layer(rules);
    if (!layer) return layer.error().within(name);
    added.push_back({name, layer->text});
  }
  for (const policy::Layer& layer : loader.layers()) {
    if (std::ranges::count(layers, layer.name, &policy::Layer::name) == 0) added.push_back(layer);
  }
  // They come first, so that a preset's settings give way to those that the user wrote.
  layers.insert(layers.begin(), added.begin(), added.end());
  return done;
}

std::optional<std::string> preset_covering(const std::string& host) {
  const auto endpoint = policy::parse_endpoint(host, 443);
  if (!endpoint) return std::nullopt;
  for (const auto& [name, text] : policy::presets()) {
    const auto profile = profile_of_preset(name);
    if (!profile || !profile->agent.commands.empty()) continue;
    for (const policy::Rule& rule : profile->network.allow) {
      if (rule.host == endpoint->host && rule.covers(*endpoint)) return name;
    }
  }
  return std::nullopt;
}

}  // namespace paddock::cli
