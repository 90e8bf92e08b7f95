#include "plan/once.h"

#include <fcntl.h>

#include "base/crypto.h"
#include "base/files.h"

namespace paddock::plan {

Strings not_yet_said(const StateFolder& state, const Sandbox& sandbox, Strings notices) {
  const std::string folder = state.project(sandbox.project) + "/said";
  std::erase_if(notices, [&](const std::string& notice) {
    const std::string mark = join_path(folder, hex(sha256({notice})).substr(0, 32));
    if (exists(mark)) return true;
    if (make_private_folders(folder)) ignore(open_file(mark, O_WRONLY | O_CREAT, 0600));
    return false;
  });
  return notices;
}

}  // namespace paddock::plan
