#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <span>

#include "workspace/objects/connection.h"
#include "workspace/objects/side_files.h"

namespace paddock::workspace {

class HeldPacks;

// A content store's frames on the disk. Any thread may call any method. All but `rewrite` and the
// first `open` do a bounded piece of work under the one lock, so nobody waits long for it.
class ObjectTable {
 public:
  explicit ObjectTable(const HeldPacks& packs) : packs_(packs) {}
  Status open(const std::string& folder);
  // Whether its files are still the ones in its folder.
  bool is_in_place() const;
  void close();

  // One step on the way to an object.
  struct Link {
    Hash hash;
    std::string frame;
  };
  // The object's own frame comes first, then that of its base, and so on. None if one is missing.
  Result<std::vector<Link>> read(const Hash& hash);
  Result<bool> has(const Hash& hash);
  // Takes the place of a frame that the object has. False if the base is not there.
  Result<bool> add(const Hash& hash, std::string_view frame, const Hash& base);
  Status commit();

  // A failed write takes with it what anyone has added since the last commit.
  std::int64_t losses() const { return losses_; }
  Error last_loss();
  // Whether having a folder's object means having all that it leads to.
  bool is_whole();

  // The rest is for a collection. From `watch` to `unwatch`, whatever `has` finds or `add` adds is
  // spared.
  void watch();
  void unwatch(bool is_whole);
  // Grows whenever one of the methods above is called.
  std::int64_t uses() const { return uses_; }

  struct Row {
    std::int64_t age = 0;  // higher for one that was added later
    Hash hash;
  };
  // The next few, in the order of their hashes.
  Result<std::vector<Row>> list_after(const Hash& hash);
  std::vector<Hash> list_files() const { return files_.list(); }
  // Deletes a file that no row stands for, as after a crash.
  Status remove_if_stray(const Hash& hash);

  struct Removal {
    size_t seen = 0;  // how many of the objects have been dealt with
    std::int64_t freed = 0;
    std::vector<Hash> bases;  // those that stay because a difference needs them
  };
  // Deletes the first few of the objects.
  Result<Removal> remove_some(std::span<const Hash> hashes);
  // The objects that are kept as differences from this one.
  Result<std::vector<Hash>> built_on(const Hash& base);
  Result<bool> borrows_from(const std::string& pack);
  // Deletes a difference that cannot be read, whoever may want it.
  Status drop(const Hash& hash);
  // Empties the database's log. False if another program's reading prevents it.
  Result<bool> settle();
  Status rewrite(std::int64_t max_bytes);

 private:
  struct Place {
    Hash hash;
    bool is_in_file = false;
  };
  std::unique_lock<std::mutex> enter();
  void drain_log() const;
  // These need the lock.
  Status prepare();
  Result<std::vector<Place>> chain_of(const Hash& hash);
  Status insert(const Hash& hash, std::string_view data, const Hash& base);
  Status delete_rows(const Hash& hash);
  Status commit_now();
  Error lose(const Error& error);
  Result<Removal> try_to_remove(std::span<const Hash> hashes, size_t budget);
  Result<std::int64_t> database_bytes();
  void keep_reserve();

  const HeldPacks& packs_;
  std::string path_;
  std::string identity_;
  std::mutex mutex_;
  Connection database_;
  SideFiles files_;
  size_t uncommitted_ = 0;
  Error last_loss_;
  std::atomic<std::int64_t> losses_ = 0;
  std::atomic<std::int64_t> uses_ = 0;

  struct Watch {
    std::int64_t losses = 0;
    std::set<Hash> spared;
    bool is_removing = false;
  };
  std::optional<Watch> watch_;
};

}  // namespace paddock::workspace
