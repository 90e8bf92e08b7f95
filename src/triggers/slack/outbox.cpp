#include "triggers/slack/outbox.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "base/files.h"
#include "plan/agent_home.h"
#include "workspace/access.h"

namespace paddock::triggers {

Result<Fd> Outbox::open(int flags) const {
  ASSIGN(const Fd home, open_file(home_, O_PATH | O_DIRECTORY | O_NOFOLLOW));
  return open_without_links(home.get(), folder, flags | O_DIRECTORY);
}

Status Outbox::make() const {
  TRY(make_private_folders(home_));
  TRY(plan::make_folder_above(home_, join_path(folder, "any")));
  return done;
}

Result<Strings> Outbox::names() const {
  const auto opened = open(O_RDONLY);
  if (opened) return list_folder(path_of(*opened));
  if (opened.error().code == ENOENT) return Strings();
  return fail("it is not a plain folder that can be read");
}

Result<SlackFile> Outbox::read(
    const std::string& name,
    const std::vector<std::shared_ptr<const egress::SecretSet>>& secrets) const {
  ASSIGN(const Fd parent, open(O_PATH));
  const auto file = workspace::Access::to_file(parent.get(), name);
  struct stat info{};
  if (!file || fstat(file->get(), &info) != 0 || !S_ISREG(info.st_mode))
    return fail("it is not a plain file");
  if (std::cmp_greater(info.st_size, max_slack_file_bytes))
    return fail("it is larger than {}", format_size(max_slack_file_bytes));
  ASSIGN(std::string bytes, read_all(file->get(), max_slack_file_bytes));
  if (bytes.empty()) return fail("it is empty, and Slack takes no empty file");
  // Replacing the secret would damage a file of most formats.
  for (const auto& known : secrets) {
    if (known->in_text(name) != name || known->in_text(bytes) != bytes)
      return fail("it holds a secret");
  }
  return SlackFile{plain_file_name(name), std::move(bytes)};
}

Status Outbox::put_away(const std::string& name, const std::string& place) const {
  ASSIGN(const Fd from, open(O_PATH));
  ASSIGN(const Fd to, plan::make_folder_above(home_, join_path(place, name)));
  TRY(remove_tree(join_path(path_of(to), name)));
  if (renameat(from.get(), name.c_str(), to.get(), name.c_str()) != 0)
    return os_error("cannot move a file to ~/{}", place);
  return done;
}

}  // namespace paddock::triggers
