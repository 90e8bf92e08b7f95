#pragma once

#include <map>
#include <vector>

#include "supervisor/entry.h"

namespace paddock::supervisor {

// Gives everybody who asks for a sandbox the same entry. It keeps none alive, and must outlive all.
class Registry {
 public:
  explicit Registry(store::Store& store) : store_(store) {}
  Registry(const Registry&) = delete;

  // A name is looked up once. What is done with the entry then is done to that sandbox, whichever
  // has the name by that time.
  Task<Result<EntryPtr>> find(std::string owner, std::string name_or_id);
  Task<Result<EntryPtr>> load(std::string id);
  // For a record that has just come from the store, with no wait between: a later one may be stale.
  EntryPtr entry_for(Record record);
  std::vector<EntryPtr> entries_for(std::vector<Record> records);

  // Null unless something is using it.
  EntryPtr in_use(const std::string& id) const;
  std::vector<EntryPtr> all_in_use() const;
  size_t count_jails() const;
  // Whether an idle daemon must stay.
  bool is_busy() const;

 private:
  store::Store& store_;
  std::map<std::string, std::weak_ptr<Entry>> entries_;  // by id
};

}  // namespace paddock::supervisor
