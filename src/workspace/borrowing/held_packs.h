#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "workspace/borrowing/blob_reader.h"
#include "workspace/borrowing/held_pack.h"

namespace paddock::workspace {

// The packs that one content store borrows from, in its folder's "borrowed". Any thread may call
// any method.
class HeldPacks {
 public:
  // Without a keeper, those that are there can be read, and no more are taken.
  HeldPacks(const std::string& store_folder, std::shared_ptr<PackKeeper> keeper);

  const std::string& folder() const { return folder_; }

  // Holds STEM.pack and STEM.idx, for the tree at `origin`. Null if that cannot be done, or is not
  // worth it. A pack stays for at least as long as the pointer.
  std::shared_ptr<HeldPack> hold(const std::string& stem, const std::string& origin);
  // Drops those held for that tree which were written while nobody kept them.
  void check(const std::string& origin);
  // Changes when a pack is dropped so. What was known of files before then may name lost objects.
  std::string losses() const;

  bool has(const std::string& name) const { return find(name) != nullptr; }
  // The bytes are checked against the hash.
  Result<std::string> read(const Loan& loan, const Hash& hash);

  // Lets go of those that no object needs.
  Status collect(const std::function<Result<bool>(const std::string& name)>& is_needed);

 private:
  using Pack = std::shared_ptr<HeldPack>;
  Pack find(const std::string& name) const;
  std::vector<Pack> all() const;
  Pack take(const HeldPack::Both<Fd>& files, const std::string& origin);
  bool survives_check(const Pack& pack);
  bool claim(const Pack& pack);
  void let_go_if_idle(const std::string& name);
  Result<std::string> read_blob(const HeldPack& pack, const Loan& loan, bool afresh);

  std::string folder_;
  std::shared_ptr<PackKeeper> keeper_;
  mutable std::mutex mutex_;
  std::map<std::string, Pack> packs_;
  std::set<std::string> idle_;  // not handed out since the last collection began
  std::string losses_;
  std::mutex reading_;
  std::optional<BlobReader> reader_;
};

}  // namespace paddock::workspace
