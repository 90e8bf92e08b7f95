#include "jail/exposure.h"

#include <deque>

#include "base/files.h"

namespace paddock::jail {

Result<Traced> trace_path(const std::string& path) {
  constexpr int max_links = 40;
  Traced traced{"/"};
  const Strings parts = split(path, "/");
  std::deque<std::string> rest(parts.begin(), parts.end());
  for (int followed = 0; !rest.empty();) {
    const std::string part = std::move(rest.front());
    rest.pop_front();
    if (part == ".") continue;
    const std::string next = part == ".." ? parent_of(traced.real) : join_path(traced.real, part);
    const auto target = read_link(next);
    if (!target) {
      if (errno != EINVAL) return os_error("cannot find {}", path);
      traced.real = next;
      continue;
    }
    if (++followed > max_links) return error_from_code(ELOOP, "cannot find " + path);
    traced.links.emplace(next, *target);
    if (target->starts_with('/')) traced.real = "/";
    const Strings inserted = split(*target, "/");
    rest.insert(rest.begin(), inserted.begin(), inserted.end());
  }
  return traced;
}

const Strings& system_folders() {
  static const Strings folders{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"};
  return folders;
}

}  // namespace paddock::jail
