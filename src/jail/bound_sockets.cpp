#include "jail/bound_sockets.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cstring>
#include <map>
#include <set>

#include "base/files.h"
#include "base/units.h"

// When a process connects to a listener of another namespace, the kernel makes the listener's end
// of that connection in the caller's namespace, and gives it the listener's file and name. So a
// connected stream socket says nothing about who has bound its file, and is left out.

namespace paddock::jail {
namespace {

using FileId = std::pair<std::uint64_t, std::uint64_t>;  // device and inode

std::uint64_t kernel_device(std::uint64_t major_number, std::uint64_t minor_number) {
  return major_number << 20U | minor_number;
}

template <class T>
T struct_at(std::string_view bytes, size_t at = 0) {
  T value{};
  if (at + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[at], sizeof value);
  return value;
}

std::optional<FileId> file_in_record(std::string_view record) {
  const auto about = struct_at<unix_diag_msg>(record);
  if (about.udiag_type != SOCK_DGRAM && about.udiag_state == TCP_ESTABLISHED) return std::nullopt;
  for (size_t at = sizeof about; at < record.size();) {
    const auto attribute = struct_at<nlattr>(record, at);
    if (attribute.nla_len < sizeof attribute) break;
    if (attribute.nla_type == UNIX_DIAG_VFS) {
      const auto file = struct_at<unix_diag_vfs>(record, at + sizeof attribute);
      return FileId{file.udiag_vfs_dev, file.udiag_vfs_ino};
    }
    at += NLA_ALIGN(attribute.nla_len);
  }
  return std::nullopt;
}

// Each has its filesystem's device, and the low 32 bits of its inode number.
Result<std::set<FileId>> list_bound_files(const Fd& lister) {
  const struct {
    nlmsghdr header;
    unix_diag_req body;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
            {.sdiag_family = AF_UNIX, .udiag_states = ~0U, .udiag_show = UDIAG_SHOW_VFS}};
  if (send(lister.get(), &request, sizeof request, 0) < 0) return os_error("cannot list sockets");
  std::set<FileId> files;
  std::string buffer(32 * kib, '\0');
  for (;;) {
    const ssize_t count = recv(lister.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count <= 0) return os_error("cannot list sockets");
    const std::string_view batch(buffer.data(), static_cast<size_t>(count));
    for (size_t at = 0; at < batch.size();) {
      const auto header = struct_at<nlmsghdr>(batch, at);
      if (header.nlmsg_len < sizeof header) return fail("the list of sockets is malformed");
      const auto record = batch.substr(at + sizeof header, header.nlmsg_len - sizeof header);
      if (header.nlmsg_type == NLMSG_DONE && struct_at<int>(record) == 0) return files;
      if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return fail("the kernel lists no Unix sockets");
      if (const auto file = file_in_record(record)) files.insert(*file);
      at += NLMSG_ALIGN(header.nlmsg_len);
    }
  }
}

// By mount id. On btrfs and overlayfs, stat gives another device than the filesystem's own.
Result<std::map<std::uint64_t, std::uint64_t>> devices_of_mounts() {
  ASSIGN(const std::string table, read_file("/proc/self/mountinfo", 64 * mib));
  std::map<std::uint64_t, std::uint64_t> devices;
  for (const std::string& line : split(table, "\n")) {
    const Strings fields = split(line, " :");
    if (fields.size() < 4) continue;
    const auto number = [&](size_t field) { return parse_number(fields[field]).value_or(0); };
    devices[number(0)] = kernel_device(number(2), number(3));
  }
  return devices;
}

std::optional<struct statx> socket_file_at(const std::string& path) {
  const auto file = open_file(path, O_PATH | O_NOFOLLOW);
  struct statx info{};
  if (!file || read_link(path_of(*file)) != path ||
      statx(file->get(), "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_MNT_ID, &info) != 0 ||
      !S_ISSOCK(info.stx_mode)) {
    return std::nullopt;
  }
  return info;
}

// The working folder of a process that holds it, for each socket's inode.
StringMap folders_of_socket_holders() {
  StringMap folders;
  for (const std::string& descriptor : expand_glob("/proc/[0-9]*/fd/*")) {
    const std::string target = read_link(descriptor).value_or("");
    if (!target.starts_with("socket:")) continue;
    if (const auto folder = read_link(parent_of(parent_of(descriptor)) + "/cwd"))
      folders.emplace(split(target, "[]").back(), *folder);
  }
  return folders;
}

// For a kernel without unix_diag: where the names that sockets were bound with lead now.
Result<std::set<std::string>> list_bound_names() {
  enum Column : std::uint8_t { Type = 4, State, Inode, Name };
  ASSIGN(const std::string table, read_file("/proc/self/net/unix", 64 * mib));
  const StringMap folders = folders_of_socket_holders();
  std::set<std::string> paths;
  for (const std::string& line : split(table, "\n")) {
    const Strings fields = split(line, " ");
    if (fields.size() <= Name || (fields[Type] != "0002" && fields[State] != "01")) continue;
    std::string name = join(Strings(fields.begin() + Name, fields.end()), " ");
    const auto folder = folders.find(fields[Inode]);
    if (name.starts_with('@')) continue;  // abstract
    if (folder != folders.end()) name = join_path(folder->second, name);
    if (!name.starts_with('/')) continue;
    if (const auto real = real_path(parent_of(name))) paths.insert(join_path(*real, name_of(name)));
  }
  return paths;
}

}  // namespace

Result<Fd> open_socket_lister() {
  Fd lister(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (!lister && errno != EPROTONOSUPPORT) return os_error("cannot open a netlink socket");
  return lister;
}

Result<Strings> bound_here_among(const Fd& lister, const Strings& paths) {
  if (paths.size() > max_socket_paths)
    return fail(Fault::TooLarge, "more than {} paths", max_socket_paths);
  Strings bound;
  if (const auto files = list_bound_files(lister)) {
    ASSIGN(auto devices, devices_of_mounts());
    for (const std::string& path : paths) {
      const auto info = socket_file_at(path);
      if (info && files->contains({devices[info->stx_mnt_id], info->stx_ino & UINT32_MAX}))
        bound.push_back(path);
    }
    return bound;
  }
  ASSIGN(const std::set<std::string> names, list_bound_names());
  for (const std::string& path : paths) {
    if (names.contains(path) && socket_file_at(path)) bound.push_back(path);
  }
  return bound;
}

}  // namespace paddock::jail
