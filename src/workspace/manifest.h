#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "workspace/content.h"

// Trees in a content store. The empty Hash stands for the tree with nothing in it.
//
// A folder's object has for each entry, in the order of their names: the type (1 byte), the mode
// (2) and the size (8), little-endian; the hash (32, zeros for an empty folder); the name and a
// NUL. A file or link of one chunk is its own object, and a longer file's lists its chunks' hashes.

namespace paddock::workspace {

inline constexpr size_t hash_bytes = 32;
inline constexpr size_t chunk_bytes = mib;
inline constexpr size_t max_depth = 1000;

struct Node {
  enum class Type : std::uint8_t { File, Link, Folder };
  Type type = Type::File;
  std::uint32_t mode = 0;  // at most 0777 and the sticky bit
  std::uint64_t size = 0;  // of a file or a link's target
  Hash hash;               // equal for equal content
  bool operator==(const Node&) const = default;
};

struct Entry {
  std::string name;
  Node node;
};

bool is_folder_node(const std::optional<Node>& node);
bool is_plain_name(std::string_view name);

// Sorted by name. Refuses an object that is no sound folder, as with a name that is empty, ".",
// "..", holds a slash or a NUL, or comes twice.
Result<std::vector<Entry>> read_folder(ContentStore& content, const Hash& folder);
// `before` is an earlier version of the folder, which may save room.
Result<Hash> write_folder(ContentStore& content, std::vector<Entry> entries,
                          const Hash& before = "");

Result<std::vector<Hash>> chunks_of(ContentStore& content, const Node& node);

// A file's bytes or a link's target, piece by piece.
using Sink = std::function<Status(std::string_view)>;
Status read_bytes(ContentStore& content, const Node& node, const Sink& sink);

// One path that differs. A path has no leading slash.
struct Change {
  std::string path;
  std::optional<Node> before;
  std::optional<Node> after;
};

// A folder comes before what is in it. One that is added or removed is listed with all that it
// holds; one that stays is listed only if its mode differs.
Result<std::vector<Change>> compare(ContentStore& content, const Hash& before, const Hash& after);

// Visits each object that the tree leads to and that is not in `seen`, after those that it names,
// and adds it there, with marks of other lengths. It fails if one is missing or unsound, so it also
// checks a stranger's tree.
Status visit_objects(ContentStore& content, const Hash& tree, std::set<Hash>& seen,
                     const std::function<Status(const Hash&)>& visit);

// The objects that some trees name. What is missing or damaged is passed over.
struct Reach {
  std::unordered_set<Hash> objects;
  std::unordered_set<Hash> opened;  // folders and lists of chunks, each after its type
  bool is_complete = true;          // all of those could be read
};
Status add_reach(ContentStore& content, const Hash& tree, Reach& reach);

// What restoring the tree would make. It stops counting once either is past what `most` allows.
struct Extent {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};
Result<Extent> measure(ContentStore& content, const Hash& tree, const Extent& most);

}  // namespace paddock::workspace
