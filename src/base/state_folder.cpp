#include "base/state_folder.h"

#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/files.h"
#include "base/process.h"

namespace paddock {

Result<StateFolder> StateFolder::from_environment() {
  if (const std::string path = environment_variable("PADDOCK_HOME"); !path.empty()) return at(path);
  if (const std::string xdg = environment_variable("XDG_STATE_HOME"); xdg.starts_with('/')) {
    return at(xdg + "/paddock");
  }
  const std::string home = home_folder();
  if (home.empty()) return fail("there is no home folder; set HOME or PADDOCK_HOME");
  return at(home + "/.local/state/paddock");
}

Result<StateFolder> StateFolder::at(const std::string& path) {
  TRY(make_private_folders(path));
  ASSIGN(std::string real, real_path(path));
  struct stat info{};
  if (stat(real.c_str(), &info) != 0) return os_error("cannot examine {}", real);
  if (info.st_uid != geteuid() || (info.st_mode & S_ISVTX) != 0) {
    return fail("{} is shared or belongs to another user; set PADDOCK_HOME to a folder of your own",
                real);
  }
  if ((info.st_mode & 077) != 0 && chmod(real.c_str(), 0700) != 0) {
    return os_error("cannot make {} private", real);
  }
  return StateFolder(std::move(real));
}

std::string StateFolder::project(const std::string& path) const {
  return fmt::format("{}/projects/{}-{}", path_, name_of(path).substr(0, 100),
                     hex(sha256({path})).substr(0, 16));
}

const std::string& user_name() {
  static const std::string name = []() -> std::string {
    passwd entry{};
    passwd* found = nullptr;
    std::string buffer(4096, '\0');
    getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
    return found != nullptr ? found->pw_name : fmt::format("uid {}", geteuid());
  }();
  return name;
}

std::string home_folder() {
  if (std::string home = environment_variable("HOME"); home.starts_with('/')) return home;
  const passwd* entry = getpwuid(geteuid());
  return entry != nullptr ? entry->pw_dir : "";
}

}  // namespace paddock
