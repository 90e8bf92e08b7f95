#include "secrets/survey.h"

#include <dirent.h>
#include <set>
#include "base/files.h"
#include "workspace/tree.h"

namespace paddock::secrets {
namespace {

std::string listed(const Strings& items, size_t most) {
  Strings shown;
  for (size_t i = 0; i < std::min(items.size(), most); ++i)
    shown.push_back(printable(shorten(items[i], 300)));
  return join(shown, ", ") +
         (items.size() > most ? fmt::format(" and {} more", items.size() - most) : "");
}

}  // namespace

Result<Findings> survey(const Masker& masker, const Strings& paths, const Strings& roots,
                        Pipes pipes) {
  Findings findings;
  workspace::TrackedFiles tracked;
  std::set<std::string> found;
  size_t covered = 0;
  for (const std::string& named : paths) {
    const auto path = read_link(named) ? real_path(named) : named;
    if (!path || !is_within_any(*path, roots) || found.contains(*path)) continue;
    Finding finding{.path = *path, .is_pipe = masker.is_secret_pipe(*path)};
    if (!finding.is_pipe) {
      ASSIGN(finding.view, masker.view(*path, tracked, named));
    } else if (pipes == Pipes::Read) {
      ASSIGN(finding.view, masker.view_pipe(*path));
    } else {
      finding.view = {.kind = View::Kind::Hidden, .why_hidden = "a pipe is read only at a start"};
    }
    if (!finding.is_covered() && !finding.view.shows_a_key && finding.view.open_values.empty())
      continue;
    if (finding.is_covered() && ++covered > max_masked_files) {
      return fail(Fault::TooLarge,
                  "more than {} files hold secrets, such as {}; name their folder in files.hide, "
                  "or in secrets.show_files",
                  max_masked_files, printable(masker.name_in_project(*path)));
    }
    found.insert(*path);
    findings.push_back(std::move(finding));
  }
  return findings;
}

Result<Findings> survey_project(const Masker& masker, Pipes pipes) {
  Strings paths;
  workspace::walk(masker.project(), [&](const std::string& path, unsigned char type) {
    if (masker.may_cover(path)) paths.push_back(path);
    return type != DT_DIR ||
           !(masker.is_passed_over(path + "/") || path.ends_with("/.git/objects"));
  });
  return survey(masker, paths, {masker.project()}, pipes);
}

Strings describe(const Masker& masker, const Findings& findings) {
  Strings masked;
  Strings hidden;
  Strings shown;
  size_t count = 0;
  for (const auto& [path, view, is_pipe] : findings) {
    const std::string name = masker.name_in_project(path);
    count += view.masked.keys.size();
    if (!view.masked.keys.empty())
      masked.push_back(fmt::format("{} ({})", name, names_of(view.masked.keys)));
    if (view.kind == View::Kind::Hidden)
      hidden.push_back(fmt::format("{} ({})", name, view.why_hidden));
    if (view.shows_a_key) shown.push_back(name);
  }
  Strings lines;
  if (!masked.empty()) {
    lines.push_back(fmt::format(
        "masked {} secret{} in {}; a profile's secrets.show shows one, and [secrets.keys] brokers "
        "one to a host",
        count, count == 1 ? "" : "s", listed(masked, 5)));
  }
  if (!hidden.empty()) {
    lines.push_back(fmt::format("hidden whole: {}; a profile's secrets.show_files shows one",
                                listed(hidden, 5)));
  }
  if (!shown.empty()) {
    lines.push_back(fmt::format(
        "the agent can read a key in {}, since tracked files and examples are not masked; move it "
        "to an untracked file",
        listed(shown, 5)));
  }
  return lines;
}

std::string names_of(const std::vector<Key>& keys) {
  Strings names;
  std::set<std::string> seen;
  for (const Key& key : keys) {
    const std::string name = key.name.empty() ? "a value" : shorten(key.name, 60);
    if (seen.insert(name).second) names.push_back(name);
  }
  return listed(names, 3);
}

}  // namespace paddock::secrets
