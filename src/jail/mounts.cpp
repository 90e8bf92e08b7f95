#include "jail/mounts.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <map>

#include "base/files.h"

// Everything here acts on descriptors and follows no link: the home folder and the project are
// the agent's to rearrange.

namespace paddock::jail {
namespace {

using Kind = Mount::Kind;
constexpr unsigned inert = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

Status set_attributes(const Fd& tree, mount_attr attributes, unsigned flags = AT_RECURSIVE) {
  if (mount_setattr(tree.get(), "", AT_EMPTY_PATH | flags, &attributes, sizeof attributes) != 0) {
    return os_error("cannot set mount attributes");
  }
  return done;
}

Result<Fd> clone_tree(const Fd& source, unsigned attributes) {
  Fd tree(open_tree(source.get(), "",
                    OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH));
  if (!tree) return os_error("cannot copy the mount");
  TRY(set_attributes(tree, {.attr_set = attributes, .propagation = MS_PRIVATE}));
  return tree;
}

Result<Fd> clone_source(const Mount& mount, std::optional<Account> client) {
  // A guarded path may itself be a link, which is then what is mounted.
  ASSIGN(const Fd source,
         open_for(client, mount.source, O_PATH | (mount.make_target ? 0 : O_NOFOLLOW)));
  if (mount.kind == Kind::Bind) {
    return clone_tree(source, inert | (mount.writable ? 0 : MOUNT_ATTR_RDONLY));
  }
  struct stat info{};
  if (fstat(source.get(), &info) != 0 || !S_ISCHR(info.st_mode) ||
      (major(info.st_rdev) != 1 && info.st_rdev != makedev(5, 0)) ||
      (mount.target == "/dev/null" && info.st_rdev != makedev(1, 3))) {
    return fail("it is not the device that its name says");
  }
  return clone_tree(source, MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC | MOUNT_ATTR_RDONLY);
}

bool is_folder_fd(const Fd& fd) {
  struct stat info{};
  return fstat(fd.get(), &info) == 0 && S_ISDIR(info.st_mode);
}

// Opens a name in one of the jail's own trees, first making it or replacing what an earlier jail
// left in its way. A folder or file with content is never removed.
Result<Fd> make_entry(const Fd& parent, const std::string& name, bool folder) {
  struct stat info{};
  if (fstatat(parent.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0 &&
      (S_ISLNK(info.st_mode) || (folder && S_ISREG(info.st_mode) && info.st_size == 0))) {
    unlinkat(parent.get(), name.c_str(), 0);
  }
  const int made = folder ? mkdirat(parent.get(), name.c_str(), 0755)
                          : mknodat(parent.get(), name.c_str(), S_IFREG | 0644, 0);
  if (made != 0 && errno != EEXIST) return os_error("cannot create {}", name);
  return open_without_links(parent.get(), name, O_PATH | (folder ? O_DIRECTORY : 0));
}

Result<Fd> make_parents(const Fd& root, const std::string& path) {
  const std::string parent = parent_of(path);
  auto folder = open_without_links(root.get(), "." + parent, O_PATH | O_DIRECTORY);
  if (folder || parent == "/") return folder;
  ASSIGN(const Fd above, make_parents(root, parent));
  return make_entry(above, name_of(parent), true);
}

Status attach_at(const Fd& root, const Mount& mount, const Fd& tree) {
  if (!mount.make_target) {
    ASSIGN(const Fd target,
           open_without_links(root.get(), "." + mount.target, O_PATH | O_NOFOLLOW));
    return attach(tree, target);
  }
  ASSIGN(const Fd parent, make_parents(root, mount.target));
  ASSIGN(const Fd target, make_entry(parent, name_of(mount.target), is_folder_fd(tree)));
  return attach(tree, target);
}

Status place_link(const Fd& root, const Mount& mount) {
  ASSIGN(const Fd parent, make_parents(root, mount.target));
  const std::string name = name_of(mount.target);
  unlinkat(parent.get(), name.c_str(), 0);
  if (symlinkat(mount.source.c_str(), parent.get(), name.c_str()) != 0) {
    return os_error("cannot create the link");
  }
  return done;
}

Status place_file(const Fd& root, const Mount& mount) {
  ASSIGN(const Fd parent, make_parents(root, mount.target));
  const std::string name = name_of(mount.target);
  unlinkat(parent.get(), name.c_str(), 0);
  const mode_t mode = is_within(mount.target, programs_folder) ? 0755 : 0644;
  ASSIGN(const Fd file, open_without_links(parent.get(), name, O_WRONLY | O_CREAT | O_EXCL, mode));
  return write_all(file.get(), mount.source);
}

Result<Fd> filesystem_for(const Mount& mount, std::int64_t tmpfs_bytes = 0) {
  if (mount.kind == Kind::Proc) return new_filesystem("proc", {}, inert | MOUNT_ATTR_NOEXEC);
  if (mount.kind == Kind::Terminals) {
    return new_filesystem("devpts", {{"ptmxmode", "0666"}, {"mode", "0620"}, {"max", "128"}},
                          MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC);
  }
  if (!mount.writable) {
    return new_filesystem("tmpfs", {{"mode", "0555"}, {"size", "4k"}}, inert | MOUNT_ATTR_RDONLY);
  }
  const std::string size = tmpfs_bytes > 0 ? std::to_string(tmpfs_bytes) : "25%";
  // In a sticky folder, O_CREAT would be refused for a device of the host's.
  const char* mode = mount.target == "/dev" || mount.target == "/run" ? "0755" : "1777";
  return new_filesystem("tmpfs", {{"mode", mode}, {"size", size}, {"nr_inodes", "1m"}}, inert);
}

// An empty folder over a folder, and one of the jail's own files over anything else.
Status mask(const Fd& root, const Fd& target, const std::string& file = empty_file,
            bool writable = false) {
  ASSIGN(const Fd shown, open_without_links(root.get(), "." + file, O_PATH | O_NOFOLLOW));
  ASSIGN(const Fd cover, is_folder_fd(target) ? filesystem_for({Kind::Tmpfs})
                                              : clone_tree(shown, inert | MOUNT_ATTR_RDONLY));
  if (writable && !is_folder_fd(target))
    TRY(set_attributes(cover, {.attr_clr = MOUNT_ATTR_RDONLY}));
  return attach(cover, target);
}

Status mask_as_told(const Fd& root, const Fd& target, const Mount& mount) {
  return mask(root, target, mount.source.empty() ? empty_file : mount.source, mount.writable);
}

// A mask that names its file must be that very one. Anything else needs only to be a mount.
bool is_covered(const Fd& root, const struct statx& target, const Mount& mount) {
  if (mount.kind != Kind::Mask || mount.source.empty() || S_ISDIR(target.stx_mode))
    return (target.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  const std::string file = "." + mount.source;
  struct stat wanted{};
  return fstatat(root.get(), file.c_str(), &wanted, AT_SYMLINK_NOFOLLOW) == 0 &&
         wanted.st_ino == target.stx_ino &&
         wanted.st_dev == makedev(target.stx_dev_major, target.stx_dev_minor);
}

Status make_read_only(const Fd& target) {
  ASSIGN(const Fd copy, clone_tree(target, MOUNT_ATTR_RDONLY));
  return attach(copy, target);
}

Status place(const Fd& root, const Mount& mount, const Fd& source, std::int64_t tmpfs_bytes) {
  if (mount.kind == Kind::Mask) {
    ASSIGN(const Fd target,
           open_without_links(root.get(), "." + mount.target, O_PATH | O_NOFOLLOW));
    return mask_as_told(root, target, mount);
  }
  if (mount.kind == Kind::Link) return place_link(root, mount);
  if (mount.kind == Kind::File) return place_file(root, mount);
  if (source) return attach_at(root, mount, source);
  ASSIGN(const Fd tree, filesystem_for(mount, tmpfs_bytes));
  return attach_at(root, mount, tree);
}

Status restrict_proc(const Fd& root) {
  const Strings read_only = split("sys sysrq-trigger irq bus fs", " ");
  Strings names = split(
      "kcore keys key-users acpi asound scsi latency_stats timer_list timer_stats sched_debug "
      "kallsyms cmdline",
      " ");
  names.insert(names.end(), read_only.begin(), read_only.end());
  for (const std::string& name : names) {
    const auto entry = open_without_links(root.get(), "proc/" + name, O_PATH);
    if (!entry && entry.error().code == ENOENT) continue;
    if (!entry) return entry.error();
    TRY(contains(read_only, name) ? make_read_only(*entry) : mask(root, *entry));
  }
  return done;
}

}  // namespace

Result<Fd> open_for(std::optional<Account> client, const std::string& path, int flags) {
  if (client) {
    setfsgid(client->gid);
    setfsuid(client->uid);
  }
  auto opened = open_without_links(AT_FDCWD, path, flags);
  if (client) {
    setfsuid(0);
    setfsgid(0);
  }
  return opened;
}

Result<Fd> new_filesystem(const char* type, const StringMap& options, unsigned attributes) {
  const Fd context(fsopen(type, FSOPEN_CLOEXEC));
  bool ok = static_cast<bool>(context);
  for (const auto& [key, value] : options) {
    ok = ok && fsconfig(context.get(), FSCONFIG_SET_STRING, key.c_str(), value.c_str(), 0) == 0;
  }
  ok = ok && fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0;
  Fd tree(ok ? fsmount(context.get(), FSMOUNT_CLOEXEC, attributes) : -1);
  if (!tree) return os_error("cannot create a {} filesystem", type);
  return tree;
}

Status attach(const Fd& tree, const Fd& target) {
  if (move_mount(tree.get(), "", target.get(), "",
                 MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) != 0) {
    return os_error("cannot attach the mount");
  }
  return done;
}

Result<std::vector<Fd>> clone_sources(const Spec& spec, std::optional<Account> client) {
  std::vector<Fd> sources;
  for (const Mount& mount : spec.mounts) {
    Result<Fd> tree = Fd();
    if (mount.kind == Kind::Bind || mount.kind == Kind::Device) tree = clone_source(mount, client);
    if (!tree) return tree.error().within(mount.source);
    sources.push_back(std::move(*tree));
  }
  return sources;
}

Status map_owners(const Spec& spec, const std::vector<Fd>& sources, std::uint32_t host_id,
                  std::optional<Account> client) {
  std::map<std::pair<uid_t, gid_t>, Fd> mappings;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Mount& mount = spec.mounts[i];
    if (!mount.personal || !sources[i]) continue;
    struct stat info{};
    if (fstat(sources[i].get(), &info) != 0) return os_error("cannot examine {}", mount.source);
    if (client && (info.st_uid != client->uid || info.st_gid != client->gid)) continue;
    Fd& mapping = mappings[{info.st_uid, info.st_gid}];
    if (!mapping) {
      ASSIGN(mapping, make_id_mapping(info.st_uid, info.st_gid, host_id, spec.superuser));
    }
    const Status mapped = set_attributes(
        sources[i],
        {.attr_set = MOUNT_ATTR_IDMAP, .userns_fd = static_cast<unsigned>(mapping.get())});
    if (mapped) continue;
    if (mapped.error().code != EINVAL) return mapped.error().within(mount.source);
    // Unmapped, a read-only source shows what it shows to everybody, which is less.
    if (mount.writable) {
      return fail(
          "{} is on a filesystem without idmapped mounts, which a jail started by root needs; move "
          "it to ext4, xfs or btrfs, or run Paddock as an ordinary user",
          mount.source);
    }
  }
  return done;
}

Status enter_new_root(const Spec& spec, const std::vector<Fd>& sources) {
  if (mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0) {
    return os_error("cannot make the mounts private");
  }
  // The new root may be staged on any folder, since every source is open already.
  const bool is_given = spec.superuser && !sources.empty() && spec.mounts[0].target == "/";
  ASSIGN(const Fd root, is_given
                            ? duplicate(sources[0].get())
                            : new_filesystem("tmpfs", {{"mode", "0755"}, {"size", "4m"}}, inert));
  ASSIGN(const Fd stage, open_file("/dev", O_PATH | O_DIRECTORY));
  TRY(attach(root, stage));
  for (size_t i = is_given ? 1 : 0; i < sources.size(); ++i) {
    const Status placed = place(root, spec.mounts[i], sources[i], spec.resources.tmpfs_bytes);
    if (!placed) return placed.error().within(spec.mounts[i].target);
  }
  TRY(restrict_proc(root));
  if (!is_given) TRY(set_attributes(root, {.attr_set = MOUNT_ATTR_RDONLY}, 0));
  if (fchdir(root.get()) != 0 || syscall(SYS_pivot_root, ".", ".") != 0 ||
      umount2(".", MNT_DETACH) != 0 || chdir("/") != 0) {
    return os_error("cannot change to the jail's root");
  }
  return done;
}

Status cover_again(const Spec& spec, const Fd& user_namespace, const Fd& mount_namespace,
                   Privilege privilege) {
  if ((privilege == Privilege::Rootless && setns(user_namespace.get(), CLONE_NEWUSER) != 0) ||
      setns(mount_namespace.get(), CLONE_NEWNS) != 0) {
    return os_error("cannot enter the jail");
  }
  ASSIGN(const Fd root, open_file("/", O_PATH | O_DIRECTORY));
  for (const Mount& mount : spec.mounts) {
    const auto target = open_without_links(root.get(), "." + mount.target, O_PATH | O_NOFOLLOW);
    if (!target && target.error().code == ENOENT) continue;
    if (!target) return target.error();
    struct statx info{};
    if (statx(target->get(), "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO, &info) != 0)
      return os_error("cannot examine {}", mount.target);
    if (is_covered(root, info, mount)) continue;
    const Status covered =
        mount.kind == Kind::Mask ? mask_as_told(root, *target, mount) : make_read_only(*target);
    // A file that has just been replaced again is no longer there to be covered.
    if (!covered && covered.error().code != ENOENT) return covered.error().within(mount.target);
  }
  return done;
}

}  // namespace paddock::jail
