#include "workspace/guard.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/crypto.h"
#include "base/files.h"
#include "base/units.h"
#include "workspace/git_config.h"

namespace paddock::workspace {
namespace {

// Differs when what a file would do has changed. Empty for a folder or nothing.
std::string version_of(const std::string& path) {
  struct stat info{};
  if (lstat(path.c_str(), &info) != 0 || S_ISDIR(info.st_mode)) return "";
  const auto text = read_plain_file(path, mib);
  return fmt::format("{:o} {}", info.st_mode,
                     text ? hex(sha256({*text}))
                          : fmt::format("{}.{}", info.st_ctim.tv_sec, info.st_ctim.tv_nsec));
}

std::vector<PathPattern> compile(const Guard::Scope& scope) {
  std::vector<PathPattern> patterns;
  patterns.reserve(scope.hide.size());
  for (const std::string& typed : scope.hide) patterns.emplace_back(typed, scope.project);
  return patterns;
}

// A lock that is a second old is no git's of the host's, and must not put the disarming off.
Result<GitLock> wait_for_lock(const Fd& folder, const std::string& name) {
  const std::string lock_name = name + ".lock";
  for (int tries_left = 200;; --tries_left) {
    auto lock = GitLock::take(folder, name);
    if (lock || lock.error().code != EEXIST || tries_left == 0) return lock;
    struct stat info{};
    if (fstatat(folder.get(), lock_name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        time(nullptr) > info.st_ctim.tv_sec + 1)
      return lock;
    std::this_thread::sleep_for(5ms);
  }
}

// The name is never without a file: git would take that for an empty config, and save it.
Status replace_config(const Fd& folder, const std::string& name, const std::string& aside,
                      std::string_view whole, std::string_view remainder) {
  struct stat owner{};
  if (fstatat(folder.get(), name.c_str(), &owner, AT_SYMLINK_NOFOLLOW) != 0)
    return os_error("cannot examine {}", name);
  if (faccessat(folder.get(), ".", W_OK, 0) != 0) chmod(path_of(folder).c_str(), 0755);
  const auto create = [&](const std::string& fresh, std::string_view text) -> Status {
    ASSIGN(const Fd file,
           open_without_links(folder.get(), fresh, O_WRONLY | O_CREAT | O_EXCL, 0600));
    ignore(fchown(file.get(), owner.st_uid, owner.st_gid));
    fchmod(file.get(), owner.st_mode & 0666);
    return write_all(file.get(), text);
  };
  const std::string next = aside + ".new";
  TRY(create(aside, whole));
  TRY(create(next, remainder));
  if (renameat(folder.get(), next.c_str(), folder.get(), name.c_str()) != 0)
    return os_error("cannot replace {}", name);
  return done;
}

}  // namespace

Guard::Guard(Scope scope, std::shared_ptr<const Veil> veil)
    : scope_(std::move(scope)),
      patterns_(compile(scope_)),
      veil_(std::move(veil)),
      watch_(scope_.roots, std::bind_front(&Guard::visit, this)) {
  watch_.scan();
  // A work tree's own repository, with its submodules and worktrees, gets mounts. Repositories
  // further down are only watched, so that the agent can still clone and delete its own.
  for (const std::string& root : scope_.roots) {
    const std::string top = is_git_folder(root) ? root : join_path(root, ".git");
    if (git_pointers_.contains(top) && !git_folders_.contains(top)) protect(top);
    for (const std::string& folder : git_folders_) {
      if (is_within(folder, top) && is_git_folder(folder)) protect_repository(folder);
    }
  }
  for (const std::string& path : scope_.read_only) covers_.emplace(path, Cover{path});
  for (const std::string& path : hook_paths_) {
    runnables_[path];
    for (const std::string& name : list_folder(path)) runnables_[join_path(path, name)];
  }
  for (auto& [path, version] : runnables_) version = version_of(path);
  visit_hazards([&](const Hazard& hazard) { approved_.insert(hazard.fingerprint); });
  tracked_at_start_ = tracked_bytes();
}

Guard::Guard(const Json& saved, std::shared_ptr<const Veil> veil)
    : scope_{text_of(saved, "project"), strings_of(saved, "roots"), strings_of(saved, "hide"),
             strings_of(saved, "read_only"), strings_of(saved, "skipped")},
      patterns_(compile(scope_)),
      veil_(std::move(veil)),
      watch_(scope_.roots, std::bind_front(&Guard::visit, this)),
      hook_paths_(strings_of(saved, "hook_paths")),
      runnables_(string_map_of(saved, "runnables")) {
  for (const std::string& fingerprint : strings_of(saved, "approved"))
    approved_.insert(fingerprint);
  for (const std::string& path : scope_.read_only) covers_.emplace(path, Cover{path});
  watch_.scan();
  tracked_at_start_ = tracked_bytes();
}

Json Guard::save() const {
  return JsonObject{{"project", scope_.project},
                    {"roots", to_json(scope_.roots)},
                    {"hide", to_json(scope_.hide)},
                    {"read_only", to_json(scope_.read_only)},
                    {"skipped", to_json(scope_.skipped)},
                    {"hook_paths", to_json(hook_paths_)},
                    {"runnables", to_json(runnables_)},
                    {"approved", to_json(Strings(approved_.begin(), approved_.end()))}};
}

bool Guard::visit(const std::string& path, unsigned char type) {
  if (contains(scope_.skipped, path)) return false;
  for (const PathPattern& pattern : patterns_) {
    if (pattern.matches(path) && !is_in_hidden_folder(path))
      note_hidden(path, pattern.is_anchored());
  }
  // Hidden folders are watched too: the agent may hold one open from before it was hidden.
  if (path.ends_with("/HEAD")) git_folders_.insert(parent_of(path));
  if (path.ends_with("/.git")) git_pointers_.insert(path);
  if (is_run_by_host_tools(path) || is_within_any(path, hook_paths_)) runnables_[path];
  if (struct stat info{}; type == DT_UNKNOWN && lstat(path.c_str(), &info) == 0)
    type = IFTODT(info.st_mode);
  if (type == DT_SOCK) noticed_.sockets.push_back(path);
  if (type == DT_FIFO) noticed_.pipes.push_back(path);
  if (type != DT_DIR && veil_ && veil_->may_cover(path)) noticed_.may_hold_secrets.push_back(path);
  return true;
}

Guard::Noticed Guard::take_noticed() {
  for (Strings* paths : {&noticed_.sockets, &noticed_.pipes, &noticed_.may_hold_secrets}) {
    std::ranges::sort(*paths);
    paths->erase(std::unique(paths->begin(), paths->end()), paths->end());
    std::erase_if(*paths, [&](const std::string& path) {
      return !is_within_any(path, scope_.roots) || is_in_hidden_folder(path + "/.");
    });
  }
  return std::exchange(noticed_, {});
}

bool Guard::is_in_hidden_folder(std::string path) const {
  while (path != "/") {
    path = parent_of(path);
    if (const auto cover = covers_.find(path); cover != covers_.end() && cover->second.hidden)
      return true;
  }
  return false;
}

// A link is hidden together with what it leads to.
void Guard::note_hidden(const std::string& path, bool pinned) {
  Cover& cover = covers_[path];
  cover = {path, true, pinned || (cover.hidden && cover.pinned)};
  const auto target = read_link(path) ? real_path(path) : path;
  if (target && *target != path && !is_within(path, *target) && !is_within(*target, "/usr")) {
    covers_[*target] = {*target, true, true};
  }
}

// A pattern with a path may also name files in trees that are not watched, or lead through links.
void Guard::look_outside() {
  for (const std::string& typed : scope_.hide) {
    if (!contains(typed, "/")) continue;
    const std::string pattern = typed.ends_with("/**") ? parent_of(typed) : typed;
    for (std::string found : expand_glob(join_path(scope_.project, pattern))) {
      if (found.ends_with('/')) found.pop_back();
      const auto folder = real_path(parent_of(found));
      if (!folder || covers_.contains(join_path(*folder, name_of(found)))) continue;
      note_hidden(join_path(*folder, name_of(found)), true);
      watch_.watch_only(*folder);
    }
  }
}

void Guard::protect(const std::string& path) {
  if (!is_present(path)) return;
  scope_.read_only.push_back(path);
  const auto target = real_path(path);
  if (target && *target != path && !path.ends_with("/.git")) scope_.read_only.push_back(*target);
}

void Guard::protect_repository(const std::string& folder) {
  if (is_present(folder + "/commondir")) {
    if (!contains(scope_.roots, checkout_of(folder).value_or(""))) return;
    for (const char* name : {"/commondir", "/gitdir", "/config.worktree"}) protect(folder + name);
    return;
  }
  struct stat owner{};
  const auto handle = open_without_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY);
  if (handle && fstat(handle->get(), &owner) == 0 && mkdirat(handle->get(), "hooks", 0755) == 0) {
    ignore(fchownat(handle->get(), "hooks", owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW));
  }
  for (const char* name : {"/config", "/config.worktree", "/hooks"}) protect(folder + name);
  for (const std::string& name : list_folder(folder + "/hooks")) {
    const std::string hook = fmt::format("{}/hooks/{}", folder, name);
    if (const auto script = real_path(hook); script && *script != hook)
      hook_paths_.push_back(*script);
  }
  for (const GitSetting& setting : read_git_config(folder + "/config")) {
    const bool hooks = setting.key == "core.hookspath" || setting.key == "core.fsmonitor";
    if (!hooks && setting.key != "include.path" && setting.key != "includeif.path") continue;
    const std::string path =
        join_path(hooks ? parent_of(folder) : folder, replace_all(setting.value, "\"", ""));
    const auto real = real_path(path);
    if (real && !hooks) {
      protect(*real);
    } else if (const auto above = real_path(parent_of(path))) {
      hook_paths_.push_back(real ? *real : join_path(*above, name_of(path)));
    }
  }
}

// In the jail, a worktree that lies elsewhere looks deleted, and git would prune its folder.
void Guard::cover_other_worktrees() {
  for (const std::string& folder : std::exchange(other_worktrees_, {})) covers_.erase(folder);
  for (const std::string& folder : git_folders_) {
    const auto checkout = checkout_of(folder);
    if (checkout && !is_within_any(*checkout, scope_.roots) &&
        covers_.emplace(folder, Cover{folder}).second) {
      other_worktrees_.push_back(folder);
    }
  }
}

void Guard::visit_hazards(const std::function<void(Hazard&)>& each) {
  std::erase_if(git_folders_,
                [](const std::string& folder) { return !is_present(folder + "/HEAD"); });
  std::erase_if(git_pointers_, [](const std::string& pointer) { return !is_present(pointer); });
  for (const std::string& pointer : git_pointers_) {
    for (Hazard& hazard : hazards_in_git_pointer(pointer, scope_.roots)) each(hazard);
  }
  for (const std::string& folder : git_folders_) {
    for (Hazard& hazard : hazards_in_git_folder(folder, scope_.roots)) each(hazard);
  }
}

size_t Guard::tracked_bytes() const {
  constexpr size_t for_each = 128;
  size_t bytes = 0;
  for (const auto* paths : {&git_folders_, &git_pointers_}) {
    for (const std::string& path : *paths) bytes += for_each + path.size();
  }
  for (const auto& [path, version] : runnables_) bytes += for_each + path.size();
  for (const auto& [path, cover] : covers_) bytes += for_each + path.size();
  return bytes;
}

bool Guard::is_overrun() {
  if (tracked_bytes() <= tracked_at_start_ + max_tracked_bytes) return false;
  std::erase_if(runnables_,
                [](const auto& entry) { return entry.second.empty() && !is_present(entry.first); });
  return tracked_bytes() > tracked_at_start_ + max_tracked_bytes;
}

Guard::Findings Guard::inspect() {
  watch_.catch_up();
  look_outside();
  cover_other_worktrees();
  // Read first, so that what is in a replaced file is never taken for what was under its mount.
  Findings findings;
  std::vector<Hazard> under_mounts;
  visit_hazards([&](Hazard& hazard) {
    if (approved_.contains(hazard.fingerprint)) return;
    if (is_within_any(hazard.path, scope_.read_only)) {
      under_mounts.push_back(std::move(hazard));
    } else if (findings.hazards.empty() || findings.hazards.back().path != hazard.path) {
      findings.hazards.push_back(std::move(hazard));
    }
  });
  Strings bare_paths;
  for (const auto& [path, cover] : covers_) {
    const std::string identity = identity_of(path);
    if (identity.empty() || identity == covered_[path]) continue;
    findings.bare.push_back({path, cover.hidden, cover.pinned, identity});
    bare_paths.push_back(path);
  }
  findings.overrun = is_overrun();
  for (Hazard& hazard : under_mounts) {
    if (is_within_any(hazard.path, bare_paths)) {
      findings.doubts.push_back(std::move(hazard));
    } else {
      approved_.insert(hazard.fingerprint);  // under its mount, only the user can have changed it
    }
  }
  return findings;
}

void Guard::mark_covered(const std::vector<Cover>& covers) {
  for (const Cover& cover : covers) covered_[cover.path] = cover.identity;
}

Result<std::string> Guard::disarm(const Hazard& hazard) const {
  ASSIGN(const Fd folder,
         open_without_links(AT_FDCWD, parent_of(hazard.path), O_PATH | O_DIRECTORY));
  const std::string name = name_of(hazard.path);
  std::string aside = fmt::format("{}.disarmed-{}", name, hex(random_bytes(3)));
  if (hazard.is_a_setting) {
    const auto lock = wait_for_lock(folder, name);
    const auto text = read_plain_file(hazard.path, mib);
    if (text && replace_config(folder, name, aside, *text,
                               config_without_hazards(hazard.path, scope_.roots, approved_)))
      return aside;
  }
  const auto move = [&] {
    return renameat(folder.get(), name.c_str(), folder.get(), aside.c_str()) == 0;
  };
  if (!move() && (errno != EACCES || chmod(path_of(folder).c_str(), 0755) != 0 || !move())) {
    return os_error("cannot rename {}", hazard.path);
  }
  return aside;
}

Strings Guard::changed_runnables() const {
  Strings changed;
  for (const auto& [path, before] : runnables_) {
    if (const std::string now = version_of(path); !now.empty() && now != before)
      changed.push_back(path);
  }
  return changed;
}

}  // namespace paddock::workspace
