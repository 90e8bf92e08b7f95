#include "workspace/erase.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include <cerrno>
#include <span>

#include "base/files.h"
#include "base/text.h"
#include "workspace/tree.h"

namespace paddock::workspace {
namespace {

bool is_no_folder(const Error& error) {
  return error.code == ENOENT || error.code == ENOTDIR || error.code == ELOOP;
}

Status erase_beneath(const Result<Fd>& opened, std::span<const std::string> globs) {
  if (!opened) return is_no_folder(opened.error()) ? done : Status(opened.error());
  const std::string folder = path_of(*opened);
  struct stat info{};
  if (fstat(opened->get(), &info) != 0) return os_error("cannot examine a folder");
  if ((info.st_mode & S_IRWXU) != S_IRWXU && chmod(folder.c_str(), info.st_mode | S_IRWXU) != 0)
    return os_error("cannot change the mode of a folder");
  ASSIGN(const Fd listing, open_file(folder, O_RDONLY | O_DIRECTORY));
  Strings matches;
  for_each_entry(listing.get(), [&](const char* name, bool /*may_be_folder*/) {
    if (fnmatch(globs.front().c_str(), name, 0) == 0) matches.emplace_back(name);
  });
  for (const std::string& name : matches) {
    if (globs.size() == 1) {
      TRY(remove_tree(join_path(folder, name)));
    } else {
      TRY(erase_beneath(open_without_links(opened->get(), name, O_PATH | O_DIRECTORY),
                        globs.subspan(1)));
    }
  }
  return done;
}

}  // namespace

Status erase_matches(const std::string& root, std::string_view pattern) {
  const Strings globs = split(pattern, "/");
  if (globs.empty()) return fail(Fault::Invalid, "an empty pattern names nothing");
  return erase_beneath(open_file(root, O_PATH | O_DIRECTORY | O_NOFOLLOW), globs);
}

}  // namespace paddock::workspace
