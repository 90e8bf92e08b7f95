#include "workspace/manifest.h"

#include <algorithm>
#include <climits>
#include <map>

namespace paddock::workspace {
namespace {

constexpr size_t fixed_bytes = 1 + 2 + 8 + hash_bytes;

Error unsound() {
  return fail(Fault::Invalid, "a checkpoint's tree is damaged");
}

void add_number(std::string& bytes, std::uint64_t number, size_t width) {
  for (size_t i = 0; i < width; ++i) bytes += static_cast<char>(number >> (8 * i));
}

std::uint64_t number_in(std::string_view bytes) {
  std::uint64_t number = 0;
  for (size_t i = 0; i < bytes.size(); ++i)
    number |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return number;
}

Status compare_folders(ContentStore& content, const std::string& prefix, const Hash& before,
                       const Hash& after, size_t depth, std::vector<Change>& changes) {
  if (before == after) return done;
  if (depth > max_depth) return unsound();
  ASSIGN(const auto old_entries, read_folder(content, before));
  ASSIGN(const auto new_entries, read_folder(content, after));
  std::map<std::string_view, Change> both;
  for (const Entry& entry : old_entries) both[entry.name].before = entry.node;
  for (const Entry& entry : new_entries) both[entry.name].after = entry.node;
  for (auto& [name, change] : both) {
    if (change.before == change.after) continue;
    change.path = prefix + std::string(name);
    const Node was = is_folder_node(change.before) ? change.before.value_or(Node()) : Node();
    const Node is = is_folder_node(change.after) ? change.after.value_or(Node()) : Node();
    if (!is_folder_node(change.before) || !is_folder_node(change.after) || was.mode != is.mode)
      changes.push_back(change);
    TRY(compare_folders(content, change.path + "/", was.hash, is.hash, depth + 1, changes));
  }
  return done;
}

class Visitor {
 public:
  Visitor(ContentStore& content, std::set<Hash>& seen,
          const std::function<Status(const Hash&)>& visit)
      : content_(content), seen_(seen), visit_(visit) {}

  Status folder(const Hash& hash, size_t depth) {
    if (hash.empty() || seen_.contains("d" + hash)) return done;
    if (depth > max_depth) return unsound();
    ASSIGN(const auto entries, read_folder(content_, hash));
    for (const Entry& entry : entries)
      TRY(entry.node.type == Node::Type::Folder ? folder(entry.node.hash, depth + 1)
                                                : bytes(entry.node));
    TRY(object(hash));
    seen_.insert("d" + hash);
    return done;
  }

 private:
  Status bytes(const Node& node) {
    if (node.size <= chunk_bytes) return object(node.hash);
    if (seen_.contains("i" + node.hash)) return done;
    ASSIGN(const auto chunks, chunks_of(content_, node));
    for (const Hash& chunk : chunks) TRY(object(chunk));
    TRY(object(node.hash));
    seen_.insert("i" + node.hash);
    return done;
  }

  Status object(const Hash& hash) {
    if (seen_.contains(hash)) return done;
    ASSIGN(const bool present, content_.has(hash));
    if (!present) return Error{missing_object(hash).message, Fault::Invalid};
    TRY(visit_(hash));
    seen_.insert(hash);
    return done;
  }

  ContentStore& content_;
  std::set<Hash>& seen_;
  const std::function<Status(const Hash&)>& visit_;
};

// Adds what a folder or a list of chunks names, and leaves in `pending` what names more.
Status open_node(ContentStore& content, const Node& node, Reach& reach,
                 std::vector<Node>& pending) {
  if (node.type != Node::Type::Folder) {
    ASSIGN(const auto chunks, chunks_of(content, node));
    reach.objects.insert(chunks.begin(), chunks.end());
    return done;
  }
  ASSIGN(const auto entries, read_folder(content, node.hash));
  for (const Entry& entry : entries) {
    reach.objects.insert(entry.node.hash);
    if (entry.node.type == Node::Type::Folder || entry.node.size > chunk_bytes)
      pending.push_back(entry.node);
  }
  return done;
}

Status add_up(ContentStore& content, const Hash& tree, const Extent& most, size_t depth,
              Extent& sum) {
  if (depth > max_depth && !tree.empty()) return unsound();
  ASSIGN(const auto entries, read_folder(content, tree));
  for (const Entry& entry : entries) {
    if (sum.entries > most.entries || sum.bytes > most.bytes) break;
    ++sum.entries;
    sum.bytes += std::min(entry.node.size, UINT64_MAX - sum.bytes);
    if (entry.node.type == Node::Type::Folder)
      TRY(add_up(content, entry.node.hash, most, depth + 1, sum));
  }
  return done;
}

}  // namespace

bool is_folder_node(const std::optional<Node>& node) {
  return node && node->type == Node::Type::Folder;
}

bool is_plain_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.size() <= 255 &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

Result<std::vector<Entry>> read_folder(ContentStore& content, const Hash& folder) {
  std::vector<Entry> entries;
  if (folder.empty()) return entries;
  ASSIGN(const std::string object, content.get(folder));
  for (std::string_view rest = object; !rest.empty();) {
    const size_t end = rest.find('\0', fixed_bytes);
    if (end == std::string_view::npos || number_in(rest.substr(0, 1)) > 2) return unsound();
    Entry entry{
        std::string(rest.substr(fixed_bytes, end - fixed_bytes)),
        {static_cast<Node::Type>(rest[0]), static_cast<std::uint32_t>(number_in(rest.substr(1, 2))),
         number_in(rest.substr(3, 8)), Hash(rest.substr(11, hash_bytes))}};
    if (entry.node.type == Node::Type::Folder && entry.node.hash == Hash(hash_bytes, '\0'))
      entry.node.hash.clear();
    if (!is_plain_name(entry.name) || entry.node.mode > 01777 ||
        (entry.node.type == Node::Type::Link && entry.node.size >= PATH_MAX) ||
        (!entries.empty() && entries.back().name >= entry.name))
      return unsound();
    entries.push_back(std::move(entry));
    rest.remove_prefix(end + 1);
  }
  return entries;
}

Result<Hash> write_folder(ContentStore& content, std::vector<Entry> entries, const Hash& before) {
  if (entries.empty()) return Hash();
  std::ranges::sort(entries, {}, &Entry::name);
  std::string object;
  for (Entry& entry : entries) {
    add_number(object, static_cast<std::uint64_t>(entry.node.type), 1);
    add_number(object, entry.node.mode, 2);
    add_number(object, entry.node.size, 8);
    entry.node.hash.resize(hash_bytes);
    object.append(entry.node.hash).append(entry.name).push_back('\0');
  }
  return content.put(object, before);
}

Result<std::vector<Hash>> chunks_of(ContentStore& content, const Node& node) {
  if (node.size <= chunk_bytes) return std::vector{node.hash};
  ASSIGN(const std::string list, content.get(node.hash));
  if (list.size() != (((node.size - 1) / chunk_bytes) + 1) * hash_bytes) return unsound();
  std::vector<Hash> chunks;
  for (size_t at = 0; at < list.size(); at += hash_bytes)
    chunks.push_back(list.substr(at, hash_bytes));
  return chunks;
}

Status read_bytes(ContentStore& content, const Node& node, const Sink& sink) {
  ASSIGN(const auto chunks, chunks_of(content, node));
  std::uint64_t left = node.size;
  for (const Hash& chunk : chunks) {
    ASSIGN(const std::string bytes, content.get(chunk));
    if (bytes.size() != std::min<std::uint64_t>(left, chunk_bytes)) return unsound();
    left -= bytes.size();
    TRY(sink(bytes));
  }
  return done;
}

Result<std::vector<Change>> compare(ContentStore& content, const Hash& before, const Hash& after) {
  std::vector<Change> changes;
  TRY(compare_folders(content, "", before, after, 0, changes));
  return changes;
}

Status visit_objects(ContentStore& content, const Hash& tree, std::set<Hash>& seen,
                     const std::function<Status(const Hash&)>& visit) {
  return Visitor(content, seen, visit).folder(tree, 0);
}

Status add_reach(ContentStore& content, const Hash& tree, Reach& reach) {
  reach.objects.insert(tree);
  std::vector<Node> pending{{Node::Type::Folder, 0, 0, tree}};
  while (!pending.empty()) {
    const Node node = std::move(pending.back());
    pending.pop_back();
    if (!reach.opened.insert(static_cast<char>(node.type) + node.hash).second) continue;
    const Status opened = open_node(content, node, reach, pending);
    if (!opened && !is_loss(opened.error())) return opened.error();
    reach.is_complete = reach.is_complete && opened;
  }
  return done;
}

Result<Extent> measure(ContentStore& content, const Hash& tree, const Extent& most) {
  Extent sum;
  TRY(add_up(content, tree, most, 0, sum));
  return sum;
}

}  // namespace paddock::workspace
