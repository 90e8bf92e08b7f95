#include "backup/tree_maker.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>

#include "base/files.h"
#include "workspace/manifest.h"

namespace paddock::backup {
namespace {

Error unsound() {
  return fail(Fault::Invalid, "it has a step that no backup has");
}

}  // namespace

Status TreeMaker::take(std::string_view item) {
  if (item.empty()) return unsound();
  const auto step = static_cast<Step>(item[0]);
  item.remove_prefix(1);
  switch (step) {
    case Step::Folder:
    case Step::File:
    case Step::Symlink:
    case Step::Pipe:
    case Step::Whiteout:
      return begin(step, item);
    case Step::Attribute:
    case Step::Bytes:
      return add_to_node(step, item);
    case Step::End:
      return end();
    case Step::Link:
      return link(item);
  }
  return unsound();
}

Status TreeMaker::begin(Step kind, std::string_view text) {
  ASSIGN(const auto fields, decode_fields(text, 7));
  if (!workspace::is_plain_name(fields[0])) return unsound();
  Node node{kind, std::string(fields[0])};
  node.mode = static_cast<mode_t>(parse_number(fields[1]).value_or(0)) & 07777;
  node.owner = {static_cast<uid_t>(parse_number(fields[2]).value_or(owner_.user)),
                static_cast<gid_t>(parse_number(fields[3]).value_or(owner_.group))};
  node.modified = {parse_number(fields[4]).value_or(0), parse_number(fields[5]).value_or(0)};
  const Status made = make(node, std::string(fields[6]));
  if (!made) return made.error().within(printable(node.name));
  open_.push_back(std::move(node));
  return done;
}

Status TreeMaker::make(Node& node, const std::string& more) const {
  const char* name = node.name.c_str();
  int outcome = 0;
  if (node.kind == Step::File) {
    ASSIGN(node.fd, open_without_links(folder(), node.name, O_WRONLY | O_CREAT | O_EXCL, 0600));
    outcome = ftruncate(node.fd.get(), parse_number(more).value_or(0));
  } else if (node.kind == Step::Folder) {
    if (mkdirat(folder(), name, 0700) != 0) return os_error("cannot create it");
    ASSIGN(node.fd, open_without_links(folder(), node.name, O_RDONLY | O_DIRECTORY));
  } else if (node.kind == Step::Symlink) {
    outcome = symlinkat(more.c_str(), folder(), name);
  } else {
    outcome = mknodat(folder(), name, node.kind == Step::Pipe ? S_IFIFO : S_IFCHR, 0);
  }
  return outcome == 0 ? Status(done) : os_error("cannot create it");
}

Status TreeMaker::add_to_node(Step step, std::string_view text) const {
  ASSIGN(const auto fields, decode_fields(text, 2));
  if (open_.empty()) return unsound();
  const Node& node = open_.back();
  if (step == Step::Bytes) {
    if (lseek(node.fd.get(), parse_number(fields[0]).value_or(-1), SEEK_SET) < 0) return unsound();
    return write_all(node.fd.get(), fields[1]);
  }
  const std::string name(fields[0]);
  if (fsetxattr(node.fd.get(), name.c_str(), fields[1].data(), fields[1].size(), 0) != 0)
    return os_error("cannot give {} its attribute {}", printable(node.name), printable(name));
  return done;
}

Status TreeMaker::end() {
  if (open_.empty()) return unsound();
  const Node node = std::move(open_.back());
  open_.pop_back();
  const char* name = node.name.c_str();
  const std::array times{node.modified, node.modified};
  // The owner first, since changing it clears bits of the mode.
  if ((geteuid() == 0 &&
       fchownat(folder(), name, node.owner.user, node.owner.group, AT_SYMLINK_NOFOLLOW) != 0) ||
      (node.kind != Step::Symlink &&
       (node.fd ? fchmod(node.fd.get(), node.mode)
                : fchmodat(folder(), name, node.mode, AT_SYMLINK_NOFOLLOW)) != 0) ||
      utimensat(folder(), name, times.data(), AT_SYMLINK_NOFOLLOW) != 0) {
    return os_error("cannot give {} its owner, mode and time", printable(node.name));
  }
  return done;
}

Status TreeMaker::link(std::string_view text) const {
  ASSIGN(const auto fields, decode_fields(text, 2));
  const std::string name(fields[0]);
  const std::string first(fields[1]);
  if (!workspace::is_plain_name(name) || first.starts_with('/') ||
      contains(split(first, "/"), ".."))
    return unsound();
  ASSIGN(const Fd file, open_without_links(top_.get(), first, O_PATH));
  if (linkat(AT_FDCWD, path_of(file).c_str(), folder(), name.c_str(), AT_SYMLINK_FOLLOW) != 0)
    return os_error("cannot link {}", printable(name));
  return done;
}

}  // namespace paddock::backup
