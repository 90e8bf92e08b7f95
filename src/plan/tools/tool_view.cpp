#include "plan/tools/tool_view.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "secrets/stand_ins.h"

namespace paddock::plan {

ToolView::ToolView(const Sandbox& sandbox, jail::Layout& layout)
    : layout_(layout),
      home_(sandbox.settings.home),
      agent_trees_(layout.writable.paths.begin(), layout.writable.paths.end()) {
  if (sandbox.is_copy()) agent_trees_.push_back(sandbox.project);
}

bool ToolView::agent_leads(const jail::Traced& traced) const {
  return std::ranges::any_of(traced.links,
                             [&](const auto& link) { return agent_writes(link.first); });
}

bool ToolView::is_shown(const std::string& path) const {
  if (is_within_any(path, jail::system_folders())) return true;
  for (std::string place = path; place.size() > 1; place = parent_of(place)) {
    if (layout_.readable.paths.contains(place) || layout_.writable.paths.contains(place))
      return true;
    if (layout_.own.contains(place)) return false;
  }
  return false;
}

bool ToolView::is_shared(const std::string& folder) const {
  if (is_within(home_, folder)) return true;
  if (!is_within(folder, home_)) {
    return contains(split("/etc /mnt /opt /run /srv /tmp /var /var/tmp", " "), folder);
  }
  return contains(split("/.local /.local/share /.local/state /.config /.cache", " "),
                  folder.substr(home_.size()));
}

bool ToolView::is_taken(const std::string& path) const {
  if (!is_within(path, layout_.home)) return false;
  // An earlier jail leaves links, and empty files where it had mounts.
  struct stat info{};
  return lstat((layout_.home_source + path.substr(layout_.home.size())).c_str(), &info) == 0 &&
         !S_ISLNK(info.st_mode) && (!S_ISREG(info.st_mode) || info.st_size != 0);
}

bool ToolView::may_show(const std::string& path) const {
  const auto overlaps = [&](const std::string& other) {
    return is_within(path, other) || is_within(other, path);
  };
  return !is_shared(path) && !is_within_any(path, {"/proc", "/dev", "/sys", "/run/user"}) &&
         !overlaps(secrets::Safekeeping::folder_in(home_)) &&
         std::ranges::none_of(agent_trees_, overlaps) &&
         std::ranges::none_of(layout_.forbidden,
                              [&](const auto& entry) { return overlaps(entry.first); }) &&
         std::ranges::none_of(layout_.hidden,
                              [&](const auto& entry) { return is_within(path, entry.first); });
}

bool ToolView::show(const std::string& path, const std::string& why) {
  if (is_shown(path)) return true;
  if (!may_show(path)) return false;
  layout_.readable.paths.insert(path);
  layout_.why.emplace(path, why);
  return true;
}

// A link cannot take the place of a folder in which the jail has things of its own.
bool ToolView::may_link(const std::string& link) const {
  const auto has_beneath = [&](const StringMap& paths) {
    const auto next = paths.lower_bound(link + "/");
    return next != paths.end() && is_within(next->first, link);
  };
  return !is_shared(link) && !is_within_any(link, {"/proc", "/dev"}) && !agent_writes(link) &&
         !is_taken(link) && !has_beneath(layout_.own) && !has_beneath(layout_.files) &&
         !has_beneath(layout_.shown);
}

bool ToolView::show_links(const StringMap& links) {
  bool all = true;
  for (const auto& [link, target] : links) {
    if (layout_.readable.links.contains(link) || is_shown(link)) continue;
    if (may_link(link)) {
      layout_.readable.links.emplace(link, target);
    } else {
      all = false;
    }
  }
  return all;
}

bool ToolView::show_links_to(const jail::Traced& traced) {
  StringMap direct = traced.links;
  const size_t detours = std::erase_if(direct, [&](const auto& link) {
    if (is_shown(link.first)) return false;
    const auto real = real_path(link.first);
    return !real || !is_within(traced.real, *real);
  });
  return show_links(direct) && detours == 0;
}

void ToolView::hide(const std::string& path, const std::string& why) {
  if (!is_shown(path) || agent_writes(path)) return;
  layout_.hidden.try_emplace(path, false);
  layout_.why[path] = why;
}

}  // namespace paddock::plan
