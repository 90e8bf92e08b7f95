#include "sandbox/layers.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/log.h"
#include "jail/connection.h"

namespace paddock {
namespace {

constexpr std::array<const char*, 2> tree_names{"home", "workspace"};

// Those of a sandbox's trees that have layers.
Strings layered_parts(const StateFolder& state, const std::string& id) {
  Strings parts;
  for (const char* part : tree_names) {
    if (exists(join_path(layers_folder(state, id), part))) parts.emplace_back(part);
  }
  return parts;
}

Status make_layers(const StateFolder& state, const std::string& id, const std::string& build) {
  const std::string folder = layers_folder(state, id);
  TRY(make_private_folders(state.sandbox(id)));
  for (const char* part : tree_names) {
    const std::string lower = join_path(build, part);
    if (list_folder(lower).empty()) continue;
    const std::string upper = join_path(folder, part) + "/upper";
    const std::string view = join_path(state.sandbox(id), part);
    TRY(make_private_folders(upper));
    TRY(make_private_folders(join_path(folder, part) + "/work"));
    struct stat info{};
    // The view's own mode keeps anything from being written where the mount would hide it.
    if (stat(lower.c_str(), &info) != 0 || chmod(upper.c_str(), info.st_mode & 0777) != 0 ||
        mkdir(view.c_str(), 0500) != 0) {
      return os_error("cannot create {}", view);
    }
  }
  return replace_file(folder + "/build", build.substr(state.path().size() + 1));
}

}  // namespace

std::string layers_folder(const StateFolder& state, const std::string& id) {
  return fmt::format("{}/layers/{}", state.path(), id);
}

bool is_layered_view(const std::string& path) {
  struct statx info{};
  return name_of(parent_of(parent_of(path))) == "sandboxes" &&
         statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, 0, &info) == 0 &&
         (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

Status check_layers_mounted(const StateFolder& state, const std::string& id) {
  for (const std::string& part : layered_parts(state, id)) {
    if (!is_layered_view(join_path(state.sandbox(id), part)))
      return fail(Fault::Conflict,
                  "the sandbox's files lie over a snapshot's, and the launcher has not mounted "
                  "them; the daemon's log says why");
  }
  return done;
}

Task<> Layers::start(Loop& loop) {
  for (const std::string& id : list_folder(layers_folder(state_, ""))) {
    const auto build = read_file(layers_folder(state_, id) + "/build", 4 * kib);
    builds_[id] = build ? join_path(state_.path(), *build) : "";
  }
  const Status mounted = co_await mount_missing();
  if (mounted) co_return;
  log_line(mounted.error().message);
  loop.spawn(keep_trying());
}

Task<Status> Layers::mount_missing() {
  Status outcome = done;
  const auto all = builds_;
  for (const auto& [id, build] : all) {
    if (check_layers_mounted(state_, id)) continue;
    const Status mounted = co_await mount(id);
    if (!mounted) outcome = mounted;
  }
  co_return outcome;
}

// A service's daemon also starts while its launcher is away.
Task<> Layers::keep_trying() {
  for (Duration pause = 1s;; pause = std::min<Duration>(pause * 2, 1min)) {
    co_await sleep_for(pause);
    const Status mounted = co_await mount_missing();
    if (mounted) co_return;
  }
}

Task<Result<bool>> Layers::share(std::string id, std::string build) {
  const auto has_files = [&](const char* part) {
    return !list_folder(join_path(build, part)).empty();
  };
  if (!can_share_ || std::ranges::none_of(tree_names, has_files) || !launcher_.start())
    co_return false;
  builds_[id] = build;
  const auto make = [&] { return make_layers(state_, id, build); };
  CO_TRY(co_await workers_.run(make));
  const Status attached = co_await attach(id, true);
  if (attached) co_return true;
  log_line(attached.error().within("snapshots are copied, since they cannot be shared").message);
  can_share_ = false;
  CO_TRY(co_await remove_files(id));
  co_return false;
}

Task<Status> Layers::mount(std::string id) {
  if (!builds_.contains(id)) co_return done;
  const Status attached = co_await attach(id, false);
  if (!attached) co_return attached.error().within("cannot mount the files of the sandbox " + id);
  co_return done;
}

Task<Status> Layers::attach(std::string id, bool is_new) {
  const std::string build = builds_.at(id);
  const Strings parts = layered_parts(state_, id);
  for (const std::string& part : parts) {
    const std::string folder = join_path(layers_folder(state_, id), part);
    const jail::Overlay overlay{join_path(state_.sandbox(id), part), join_path(build, part),
                                folder + "/upper", folder + "/work", is_new};
    CO_TRY(co_await launcher_.attach(overlay));
  }
  co_return done;
}

// A mount that only the launcher has goes when its folder is deleted.
Task<Status> Layers::detach(std::string id) {
  for (const char* part : tree_names) {
    const std::string view = join_path(state_.sandbox(id), part);
    if (is_layered_view(view)) CO_TRY(co_await launcher_.detach(view));
  }
  co_return done;
}

Task<Status> Layers::remove_files(std::string id) {
  const std::string layers = layers_folder(state_, id);
  const bool is_layered = builds_.contains(id);
  if (is_layered) CO_TRY(co_await detach(id));
  const auto remove = [&]() -> Status {
    TRY(remove_tree(state_.sandbox(id)));
    return is_layered && exists(layers) ? remove_tree(layers) : done;
  };
  CO_TRY(co_await workers_.run(remove));
  builds_.erase(id);
  co_return done;
}

bool Layers::lie_on(const std::string& build) const {
  return std::ranges::any_of(builds_, [&](const auto& entry) { return entry.second == build; });
}

}  // namespace paddock
