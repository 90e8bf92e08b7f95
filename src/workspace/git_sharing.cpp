#include "workspace/git_sharing.h"

#include <algorithm>

namespace paddock::workspace {
namespace {

bool is_ref_name(std::string_view name) {
  return !name.empty() && name.size() <= 256 && printable(name) == name &&
         name.find_first_of(" \"\\:") == std::string_view::npos && !contains(name, "..");
}

// With no password, no helper's name, and nothing that ssh could take for an option. A folder is
// none, since a push there would run its hooks.
bool is_plain_address(std::string_view url) {
  for (const std::string_view start : {"https://", "ssh://git@", "git@"}) {
    if (!url.starts_with(start)) continue;
    const std::string_view rest = url.substr(start.size());
    return rest.size() <= 256 && is_word(rest, "-_.~/:") && is_word(rest.substr(0, 1), "") &&
           !contains(rest, "::") && !contains(rest, ":-") &&
           (start != "git@" || is_word(rest.substr(0, rest.find(':')), "-.")) &&
           rest.find_first_of(":/") != std::string_view::npos;
  }
  return false;
}

bool is_preference(const GitConfig::Key& key, const std::string& value) {
  static const Strings switches = split(
      "pull.rebase pull.ff push.autosetupremote rebase.autostash rebase.autosquash rerere.enabled "
      "core.quotepath",
      " ");
  if (key.text() == "lfs.repositoryformatversion") return value == "0";
  if (key.text() == "pull.ff" && value == "only") return true;
  return contains(switches, key.text()) && (value == "true" || value == "false");
}

class Sharing {
 public:
  Sharing(const GitConfig& host, const GitConfig::Settings& changes)
      : host_(host), changes_(changes) {
    for (const auto& [key, values] : host.settings()) {
      has_remotes_ = has_remotes_ || (key.section == "remote" && key.subsection);
      has_includes_ = has_includes_ || key.section.starts_with("include");
    }
  }

  GitConfig::Settings choose() {
    // The branches depend on the remotes.
    for (const auto& [key, values] : changes_) {
      if (key.section == "remote" && key.name == "url") add_remote(key, values);
    }
    for (const auto& [key, values] : changes_) {
      if (is_harmless(key, values) && is_harmless(key, host_.values(key))) chosen_[key] = values;
    }
    return std::move(chosen_);
  }

 private:
  const Strings& afterwards(const GitConfig::Key& key) const {
    return chosen_.contains(key) ? chosen_.at(key) : host_.values(key);
  }

  void add_remote(const GitConfig::Key& key, const Strings& urls) {
    const std::string name = key.subsection.value_or("");
    // An included file may have a remote of that name. "origin" is where pushes go by default.
    if (!is_word(name, "-_") || has_includes_ || (has_remotes_ && name == "origin") ||
        urls.size() != 1 || !is_plain_address(urls[0]))
      return;
    const auto names_it = [&](const auto& setting) {
      return (setting.first.section == "remote" && setting.first.subsection == name) ||
             contains(setting.second, name);
    };
    if (std::ranges::any_of(host_.settings(), names_it) || ++added_ > max_added_remotes) return;
    chosen_[key] = urls;
    if (has_remotes_) chosen_[{"remote", name, "skipfetchall"}] = {"true"};
  }

  // Whether both sides mean the same place by that name.
  bool is_in_common(const std::string& remote) const {
    const GitConfig::Key url{"remote", remote, "url"};
    return !afterwards(url).empty() && (!changes_.contains(url) || chosen_.contains(url));
  }

  bool may_be_followed(const std::string& remote) const {
    return remote == "." || (is_word(remote, "-_.") && is_in_common(remote) &&
                             afterwards({"remote", remote, "skipfetchall"}).empty());
  }

  bool is_harmless(const GitConfig::Key& key, const Strings& values) const {
    return (values.size() <= 1 || key.name == "fetch") &&
           std::ranges::all_of(values, [&](const auto& value) { return is_harmless(key, value); });
  }

  bool is_harmless(const GitConfig::Key& key, const std::string& value) const {
    if (!key.subsection) return is_preference(key, value);
    if (!is_ref_name(*key.subsection) || printable(value) != value) return false;
    if (key.section == "branch") return is_harmless_for_branch(key, value);
    if (key.section == "remote") return key.name == "fetch" && only_tracks(*key.subsection, value);
    if (key.section != "submodule") return false;
    if (key.name == "url") return host_.values(key).empty() && is_plain_address(value);
    return key.name == "active" && value == "true" &&
           is_plain_address(latest({key.section, key.subsection, "url"}));
  }

  // As the jail has it.
  std::string latest(const GitConfig::Key& key) const {
    const Strings& values = changes_.contains(key) ? changes_.at(key) : host_.values(key);
    return values.empty() ? "" : values.back();
  }

  bool is_harmless_for_branch(const GitConfig::Key& key, const std::string& value) const {
    const GitConfig::Key remote{key.section, key.subsection, "remote"};
    // Half of an upstream would name a branch of the wrong remote.
    Strings remotes = host_.values(remote);
    if (!latest(remote).empty()) remotes.push_back(latest(remote));
    if (!std::ranges::all_of(remotes, [&](const auto& name) { return may_be_followed(name); }))
      return false;
    if (key.name == "remote" || key.name == "pushremote") return may_be_followed(value);
    if (key.name == "rebase") return value == "true" || value == "false";
    if (key.name == "merge") return value.starts_with("refs/") && is_ref_name(value);
    return key.name == "vscode-merge-base" && is_ref_name(value);
  }

  bool only_tracks(const std::string& remote, std::string_view refspec) const {
    constexpr std::string_view heads = "+refs/heads/";
    if (!refspec.starts_with(heads) || !is_in_common(remote)) return false;
    const std::string_view branch = refspec.substr(heads.size(), refspec.find(':') - heads.size());
    return is_ref_name(branch) &&
           refspec == fmt::format("{}{}:refs/remotes/{}/{}", heads, branch, remote, branch);
  }

  static constexpr int max_added_remotes = 16;

  const GitConfig& host_;
  const GitConfig::Settings& changes_;
  GitConfig::Settings chosen_;
  bool has_remotes_ = false;
  bool has_includes_ = false;
  int added_ = 0;
};

}  // namespace

GitConfig::Settings harmless_to_host(const GitConfig& host, const GitConfig::Settings& changes) {
  return Sharing(host, changes).choose();
}

}  // namespace paddock::workspace
