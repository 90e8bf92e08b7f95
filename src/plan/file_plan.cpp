#include "plan/file_plan.h"

#include <fcntl.h>

#include <algorithm>
#include "base/crypto.h"
#include "base/files.h"
#include "plan/git_files.h"
#include "plan/labels.h"
#include "plan/masks.h"
#include "plan/secrets.h"
#include "profiles/loader.h"
#include "workspace/guard.h"

namespace paddock::plan {
namespace {

// The jail's home has the caller's path, so that programs installed there keep theirs.
std::string jail_home(const std::string& home) {
  const bool usable = home.starts_with('/') && !contains(home, ":") && printable(home) == home &&
                      !contains(Strings{"/", "/tmp", "/var", "/var/tmp", "/run"}, home) &&
                      !is_within_any(home, jail::system_folders()) &&
                      !is_within_any(home, {"/dev", "/etc", "/proc", "/sys", usual_copy_target});
  return usable ? home : "/home/agent";
}

// "/" stands for its folders other than the system's, which stay as they are in any jail.
Strings trees_of_project(const std::string& project) {
  if (project != "/") return {project};
  Strings trees;
  for (const std::string& name : list_folder("/")) {
    const std::string path = "/" + name;
    if (is_folder(path) && !read_link(path) && !contains(jail::system_folders(), path) &&
        !contains(split("boot dev etc lost+found proc run snap sys tmp var", " "), name)) {
      trees.push_back(path);
    }
  }
  return trees;
}

std::string own_folder(const StateFolder& state, const Sandbox& sandbox) {
  return sandbox.is_build() ? sandbox.build()->folder : state.sandbox(sandbox.id);
}

std::string copy_source(const StateFolder& state, const Sandbox& sandbox) {
  return own_folder(state, sandbox) + sandbox.copy_subfolder();
}

class FilePlanner {
 public:
  FilePlanner(const StateFolder& state, const Sandbox& sandbox)
      : state_(state), sandbox_(sandbox), files_(sandbox.profile.files), layout_(plan_.layout) {}

  Result<FilePlan> plan(bool for_setup) {
    layout_.home = sandbox_.has_project() ? jail_home(sandbox_.settings.home) : lone_home;
    layout_.home_source = own_folder(state_, sandbox_) + "/home";
    layout_.why[layout_.home] = "the sandbox's own home folder, not yours";
    TRY(make_private_folders(state_.sandbox(sandbox_.id)));
    TRY(make_private_folders(layout_.home_source));
    if (!sandbox_.in_service() && sandbox_.has_project())
      write_label(state_, state_.project(sandbox_.project), sandbox_);
    layout_.forbidden = secret_files(sandbox_);
    layout_.forbidden[state_.path()] = "Paddock's state";
    if (sandbox_.settings.broad) layout_.hidden[state_.path()] = true;
    TRY(add_project());
    TRY(add_named_paths());
    TRY(add_caches());
    if (sandbox_.is_copy() && !for_setup) hide_in_copy();
    if (sandbox_.is_companion() && !sandbox_.in_service()) TRY(hide_as_from_agent());
    TRY(hide_safekeeping(sandbox_, layout_));
    if (!layout_.writable.paths.empty()) TRY(guard_host_trees());
    if (!for_setup && sandbox_.is_copy()) plan_.masks.keys = keys_behind_copy(state_, sandbox_);
    return std::move(plan_);
  }

 private:
  std::string resolve(const std::string& typed) const {
    return profiles::resolve_path(typed, sandbox_.settings.home, sandbox_.project);
  }
  Strings writable() const {
    return {layout_.writable.paths.begin(), layout_.writable.paths.end()};
  }

  Status add_project() {
    if (!sandbox_.has_project()) {
      // What a snapshot's set-up has installed may name the folders that it had then. Agents'
      // libraries, such as OpenAI's, also expect to work in this one.
      TRY(make_private_folders(layout_.own[usual_copy_target] =
                                   own_folder(state_, sandbox_) + "/workspace"));
      if (sandbox_.in_service() && !files_.snapshot.empty())
        layout_.links[sandbox_.settings.home] = lone_home;
      return done;
    }
    if (sandbox_.is_copy()) {
      layout_.why[sandbox_.copy_target()] = "a copy of the project";
      return make_private_folders(layout_.own[sandbox_.copy_target()] =
                                      copy_source(state_, sandbox_));
    }
    const std::string& project = sandbox_.project;
    if (!is_folder(project))
      return fail(Fault::Invalid, "the project {} is no longer there", project);
    for (const std::string& tree : trees_of_project(project)) {
      layout_.writable.paths.insert(tree);
      layout_.why[tree] = "the project";
    }
    if (const auto repository = workspace::repository_outside(project)) {
      layout_.writable.paths.insert(*repository);
      layout_.why[*repository] = "the project's git folder";
    }
    return done;
  }

  // A link that the agent could have made does not lead out of its trees.
  Status expose(const std::string& path, const Strings& trees, jail::Exposure& exposure) {
    const auto traced = jail::trace_path(path);
    if (!traced) {
      plan_.notices.push_back(fmt::format("left out of the jail: {}", traced.error().message));
      return done;
    }
    for (const auto& [link, target] : traced->links) {
      if (is_within_any(link, trees) && !is_within_any(traced->real, trees)) {
        return fail(Fault::Denied,
                    "{} is a link that the agent can change; put {} itself in the profile, if that "
                    "is what it should see",
                    link, traced->real);
      }
    }
    const char* why =
        &exposure == &layout_.writable ? "files.write or --write" : "files.read or --read";
    layout_.why.emplace(traced->real, why);
    for (const auto& [link, target] : traced->links) layout_.why.emplace(link, why);
    exposure.paths.insert(traced->real);
    exposure.links.insert(traced->links.begin(), traced->links.end());
    return done;
  }

  Strings matches_of(const Strings& patterns) const {
    Strings paths;
    for (const std::string& typed : patterns) {
      const std::string path = resolve(typed.ends_with("/**") ? parent_of(typed) : typed);
      const Strings found = exists(path) ? Strings() : expand_glob(path);
      paths.insert(paths.end(), found.begin(), found.end());
      if (found.empty()) paths.push_back(path);
    }
    return paths;
  }

  Status add_named_paths() {
    // Each writable path is judged against the others, by where they are written to be.
    const Strings to_write = matches_of(files_.write);
    Strings trees = writable();
    const Strings agents = sandbox_.agent_trees();
    trees.insert(trees.end(), agents.begin(), agents.end());
    for (const std::string& path : to_write) {
      const auto parent = real_path(parent_of(path));
      const auto real = real_path(path);
      if (real && parent && !is_within_any(join_path(*parent, name_of(path)), trees))
        trees.push_back(*real);
    }
    for (const std::string& path : to_write) TRY(expose(path, trees, layout_.writable));
    for (const std::string& path : matches_of(files_.read))
      TRY(expose(path, trees, layout_.readable));
    return done;
  }

  // Runs of one caller, project and profile share a cache. Rules added on the way do not count, and
  // nor does the project in a service, where a caller could make up any number of them.
  Status add_caches() {
    const store::SandboxRecord& record = sandbox_;
    std::string identity =
        fmt::format("{}\n{}\n{}", record.owner, sandbox_.in_service() ? "" : record.project,
                    sandbox_.settings.profile_name);
    for (const std::string& file : sandbox_.settings.profile_files) identity += "\n" + file;
    if (!sandbox_.in_service() && !sandbox_.has_project())
      identity += "\nprofile " + sandbox_.settings.terms.asked_profile;
    if (sandbox_.is_companion()) identity += "\nmcp " + sandbox_.companion()->server;
    for (const std::string& typed : files_.cache) {
      const std::string base = sandbox_.is_copy() ? sandbox_.copy_target() : record.project;
      const Strings parts = split(profiles::resolve_path(typed, layout_.home, base), "/");
      const std::string target = "/" + join(parts, "/");
      const bool placed = (is_within(target, layout_.home) || is_within(target, base)) &&
                          target != layout_.home && target != base && !is_within(base, target);
      if (!placed || contains(parts, "..") || contains(parts, ".") || contains(parts, ".git")) {
        return fail(Fault::Invalid, "files.cache: {} must name a folder in ~ or in the project",
                    typed);
      }
      if (is_within_any(target, writable()) && !is_folder_or_absent(target)) {
        return fail(Fault::Invalid, "files.cache: {} must be a plain folder, not a link or a file",
                    target);
      }
      layout_.why[target] = "a cache for this project's sandboxes, not yours";
      const std::string name = hex(sha256({identity, "\n", typed})).substr(0, 32);
      TRY(make_private_folders(layout_.own[target] = join_path(state_.caches(), name)));
      write_label(state_, layout_.own[target], record);
    }
    return done;
  }

  // The jail makes the mount point, but must not have to remove anything of the user's for it.
  static bool is_folder_or_absent(const std::string& path) {
    const auto found = open_without_links(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    return found || found.error().code == ENOENT;
  }

  Strings hide_patterns() const {
    Strings patterns;
    for (const std::string& typed : files_.hide)
      patterns.push_back(typed.starts_with('~') ? resolve(typed) : typed);
    return patterns;
  }

  // The host's tools do not work in a copy, so it needs its masks and no watch.
  void hide_in_copy() {
    if (files_.hide.empty()) return;
    const std::string source = copy_source(state_, sandbox_);
    workspace::Guard guard(workspace::Guard::Scope{source, {source}, hide_patterns()});
    const workspace::Guard::Findings findings = guard.inspect();
    for (const workspace::Cover& cover : findings.bare) {
      const bool inside = is_within(cover.path, source);
      if (cover.hidden)
        layout_.hidden[inside ? sandbox_.copy_target() + cover.path.substr(source.size())
                              : cover.path] = cover.pinned;
    }
  }

  // Otherwise the agent could have a server read for it what it must not see.
  Status hide_as_from_agent() {
    const Strings readable(layout_.readable.paths.begin(), layout_.readable.paths.end());

    Strings roots = sandbox_.agent_trees();
    if (!contains(roots, sandbox_.project)) roots.push_back(sandbox_.project);
    const auto is_seen = [&](const std::string& root) {
      return std::ranges::any_of(readable, [&](const std::string& path) {
        return is_within(path, root) || is_within(root, path);
      });
    };
    if (readable.empty() || (files_.hide.empty() && std::ranges::none_of(roots, is_seen)))
      return done;
    const auto masker = secrets::Masker::of(sandbox_.profile, state_.masking(), sandbox_.project);
    workspace::Guard guard(workspace::Guard::Scope{sandbox_.project, roots, hide_patterns()},
                           masker);
    const workspace::Guard::Findings findings = guard.inspect();
    for (const workspace::Cover& cover : findings.bare) {
      if (cover.hidden && is_within_any(cover.path, readable)) layout_.hidden[cover.path] = false;
    }
    const workspace::Guard::Noticed noticed = guard.take_noticed();
    if (masker)
      TRY(add_fixed_masks(*masker, noticed.may_hold_secrets, {sandbox_.project}, layout_));
    close_doors(sandbox_, noticed, layout_);
    return done;
  }

  void warn_if_tracked(const std::string& path) {
    // Each look reads the index.
    if (layout_.hidden.size() > 20 || !workspace::is_tracked(sandbox_.project, path)) return;
    plan_.notices.push_back(
        fmt::format("git tracks the hidden {}, so the agent can read it from history and may "
                    "commit it as empty",
                    path));
  }

  Status guard_host_trees() {
    workspace::Guard::Scope scope{
        sandbox_.project, {}, hide_patterns(), sandbox_.settings.profile_files};
    for (const std::string& path : layout_.writable.paths) {
      if (!is_within_any(path, scope.roots)) scope.roots.push_back(path);
    }
    for (const std::string& path : layout_.readable.paths) {
      if (!layout_.writable.paths.contains(path)) scope.read_only.push_back(path);
    }
    std::erase_if(scope.read_only,
                  [&](const std::string& path) { return !is_within_any(path, scope.roots); });
    scope.skipped.push_back(state_.path());
    scope.skipped.push_back(secrets::Safekeeping::folder_in(sandbox_.settings.home));
    const auto masker = masker_for(state_, sandbox_);
    const auto guard = plan_.host_files.guard =
        std::make_shared<workspace::Guard>(std::move(scope), masker);
    const std::vector<workspace::Cover> covers = guard->inspect().bare;
    guard->mark_covered(covers);
    for (const workspace::Cover& cover : covers) {
      if (cover.hidden) {
        layout_.hidden[cover.path] = cover.pinned;
        warn_if_tracked(cover.path);
      } else {
        layout_.guarded.push_back(cover.path);
        layout_.why[cover.path] = "your own tools obey it";
      }
    }
    const workspace::Guard::Noticed noticed = guard->take_noticed();
    if (const auto stand_ins = stand_ins_for(state_, sandbox_, masker, guard->scope())) {
      ASSIGN(plan_.masks, add_masks(sandbox_, *stand_ins, noticed.may_hold_secrets, layout_));
      guard->watch_also(stand_ins->folder());
      plan_.host_files.stand_ins = stand_ins;
    }
    ASSIGN(plan_.host_files.git_configs,
           add_git_configs(state_, sandbox_, masker, *guard, layout_));
    for (std::string& notice : close_doors(sandbox_, noticed, layout_))
      plan_.notices.push_back(std::move(notice));
    return done;
  }

  const StateFolder& state_;
  const Sandbox& sandbox_;
  const policy::Files& files_;
  FilePlan plan_;
  jail::Layout& layout_;
};

}  // namespace

Result<FilePlan> plan_files(const StateFolder& state, const Sandbox& sandbox, bool for_setup) {
  return FilePlanner(state, sandbox).plan(for_setup);
}

HostFiles reopen_host_files(const StateFolder& state, const Sandbox& sandbox) {
  if (!sandbox.jail.guard.is_object()) return {};
  const auto masker = masker_for(state, sandbox);
  HostFiles files{std::make_shared<workspace::Guard>(sandbox.jail.guard, masker)};
  files.stand_ins = stand_ins_for(state, sandbox, masker, files.guard->scope());
  // Without the folder, the jail has no mount of it either.
  if (files.stand_ins && !is_folder(files.stand_ins->folder())) files.stand_ins.reset();
  if (files.stand_ins) files.guard->watch_also(files.stand_ins->folder());
  files.git_configs = git_configs_of(state, sandbox, masker);
  if (files.git_configs) files.guard->watch_also(files.git_configs->folder());
  return files;
}

std::string place_in_jail(const Sandbox& sandbox, const std::string& path) {
  const std::string& project = sandbox.project;
  if (!sandbox.is_copy() || project.empty() || !is_within(path, project)) return path;
  if (project == "/") return path == project ? sandbox.copy_target() : path;
  return sandbox.copy_target() + path.substr(project.size());
}

std::string folder_in_jail(const StateFolder& state, const Sandbox& sandbox,
                           const std::string& folder) {
  const std::string& project = sandbox.project;
  const bool inside = is_within(folder, project) && !contains(split(folder, "/"), "..");
  if (!sandbox.is_copy()) {
    return inside && is_within_any(folder, trees_of_project(project)) && is_folder(folder)
               ? folder
               : project;
  }
  const std::string rest = inside && project != "/" ? folder.substr(project.size()) : "";
  const auto found =
      open_without_links(AT_FDCWD, copy_source(state, sandbox) + rest, O_PATH | O_DIRECTORY);
  return found ? sandbox.copy_target() + rest : sandbox.copy_target();
}

}  // namespace paddock::plan
