#include "workspace/apply.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <map>

#include "base/crypto.h"
#include "base/files.h"
#include "base/spool.h"
#include "workspace/access.h"
#include "workspace/changes.h"
#include "workspace/restore.h"

namespace paddock::workspace {
namespace {

using MaybeNode = std::optional<Node>;

using ReadPart = std::function<Result<std::string>(std::uint64_t at, size_t size)>;

Result<Hash> hash_of(std::uint64_t size, const ReadPart& read) {
  std::string hashes;
  for (std::uint64_t at = 0; at == 0 || at < size; at += chunk_bytes) {
    ASSIGN(const std::string chunk, read(at, std::min<std::uint64_t>(size - at, chunk_bytes)));
    hashes += sha256({chunk});
  }
  return size > chunk_bytes ? sha256({hashes}) : hashes;
}

// As a jail would see it, which is how the copy had it.
Status hash_file(int parent, const std::string& path, const Veil* veil, TrackedFiles& tracked,
                 Node& node) {
  if (veil != nullptr && veil->may_cover(path)) {
    ASSIGN(const Veil::Seen seen, veil->see(path, tracked));
    if (const auto& bytes = seen.bytes) {
      node.size = bytes->size();
      ASSIGN(node.hash, hash_of(node.size, [&](std::uint64_t at, size_t size) {
               return bytes->substr(at, size);
             }));
      return done;
    }
  }
  ASSIGN(const Access file, Access::to_file(parent, name_of(path)));
  ASSIGN(node.hash, hash_of(node.size, std::bind_front(read_part, file.get())));
  return done;
}

// Fault::Conflict if the way to it is not made of folders.
Result<MaybeNode> look_at(const std::string& path, const Veil* veil, TrackedFiles& tracked) {
  const auto parent = open_without_links(AT_FDCWD, parent_of(path), O_PATH | O_DIRECTORY);
  if (!parent && parent.error().code == ENOENT) return MaybeNode();
  if (!parent && (parent.error().code == ELOOP || parent.error().code == ENOTDIR))
    return fail(Fault::Conflict, "it lies behind a link");
  if (!parent) return parent.error();
  const std::string name = name_of(path);
  struct stat info{};
  if (fstatat(parent->get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0)
    return errno == ENOENT ? Result<MaybeNode>(MaybeNode()) : os_error("cannot examine it");
  Node node{Node::Type::File, info.st_mode & 01777, static_cast<std::uint64_t>(info.st_size), ""};
  if (S_ISDIR(info.st_mode)) node.type = Node::Type::Folder;
  if (S_ISLNK(info.st_mode)) {
    std::string target(PATH_MAX, '\0');
    target.resize(std::max<ssize_t>(
        readlinkat(parent->get(), name.c_str(), target.data(), target.size()), 0));
    node = {Node::Type::Link, 0777, target.size(), sha256({target})};
  }
  if (S_ISREG(info.st_mode)) TRY(hash_file(parent->get(), path, veil, tracked, node));
  return MaybeNode(node);
}

bool is_alike(const MaybeNode& a, const MaybeNode& b) {
  if (!a || !b) return !a && !b;
  return a->type == b->type && (is_folder_node(a) || a->hash == b->hash);
}

// Whether the user has a hand in what is there.
bool is_edited(const Offer& offer, const MaybeNode& present) {
  const auto content_in = [](const std::string& version) {
    return version.substr(0, version.find(':'));
  };
  if (!offer.applied.empty()) return content_in(offer.applied) != content_in(version_of(present));
  return std::ranges::none_of(offer.known,
                              [&](const MaybeNode& node) { return is_alike(node, present); });
}

// The user's mode stays, unless the agent has changed it.
MaybeNode with_mode(const Offer& offer, const MaybeNode& present, mode_t umask) {
  MaybeNode node = offer.after;
  if (!node || node->type == Node::Type::Link) return node;
  const bool is_set = std::ranges::any_of(
      offer.known, [&](const MaybeNode& one) { return one && one->mode != node->mode; });
  node->mode =
      present && present->type == node->type && !is_set ? present->mode : node->mode & ~umask;
  return node;
}

// Between a file and a folder. One that was interrupted leaves neither.
bool is_swap(const Offer& offer) {
  return offer.after && std::ranges::any_of(offer.known, [&](const MaybeNode& one) {
           return one && is_folder_node(one) != is_folder_node(offer.after);
         });
}

bool is_beneath_any(const std::string& path, const std::set<std::string>& folders) {
  for (size_t end = path.find('/'); end != std::string::npos; end = path.find('/', end + 1)) {
    if (folders.contains(path.substr(0, end))) return true;
  }
  return false;
}

// Whether something would be left in the folder after the deletions.
bool holds_more(const std::string& root, const std::string& folder,
                const std::set<std::string>& deleted, const IsLeftover& is_leftover) {
  return std::ranges::any_of(list_folder(join_path(root, folder)), [&](const std::string& name) {
    const std::string path = join_path(folder, name);
    if (!deleted.contains(path)) return !is_leftover || !is_leftover(join_path(root, path));
    return !read_link(join_path(root, path)) && holds_more(root, path, deleted, is_leftover);
  });
}

void add_folders_in_the_way(const std::string& root, ApplyPlan& plan,
                            const IsLeftover& is_leftover) {
  std::set<std::string> deleted;
  for (const Change& change : plan.changes) {
    if (!change.after) deleted.insert(change.path);
  }
  for (const std::string& path : plan.conflicts) deleted.erase(path);
  for (const auto& [path, before, after] : plan.changes) {
    if (is_folder_node(before) && after && !is_folder_node(after) &&
        !contains(plan.conflicts, path) && holds_more(root, path, deleted, is_leftover))
      plan.conflicts.push_back(path);
  }
}

}  // namespace

std::string version_of(const std::optional<Node>& node) {
  if (!node) return "none";
  const std::string content = is_folder_node(node) ? "" : hex(node->hash).substr(0, 32);
  return fmt::format("{}{}:{:o}", static_cast<int>(node->type), content, node->mode);
}

bool has_content(const std::string& path, const Node& node, const Veil* veil,
                 TrackedFiles& tracked) {
  const auto present = look_at(path, veil, tracked);
  return present && is_alike(*present, node);
}

contract::OfferedFile Offer::encode() const {
  contract::OfferedFile file{path, workspace::encode(first), workspace::encode(after)};
  for (const MaybeNode& node : known) file.known.push_back(workspace::encode(node));
  return file;
}

Offer Offer::decode(const contract::OfferedFile& file) {
  Offer offer{file.path, decode_node(file.first), decode_node(file.after)};
  for (const auto& node : file.known) offer.known.push_back(decode_node(node));
  return offer;
}

Result<std::vector<Offer>> list_offers(ContentStore& content, const std::string& copy,
                                       const std::vector<Hash>& earlier, const Hash& now) {
  std::map<std::string, Offer> found;
  std::set<Hash> seen;
  for (const Hash& tree : earlier) {
    if (!seen.insert(tree).second) continue;
    ASSIGN(const auto changes, compare(content, tree, now));
    for (const Change& change : changes) {
      const Offer fresh{change.path, seen.size() == 1 ? change.before : change.after, change.after};
      auto& known = found.emplace(change.path, fresh).first->second.known;
      if (std::ranges::find(known, change.before) == known.end()) known.push_back(change.before);
    }
  }
  std::vector<Offer> offers;
  offers.reserve(found.size());
  for (auto& [path, offer] : found) {
    if (offer.after || !open_without_links(AT_FDCWD, join_path(copy, path), O_PATH | O_NOFOLLOW))
      offers.push_back(std::move(offer));
  }
  return offers;
}

Result<ApplyPlan> plan_apply(const std::string& root, const std::vector<Offer>& offers,
                             mode_t umask, const Veil* veil, bool again,
                             const IsLeftover& is_leftover) {
  ApplyPlan plan;
  TrackedFiles tracked;
  std::set<std::string> new_folders;
  for (const Offer& offer : offers) {
    if (!is_plain_path(offer.path) || !git_folder_of(offer.path).empty())
      return fail("\"{}\" is no path to apply", printable(shorten(offer.path, 200)));
    const auto looked = look_at(join_path(root, offer.path), veil, tracked);
    if (!looked && looked.error().kind != Fault::Conflict)
      return looked.error().within(printable(offer.path));
    const bool is_old_news = !again && offer.applied == version_of(offer.after);
    if (!looked && !is_beneath_any(offer.path, new_folders)) {
      if (offer.after) (is_old_news ? plan.kept : plan.blocked).push_back(offer.path);
      continue;
    }
    const MaybeNode present = looked ? *looked : MaybeNode();
    const MaybeNode wanted = with_mode(offer, present, umask);
    if (is_alike(wanted, present)) {
      if (!present || !wanted || present->mode == wanted->mode || is_old_news) continue;
    } else if (is_old_news) {
      plan.kept.push_back(offer.path);
      continue;
    } else if (is_edited(offer, present) && (present || !is_swap(offer))) {
      if (offer.applied.empty() && is_alike(offer.first, wanted)) continue;
      plan.conflicts.push_back(offer.path);
    }
    if (is_folder_node(wanted) && !is_folder_node(present)) new_folders.insert(offer.path);
    plan.changes.push_back({offer.path, present, wanted});
  }
  add_folders_in_the_way(root, plan, is_leftover);
  return plan;
}

Result<std::string> set_aside(const std::string& root, const std::string& path) {
  const std::string whole = join_path(root, path);
  const auto parent = open_without_links(AT_FDCWD, parent_of(whole), O_PATH | O_DIRECTORY);
  if (!parent) return "";
  const auto added = rename_aside(parent->get(), name_of(whole), "before-apply");
  if (added) return path + *added;
  if (added.error().code == ENOENT) return "";
  return added.error().within(printable(path));
}

}  // namespace paddock::workspace
