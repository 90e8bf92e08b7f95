#include "plan/agent_home.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/text.h"

namespace paddock::plan {

Result<Fd> make_folder_above(const std::string& home, const std::string& path) {
  Strings names = split(path, "/");
  if (names.empty() || contains(names, "..")) return fail("{} is not in the home folder", path);
  names.pop_back();
  ASSIGN(Fd folder, open_file(home, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  for (const std::string& name : names) {
    mkdirat(folder.get(), name.c_str(), 0700);
    ASSIGN(folder, open_without_links(folder.get(), name, O_PATH | O_DIRECTORY));
  }
  return folder;
}

}  // namespace paddock::plan
