#include "plan/masks.h"

#include <algorithm>

#include "base/files.h"
#include "base/unix_socket.h"
#include "profiles/loader.h"

namespace paddock::plan {
namespace {

// These lie in the jail's small root.
constexpr size_t max_fixed_bytes = mib;

std::string tidy_path(const Sandbox& sandbox, const std::string& typed) {
  return normalize_url_path(replace_all(
      profiles::resolve_path(typed, sandbox.settings.home, sandbox.project), "%", "%25"));
}

bool is_shown_by(const jail::Layout& layout, const std::string& path) {
  const auto shows = [&](const std::string& tree) { return is_within(path, tree); };
  return std::ranges::any_of(layout.readable.paths, shows) ||
         std::ranges::any_of(layout.writable.paths, shows);
}

}  // namespace

std::shared_ptr<const secrets::Masker> masker_for(const StateFolder& state,
                                                  const Sandbox& sandbox) {
  return sandbox.is_copy() ? nullptr
                           : secrets::Masker::of(sandbox.profile, state.masking(), sandbox.project);
}

std::shared_ptr<secrets::StandIns> stand_ins_for(const StateFolder& state, const Sandbox& sandbox,
                                                 std::shared_ptr<const secrets::Masker> masker,
                                                 const workspace::Guard::Scope& guarded) {
  if (!masker) return nullptr;
  Strings roots{sandbox.project};
  if (const auto repository = workspace::repository_outside(sandbox.project))
    roots.push_back(*repository);
  if (const auto named = workspace::follow_git_pointer(join_path(sandbox.project, ".git"));
      named && contains(guarded.roots, *named))
    roots.push_back(*named);
  // A further repository that the jail may write is a project too.
  for (const std::string& root : guarded.roots) {
    if (!is_within_any(root, roots) && exists(root + "/.git")) roots.push_back(root);
  }
  return std::make_shared<secrets::StandIns>(
      std::move(masker), secrets::StandIns::Place{state.sandbox(sandbox.id), sandbox.settings.home,
                                                  std::move(roots), guarded.read_only});
}

bool is_in_cache(const Sandbox& sandbox, const std::string& path) {
  return std::ranges::any_of(sandbox.profile.files.cache, [&](const std::string& typed) {
    return is_within(path, "/" + join(split(tidy_path(sandbox, typed), "/"), "/"));
  });
}

bool is_named_by_profile(const Sandbox& sandbox, const std::string& path) {
  const auto names_it = [&](const std::string& typed) {
    const std::string whole = tidy_path(sandbox, typed);
    const auto real = real_path(whole);
    return (real && *real == path) || (!typed.ends_with('*') && matches_glob(whole, path));
  };
  return std::ranges::any_of(sandbox.profile.files.read, names_it) ||
         std::ranges::any_of(sandbox.profile.files.write, names_it);
}

Result<secrets::StandIns::News> add_masks(const Sandbox& sandbox, secrets::StandIns& stand_ins,
                                          Strings paths, jail::Layout& layout) {
  std::erase_if(paths, [&](const std::string& path) { return is_in_cache(sandbox, path); });
  ASSIGN(auto news, stand_ins.begin(paths));
  layout.masked_source = stand_ins.folder();
  for (const secrets::StandIns::Cover& cover : news.covers) {
    if (is_shown_by(layout, cover.path) && !is_in_cache(sandbox, cover.path))
      layout.masked[cover.path] = {cover.name, cover.writable};
  }
  // An example is soon copied, filled in and edited again.
  layout.relays_renames = std::ranges::any_of(news.covers, &secrets::StandIns::Cover::writable) ||
                          std::ranges::any_of(paths, [&](const auto& path) {
                            return stand_ins.masker().is_example(path);
                          });
  return news;
}

Status add_fixed_masks(const secrets::Masker& masker, const Strings& paths, const Strings& roots,
                       jail::Layout& layout) {
  ASSIGN(const auto findings, secrets::survey(masker, paths, roots, secrets::Pipes::Hide));
  size_t bytes = 0;
  for (const secrets::Finding& finding : findings) {
    if (!finding.is_covered() || !is_shown_by(layout, finding.path)) continue;
    layout.hidden.try_emplace(finding.path, false);
    bytes += finding.view.masked.text.size() + (4 * kib);
    if (bytes <= max_fixed_bytes) layout.stand_ins[finding.path] = finding.view.masked.text;
  }
  return done;
}

Strings close_doors(const Sandbox& sandbox, const workspace::Guard::Noticed& noticed,
                    jail::Layout& layout) {
  Strings doors = noticed.sockets;
  // A socket that nobody serves never is again, and the agent may want to make its own there.
  std::erase_if(doors, [](const std::string& path) { return !is_served(path); });
  doors.insert(doors.end(), noticed.pipes.begin(), noticed.pipes.end());
  std::erase_if(doors, [&](const std::string& path) {
    return layout.masked.contains(path) || layout.hidden.contains(path) ||
           !is_shown_by(layout, path) || is_in_cache(sandbox, path) ||
           is_named_by_profile(sandbox, path);
  });
  for (const std::string& path : doors) layout.hidden[path] = false;
  return doors.empty() ? Strings() : Strings{describe_doors(sandbox, doors)};
}

std::string describe_doors(const Sandbox& sandbox, const Strings& paths) {
  Strings names;
  for (const std::string& path : paths) {
    const bool inside = is_within(path, sandbox.project);
    names.push_back(inside ? path.substr(join_path(sandbox.project, "").size()) : path);
  }
  return fmt::format(
      "covered {}, since a socket or a pipe leads out of the jail; a profile's files.write opens "
      "one",
      printable(shorten(join(names, ", "), 400)));
}

Status hide_safekeeping(const Sandbox& sandbox, jail::Layout& layout) {
  if (sandbox.in_service()) return done;
  // A link may be on the way to the part of the path that is there.
  const std::string typed = secrets::Safekeeping::folder_in(sandbox.settings.home);
  std::string there = typed;
  while (!exists(there)) there = parent_of(there);
  ASSIGN(const std::string real, real_path(there));
  const std::string folder =
      (real == "/" ? "" : real) + typed.substr(there == "/" ? 0 : there.size());
  if (!is_shown_by(layout, folder)) return done;
  TRY(make_private_folders(folder));
  layout.hidden[folder] = true;
  return done;
}

std::vector<secrets::FoundKey> keys_behind_copy(const StateFolder& state, const Sandbox& sandbox) {
  // A broad one may be no more than the folder in which it was imported or cloned.
  if (!sandbox.is_copy() || sandbox.in_service() || sandbox.settings.broad ||
      !sandbox.has_project() || !std::holds_alternative<store::Agent>(sandbox.role))
    return {};
  const auto masker = secrets::Masker::of(sandbox.profile, state.masking(), sandbox.project);
  if (!masker) return {};
  const auto findings = secrets::survey_project(*masker, secrets::Pipes::Hide);
  return findings ? secrets::keys_in(*masker, *findings) : std::vector<secrets::FoundKey>();
}

}  // namespace paddock::plan
