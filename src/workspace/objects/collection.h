#pragma once

#include <set>

#include "workspace/manifest.h"
#include "workspace/objects/claims.h"
#include "workspace/objects/table.h"

namespace paddock::workspace {

// One collection of garbage, beside everyone else's work. It waits only for the leases that are
// older than itself. The holder of a later one can have no tree but a root, a pinned one, or one
// made of parts of those and of objects that it has put or asked for since, which are spared.
class Collection {
 public:
  Collection(ContentStore& content, ObjectTable& table, Claims& claims);
  Collection(const Collection&) = delete;
  ~Collection();

  // As ContentStore::collect.
  Result<std::int64_t> advance(const ContentStore::Roots& roots);

 private:
  Result<std::vector<Hash>> find_garbage();
  // Returns those that have to stay, as the bases of others.
  Result<std::vector<Hash>> remove(std::vector<Hash> garbage);
  Status detach_from(const std::vector<Hash>& bases);
  Status detach(const Hash& hash, const std::set<Hash>& going);
  void give_way();

  ContentStore& content_;
  ObjectTable& table_;
  Claims& claims_;
  std::optional<std::int64_t> first_later_lease_;
  std::set<Hash> trees_;
  Reach live_;
  std::int64_t freed_ = 0;
  std::int64_t uses_ = 0;
  bool leaves_it_whole_ = false;
};

}  // namespace paddock::workspace
