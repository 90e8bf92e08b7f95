#include "workspace/objects/collection.h"

#include <algorithm>
#include <thread>

#include "workspace/objects/differences.h"

namespace paddock::workspace {
namespace {

constexpr std::chrono::milliseconds lull{4};
constexpr int most_lulls = 15;
constexpr int most_rounds = 10;

}  // namespace

Collection::Collection(ContentStore& content, ObjectTable& table, Claims& claims)
    : content_(content), table_(table), claims_(claims) {
  table_.watch();
  claims_.begin_noting_pins();
}

Collection::~Collection() {
  claims_.end_noting_pins();
  table_.unwatch(leaves_it_whole_);
}

Result<std::int64_t> Collection::advance(const ContentStore::Roots& roots) {
  const auto add_roots = [&]() -> Status {
    ASSIGN(const std::vector<Hash> recorded, roots());
    trees_.insert(recorded.begin(), recorded.end());
    return done;
  };
  // A later lease may be reading one of these, though it is soon no root any more.
  if (!first_later_lease_) {
    TRY(add_roots());
    first_later_lease_ = claims_.next_lease();
  }
  if (claims_.has_lease_before(*first_later_lease_))
    return fail(Fault::Conflict, "the content store is in use");
  TRY(add_roots());
  trees_.merge(claims_.end_noting_pins());
  for (const Hash& tree : trees_) TRY(add_reach(content_, tree, live_));

  ASSIGN(std::vector<Hash> garbage, find_garbage());
  ASSIGN(garbage, remove(std::move(garbage)));
  // A new difference may be built on one of those meanwhile.
  for (int round = 0; !garbage.empty(); ++round) {
    if (round == most_rounds) return fail("old content is still needed as the base of newer");
    TRY(detach_from(garbage));
    ASSIGN(garbage, remove(std::move(garbage)));
  }
  for (const Hash& hash : table_.list_files()) TRY(table_.remove_if_stray(hash));
  if (freed_ > 0) TRY(table_.settle());
  leaves_it_whole_ = live_.is_complete;
  return freed_;
}

// The newest come first, as a difference is newer than its base.
Result<std::vector<Hash>> Collection::find_garbage() {
  std::vector<ObjectTable::Row> dead;
  for (Hash last;;) {
    give_way();
    ASSIGN(const auto rows, table_.list_after(last));
    if (rows.empty()) break;
    last = rows.back().hash;
    std::ranges::copy_if(rows, std::back_inserter(dead),
                         [&](const auto& row) { return !live_.objects.contains(row.hash); });
  }
  std::ranges::sort(dead, std::greater(), &ObjectTable::Row::age);
  std::vector<Hash> garbage(dead.size());
  std::ranges::transform(dead, garbage.begin(), &ObjectTable::Row::hash);
  return garbage;
}

Result<std::vector<Hash>> Collection::remove(std::vector<Hash> garbage) {
  for (;;) {
    std::vector<Hash> bases;
    for (std::span<const Hash> rest = garbage; !rest.empty();) {
      give_way();
      ASSIGN(const ObjectTable::Removal removal, table_.remove_some(rest));
      rest = rest.subspan(removal.seen);
      freed_ += removal.freed;
      bases.insert(bases.end(), removal.bases.begin(), removal.bases.end());
    }
    if (bases.size() == garbage.size()) return bases;
    garbage = std::move(bases);
  }
}

// What stays is built on the nearest of its ancestors that stays too, or else written out whole.
Status Collection::detach_from(const std::vector<Hash>& bases) {
  const std::set<Hash> going(bases.begin(), bases.end());
  for (const Hash& base : bases) {
    ASSIGN(const std::vector<Hash> differences, table_.built_on(base));
    for (const Hash& hash : differences) {
      if (going.contains(hash)) continue;
      TRY(detach(hash, going));
    }
  }
  return table_.commit();
}

Status Collection::detach(const Hash& hash, const std::set<Hash>& going) {
  give_way();
  ASSIGN(const auto chain, table_.read(hash));
  const auto bytes = chain.empty() ? missing_object(hash) : unpack_chain(chain);
  if (!bytes) {
    live_.is_complete = false;
    return table_.drop(hash);
  }
  const auto stays = std::find_if(chain.begin() + 1, chain.end(),
                                  [&](const auto& link) { return !going.contains(link.hash); });
  TRY(write_object(table_, hash, *bytes, stays == chain.end() ? "" : stays->hash));
  uses_ = table_.uses();
  return done;
}

// A turn comes for the lock several times in a row, and should not find a step under way each time.
void Collection::give_way() {
  for (int waited = 0; std::exchange(uses_, table_.uses()) != table_.uses() && waited < most_lulls;
       ++waited)
    std::this_thread::sleep_for(lull);
}

}  // namespace paddock::workspace
