#pragma once

#include <map>
#include <memory>

#include "base/async.h"
#include "base/state_folder.h"
#include "workspace/content.h"

namespace paddock::checkpoints {

// The owners' content stores: opens them, and clears them of garbage.
class Stores {
 public:
  Stores(Loop& loop, const StateFolder& state)
      : loop_(loop), state_(state), opener_(loop, 1), sweeper_(loop, 1) {}
  Stores(const Stores&) = delete;

  // From now on the stores borrow from git's packs. Call it before any jail starts.
  void start_borrowing();

  std::string folder_of(const std::string& owner) const;
  // A new, empty one if its files have been deleted.
  Task<Result<std::shared_ptr<workspace::ContentStore>>> content_of(std::string owner);

  // Soon deletes the content that none of the owner's checkpoints needs.
  void collect(const std::string& owner);
  // The same at once, and so that no piece of that content stays in the store's files.
  Task<Status> purge(std::string owner);
  Task<> collect_hourly();
  bool is_busy() const;

 private:
  struct Owner;
  std::shared_ptr<Owner> owner_named(const std::string& name);
  Task<Status> sweep(std::shared_ptr<Owner> owner, bool thoroughly);
  Task<> collect_until_done(std::shared_ptr<Owner> owner);

  Loop& loop_;
  const StateFolder& state_;
  std::shared_ptr<workspace::PackKeeper> keeper_;
  std::map<std::string, std::shared_ptr<Owner>> owners_;
  Workers opener_;
  Workers sweeper_;
};

}  // namespace paddock::checkpoints
