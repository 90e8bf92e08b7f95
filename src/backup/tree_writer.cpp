#include "backup/tree_writer.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/files.h"
#include "base/spool.h"
#include "base/units.h"

namespace paddock::backup {
namespace {

constexpr int max_depth = 400;
constexpr off_t bytes_per_step = mib;

// The names in a folder, with those of folders last.
Result<Strings> names_in(const Fd& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(path_of(folder).c_str()), closedir);
  if (!listing) return os_error("cannot list it");
  std::vector<std::pair<bool, std::string>> found;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(listing.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") found.emplace_back(entry->d_type == DT_DIR, name);
  }
  if (errno != 0) return os_error("cannot list it");
  std::ranges::sort(found);
  Strings names;
  names.reserve(found.size());
  for (auto& [is_folder, name] : found) names.push_back(std::move(name));
  return names;
}

// The others hold labels and inode numbers of this disk.
bool is_portable(const std::string& attribute) {
  return attribute.starts_with("user.") || attribute.starts_with("system.posix_acl_") ||
         (attribute.starts_with("trusted.overlay.") && attribute != "trusted.overlay.origin");
}

}  // namespace

Status TreeWriter::pass_over(const std::string& path, const Error& error) {
  if (error.code == ENOENT) return done;
  const Error named = error.within(printable(shorten(path, 300)));
  if (error.code != EACCES && error.kind != Fault::TooLarge) return named;
  left_out_.push_back(named.message);
  return done;
}

Status TreeWriter::write_content(const Fd& folder, const std::string& path, int depth) {
  if (depth > max_depth)
    return pass_over(path, fail(Fault::TooLarge, "it is more than {} folders deep", max_depth));
  const auto names = names_in(folder);
  if (!names) return pass_over(path, names.error());
  for (const std::string& name : *names)
    TRY(write_node(folder, path.empty() ? name : join_path(path, name), depth));
  return done;
}

Status TreeWriter::write_node(const Fd& folder, const std::string& path, int depth) {
  ASSIGN(const Choice choice, choose_(path));
  if (!choice.is_taken) return done;
  const Fd node(openat(folder.get(), name_of(path).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat info{};
  if (!node || fstat(node.get(), &info) != 0) return pass_over(path, os_error("cannot open it"));
  if (S_ISDIR(info.st_mode)) return write_folder(node, info, path, depth, choice);
  if (S_ISREG(info.st_mode)) return write_file(node, info, path, choice);
  if (S_ISLNK(info.st_mode)) {
    std::string target(PATH_MAX, '\0');
    const ssize_t size = readlinkat(node.get(), "", target.data(), target.size());
    if (size < 0) return pass_over(path, os_error("cannot read it"));
    TRY(begin(Step::Symlink, path, info, target.substr(0, size)));
  } else if (S_ISFIFO(info.st_mode)) {
    TRY(begin(Step::Pipe, path, info, ""));
  } else if (S_ISCHR(info.st_mode) && info.st_rdev == 0) {
    TRY(begin(Step::Whiteout, path, info, ""));
  } else {
    return done;  // a socket is nothing without its server
  }
  return end();
}

Status TreeWriter::write_folder(const Fd& node, const struct stat& info, const std::string& path,
                                int depth, const Choice& choice) {
  TRY(begin(Step::Folder, path, info, ""));
  if (choice.with_content) {
    TRY(write_content(node, path, depth + 1));
    // Last, or its files would inherit a default ACL that they do not have.
    TRY(write_attributes(node));
  }
  return end();
}

Status TreeWriter::write_file(const Fd& node, struct stat info, const std::string& path,
                              const Choice& choice) {
  const std::tuple identity{info.st_dev, info.st_ino, info.st_ctim.tv_sec, info.st_ctim.tv_nsec};
  if (const auto first = linked_.find(identity); first != linked_.end())
    return packer_.add(encode_step(Step::Link, {name_of(path), first->second}));
  // Without waiting for a lease on it to be given up.
  const std::string source = choice.stand_in.empty() ? path_of(node) : choice.stand_in;
  const Fd file(open(source.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  const off_t size = file ? lseek(file.get(), 0, SEEK_END) : -1;
  if (size < 0 && errno == EWOULDBLOCK)
    return pass_over(path, error_from_code(EACCES, "a program holds a lease on it"));
  if (size < 0) return pass_over(path, os_error("cannot read it"));
  if (info.st_nlink > 1 && path.size() < PATH_MAX) linked_[identity] = path;
  ++files_;
  TRY(begin(Step::File, path, info, std::to_string(size)));
  const Status written = write_bytes(file, size);
  if (!written) return written.error().within(printable(shorten(path, 300)));
  TRY(write_attributes(file));
  return end();
}

// Holes stay holes.
Status TreeWriter::write_bytes(const Fd& file, off_t size) {
  for (off_t at = 0; at < size;) {
    at = lseek(file.get(), at, SEEK_DATA);
    const off_t hole = at < 0 ? at : lseek(file.get(), at, SEEK_HOLE);
    if (hole < 0) return errno == ENXIO ? Status(done) : os_error("cannot read it");
    for (const off_t stop = std::min(hole, size); at < stop;) {
      const off_t wanted = std::min(stop - at, bytes_per_step);
      ASSIGN(const std::string bytes, read_part(file.get(), at, wanted));
      TRY(packer_.add(encode_step(Step::Bytes, {std::to_string(at), bytes})));
      at += wanted;
    }
  }
  return done;
}

Status TreeWriter::write_attributes(const Fd& node) {
  const std::string path = path_of(node);
  if (listxattr(path.c_str(), nullptr, 0) <= 0) return done;
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(0, listxattr(path.c_str(), names.data(), names.size())));
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const std::string& name : split(names, std::string_view("\0", 1))) {
    if (!is_portable(name)) continue;
    const ssize_t size = getxattr(path.c_str(), name.c_str(), value.data(), value.size());
    if (size >= 0) TRY(packer_.add(encode_step(Step::Attribute, {name, value.substr(0, size)})));
  }
  return done;
}

Status TreeWriter::begin(Step step, const std::string& path, const struct stat& info,
                         std::string_view more) {
  return packer_.add(
      encode_step(step, {name_of(path), std::to_string(info.st_mode & 07777),
                         info.st_uid == owner_.user ? "" : std::to_string(info.st_uid),
                         info.st_gid == owner_.group ? "" : std::to_string(info.st_gid),
                         std::to_string(std::max<time_t>(0, info.st_mtim.tv_sec)),
                         std::to_string(info.st_mtim.tv_nsec), more}));
}

}  // namespace paddock::backup
