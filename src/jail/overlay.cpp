#include "jail/overlay.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/files.h"

namespace paddock::jail {
namespace {

// In a namespace that the client made, it could lift a mount's restrictions.
Status check_made_by_root(const Fd& mount_namespace) {
  const Fd owner(ioctl(mount_namespace.get(), NS_GET_USERNS));
  struct stat theirs{};
  struct stat own{};
  if (owner && fstat(owner.get(), &theirs) == 0 && stat("/proc/self/ns/user", &own) == 0 &&
      theirs.st_dev == own.st_dev && theirs.st_ino == own.st_ino) {
    return done;
  }
  return fail("the daemon is in another user namespace than the launcher");
}

// Both namespaces, the daemon's first.
Result<std::array<Fd, 2>> both_sides(const Fd& daemons_namespace) {
  TRY(check_made_by_root(daemons_namespace));
  ASSIGN(Fd theirs, duplicate(daemons_namespace.get()));
  ASSIGN(Fd own, open_file("/proc/self/ns/mnt", O_RDONLY));
  return std::array<Fd, 2>{std::move(theirs), std::move(own)};
}

Result<Fd> open_own_folder(const std::string& path, std::optional<Account> client) {
  ASSIGN(Fd folder, open_for(client, path, O_PATH | O_DIRECTORY));
  struct stat info{};
  if (fstat(folder.get(), &info) != 0) return os_error("cannot examine {}", path);
  if (client && info.st_uid != client->uid) return fail("{} is not the daemon's", path);
  return folder;
}

Result<Fd> enter_and_open(const Fd& side, const std::string& path, std::optional<Account> client) {
  if (setns(side.get(), CLONE_NEWNS) != 0) return os_error("cannot enter a mount namespace");
  return open_own_folder(path, client);
}

bool is_overlay(const Fd& folder) {
  struct statx info{};
  struct statfs system{};
  return statx(folder.get(), "", AT_EMPTY_PATH, 0, &info) == 0 &&
         (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0 &&
         fstatfs(folder.get(), &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

Result<Fd> copy_of_mount(const Fd& mount) {
  Fd copy(open_tree(mount.get(), "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH));
  if (!copy) return os_error("cannot copy the mount");
  return copy;
}

// An overlay keeps its maker's rights for its own bookkeeping. It needs root's capabilities for
// that, and with the client's ids the client can delete what it leaves.
Status take_ids_of(const Account& client) {
  const std::unique_ptr<std::remove_pointer_t<cap_t>, int (*)(void*)> held(cap_get_proc(),
                                                                           cap_free);
  setfsgid(client.gid);
  setfsuid(client.uid);
  if (!held || cap_set_proc(held.get()) != 0) return os_error("cannot keep the capabilities");
  return done;
}

Result<Fd> make_overlay(const Overlay& overlay, std::optional<Account> client) {
  ASSIGN(const Fd lower, open_own_folder(overlay.lower, client));
  ASSIGN(const Fd upper, open_own_folder(overlay.upper, client));
  ASSIGN(const Fd work, open_own_folder(overlay.work, client));
  const Cleanup back([] {
    setfsuid(0);
    setfsgid(0);
  });
  if (client) TRY(take_ids_of(*client));
  // Without redirect_dir, a folder of the lower tree cannot be renamed. An index would tie the
  // layers to their inodes, so that the state folder could not be moved to another disk.
  const StringMap options{{"lowerdir", path_of(lower)},
                          {"upperdir", path_of(upper)},
                          {"workdir", path_of(work)},
                          {"redirect_dir", "on"},
                          {"index", "off"},
                          {"metacopy", "off"}};
  ASSIGN(Fd made, new_filesystem("overlay", options, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV));
  struct statvfs system{};
  if (fstatvfs(made.get(), &system) != 0 || (system.f_flag & ST_RDONLY) != 0)
    return fail("the overlay cannot be written");
  return made;
}

Status check_mappable(const Fd& mount) {
  ASSIGN(const Fd copy, copy_of_mount(mount));
  ASSIGN(const Fd mapping, make_id_mapping(0, 0, host_id_for(getpid()), false));
  mount_attr wanted{.attr_set = MOUNT_ATTR_IDMAP,
                    .userns_fd = static_cast<unsigned>(mapping.get())};
  if (mount_setattr(copy.get(), "", AT_EMPTY_PATH, &wanted, sizeof wanted) == 0) return done;
  return os_error("this kernel has no idmapped mounts of an overlay");
}

}  // namespace

Result<Fd> attach_overlay(const Overlay& overlay, const Fd& daemons_namespace,
                          std::optional<Account> client) {
  ASSIGN(const auto sides, both_sides(daemons_namespace));
  // Two overlays on the same layers would corrupt them.
  ASSIGN(const Fd turn, open_for(client, overlay.work, O_RDONLY | O_DIRECTORY));
  if (flock(turn.get(), LOCK_EX) != 0) return os_error("cannot lock {}", overlay.work);
  Fd mount;
  for (const Fd& side : sides) {
    ASSIGN(const Fd target, enter_and_open(side, overlay.target, client));
    if (!mount && is_overlay(target)) {
      ASSIGN(mount, copy_of_mount(target));
    }
  }
  if (!mount) {
    ASSIGN(mount, make_overlay(overlay, client));
  }
  for (const Fd& side : sides) {
    ASSIGN(const Fd target, enter_and_open(side, overlay.target, client));
    if (is_overlay(target)) continue;
    TRY(attach(mount, target));
    ASSIGN(mount, copy_of_mount(mount));
  }
  if (overlay.must_be_mappable) {
    ASSIGN(const Fd attached, open_own_folder(overlay.target, client));
    TRY(check_mappable(attached));
  }
  return mount;
}

Result<Fd> detach_overlay(const std::string& target, const Fd& daemons_namespace,
                          std::optional<Account> client) {
  ASSIGN(const auto sides, both_sides(daemons_namespace));
  Fd last;
  for (const Fd& side : sides) {
    ASSIGN(Fd folder, enter_and_open(side, target, client));
    if (!is_overlay(folder)) continue;
    TRY(open_own_folder(parent_of(target), client));
    if (fchdir(folder.get()) != 0 || umount2(".", MNT_DETACH) != 0)
      return os_error("cannot unmount {}", target);
    last = std::move(folder);
  }
  return last;
}

}  // namespace paddock::jail
