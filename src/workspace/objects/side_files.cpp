#include "workspace/objects/side_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <charconv>

#include "base/crypto.h"
#include "base/files.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

// Empty if the name is no hash.
Hash hash_named(std::string_view name) {
  Hash hash;
  for (size_t at = 0; at + 2 <= name.size(); at += 2) {
    unsigned byte = 0;
    std::from_chars(&name[at], &name[at] + 2, byte, 16);
    hash += static_cast<char>(byte);
  }
  return hex(hash) == name ? hash : "";
}

Result<Fd> create_in(const Fd& folder, const std::string& name) {
  return open_without_links(folder.get(), name, O_WRONLY | O_CREAT, 0600);
}

}  // namespace

Status SideFiles::open(const std::string& folder) {
  path_ = folder;
  ASSIGN(top_, open_file(folder, O_RDONLY | O_DIRECTORY));
  if (!is_folder(folder + "/large")) {
    TRY(make_private_folders(folder + "/large"));
    TRY(set_whole(false));
  }
  ASSIGN(large_, open_file(folder + "/large", O_RDONLY | O_DIRECTORY));
  TRY(remove_tree(folder + "/drafts"));
  return done;
}

bool SideFiles::is_in_place() const {
  return identity_of(path_ + "/large") == identity_of(large_);
}

Result<std::string> SideFiles::write_draft(std::string_view frame) {
  mkdirat(top_.get(), "drafts", 0700);
  std::string draft = fmt::format("drafts/{}", ++drafts_);
  ASSIGN(const Fd file, create_in(top_, draft));
  Status written = write_all(file.get(), frame);
  // At once, so that no pile of unwritten data is in the way of another's commit.
  if (written && fdatasync(file.get()) != 0) written = os_error("cannot write to the disk");
  if (written) return draft;
  drop_draft(draft);
  return written.error().within("the content store");
}

void SideFiles::drop_draft(const std::string& draft) const {
  unlinkat(top_.get(), draft.c_str(), 0);
}

Status SideFiles::adopt(const std::string& draft, const Hash& hash) {
  if (renameat(top_.get(), draft.c_str(), large_.get(), hex(hash).c_str()) != 0)
    return os_error("cannot add a file to the content store");
  is_synced_ = false;
  return done;
}

Status SideFiles::sync() {
  if (!is_synced_ && fsync(large_.get()) != 0) return os_error("cannot write to the disk");
  is_synced_ = true;
  return done;
}

bool SideFiles::has(const Hash& hash) const {
  return faccessat(large_.get(), hex(hash).c_str(), F_OK, 0) == 0 || errno != ENOENT;
}

Result<Fd> SideFiles::open_frame(const Hash& hash) const {
  return open_without_links(large_.get(), hex(hash), O_RDONLY);
}

Result<std::int64_t> SideFiles::remove(const Hash& hash) {
  const std::string name = hex(hash);
  struct stat info{};
  if ((fstatat(large_.get(), name.c_str(), &info, 0) != 0 ||
       unlinkat(large_.get(), name.c_str(), 0) != 0) &&
      errno != ENOENT)
    return os_error("cannot delete a file of the content store");
  return info.st_size;
}

std::vector<Hash> SideFiles::list() const {
  std::vector<Hash> hashes = list_folder(path_of(large_));
  for (Hash& name : hashes) name = hash_named(name);
  std::erase(hashes, "");
  return hashes;
}

void SideFiles::set_reserve(std::int64_t bytes) {
  if (bytes == reserved_) return;
  const auto file = create_in(top_, "reserve");
  const bool is_set = file && ftruncate(file->get(), bytes) == 0 &&
                      (bytes == 0 || posix_fallocate(file->get(), 0, bytes) == 0);
  reserved_ = is_set ? bytes : -1;
}

bool SideFiles::is_whole() const {
  return faccessat(top_.get(), "whole", F_OK, 0) == 0;
}

Status SideFiles::set_whole(bool is_whole) {
  if (is_whole) {
    TRY(create_in(top_, "whole"));
  } else if ((unlinkat(top_.get(), "whole", 0) != 0 && errno != ENOENT) || fsync(top_.get()) != 0) {
    return os_error("cannot write to the content store");
  }
  return done;
}

}  // namespace paddock::workspace
