#include "supervisor/registry.h"

#include <algorithm>

namespace paddock::supervisor {

Task<Result<EntryPtr>> Registry::find(std::string owner, std::string name_or_id) {
  CO_ASSIGN(Record record, co_await store_.call(store::find_sandbox, owner, name_or_id));
  co_return entry_for(std::move(record));
}

Task<Result<EntryPtr>> Registry::load(std::string id) {
  CO_ASSIGN(Record record, co_await store_.call(store::load_sandbox, id));
  co_return entry_for(std::move(record));
}

// The store answers in order. So if an entry changed the row after it was read, the task that made
// the change has not gone on yet, and still holds that entry.
EntryPtr Registry::entry_for(Record record) {
  if (EntryPtr known = in_use(record.id)) {
    known->stored()->note_turns(record.turns);
    return known;
  }
  const std::string id = record.id;
  const auto forget = [this, id](const Entry* entry) {
    entries_.erase(id);
    delete entry;
  };
  EntryPtr made(new Entry(store_, std::move(record)), forget);
  entries_[id] = made;
  return made;
}

std::vector<EntryPtr> Registry::entries_for(std::vector<Record> records) {
  std::vector<EntryPtr> found;
  found.reserve(records.size());
  for (Record& record : records) found.push_back(entry_for(std::move(record)));
  return found;
}

EntryPtr Registry::in_use(const std::string& id) const {
  const auto found = entries_.find(id);
  return found != entries_.end() ? found->second.lock() : nullptr;
}

std::vector<EntryPtr> Registry::all_in_use() const {
  std::vector<EntryPtr> all;
  all.reserve(entries_.size());
  for (const auto& [id, entry] : entries_) all.push_back(entry.lock());
  return all;
}

size_t Registry::count_jails() const {
  return std::ranges::count_if(all_in_use(), &Entry::has_jail);
}

bool Registry::is_busy() const {
  return std::ranges::any_of(
      all_in_use(), [](const EntryPtr& entry) { return entry->has_jail() || entry->is_locked(); });
}

}  // namespace paddock::supervisor
