#include "secrets/register.h"

#include <unistd.h>
#include "base/crypto.h"
#include "base/files.h"

namespace paddock::secrets {
namespace {

constexpr size_t salt_bytes = 32;

}  // namespace

Result<std::string> Register::salt() const {
  const std::lock_guard lock(salting_);
  if (salt_.empty() && folder_.empty()) salt_ = random_bytes(salt_bytes);
  if (!salt_.empty()) return salt_;
  const std::string path = join_path(folder_, "salt");
  if (!exists(path)) {
    // Of several that make it at once, the first wins.
    const std::string draft = fmt::format("{}.{}", path, hex(random_bytes(8)));
    TRY(make_private_folders(folder_));
    TRY(replace_file(draft, random_bytes(salt_bytes)));
    ignore(link(draft.c_str(), path.c_str()));
    unlink(draft.c_str());
  }
  ASSIGN(std::string read, read_file(path, salt_bytes));
  if (read.size() != salt_bytes) return fail("{} is damaged; delete it", path);
  return salt_ = std::move(read);
}

std::string Register::file_for(std::string_view name) const {
  if (folder_.empty() || name.empty()) return {};
  return join_path(folder_, hex(sha256({name})).substr(0, 32));
}

// Each note is a link whose target is the format, since that is made and read in one step.
Status Register::note(const std::string& path, const std::string& identity,
                      std::string_view format) const {
  for (const std::string& name : {path, identity}) {
    const std::string file = file_for(name);
    if (file.empty() || read_link(file)) continue;
    TRY(make_private_folders(folder_));
    if (symlink(std::string(format).c_str(), file.c_str()) != 0 && errno != EEXIST)
      return os_error("cannot write {}", file);
  }
  return done;
}

std::optional<std::string> Register::recall(const std::string& path,
                                            const std::string& identity) const {
  const auto format = read_link(file_for(identity));
  return format ? format : read_link(file_for(path));
}

Status Register::note_linked_name(const std::string& name) const {
  if (folder_.empty()) return done;
  return make_private_folders(fmt::format("{}/linked/{}", folder_, name));
}

Strings Register::linked_names() const {
  return folder_.empty() ? Strings() : list_folder(folder_ + "/linked");
}

void Register::forget(const std::string& path, const std::string& identity) const {
  for (const std::string& name : {path, identity}) unlink(file_for(name).c_str());
}

}  // namespace paddock::secrets
