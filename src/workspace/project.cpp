#include "workspace/project.h"

#include <pwd.h>
#include <sys/stat.h>

#include <array>

#include "base/files.h"

namespace paddock::workspace {

Status check_project(const std::string& project, const std::string& home) {
  struct stat info{};
  if (stat(project.c_str(), &info) != 0) return os_error("cannot examine {}", project);
  passwd entry{};
  passwd* owner = nullptr;
  std::array<char, 4096> buffer{};
  getpwuid_r(info.st_uid, &entry, buffer.data(), buffer.size(), &owner);
  const auto real_home = real_path(home);
  const bool is_a_home = is_within(real_home ? *real_home : home, project) || project == "/home" ||
                         (owner != nullptr && project == owner->pw_dir) ||
                         exists(project + "/.ssh");
  const bool is_the_systems = is_within_any(project, {"/etc", "/usr", "/bin", "/sbin", "/lib"}) &&
                              !is_within_any(parent_of(project), {"/usr/src", "/usr/local/src"});
  if (!is_a_home && !is_the_systems && (info.st_mode & S_ISVTX) == 0) return done;
  return fail(Fault::Denied,
              "{} is too much to give an agent as its project; change to a project's folder, or "
              "pass --broad if you mean it",
              project);
}

}  // namespace paddock::workspace
