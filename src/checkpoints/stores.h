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
  Stores(Loop& loop, const StateFolder& state, Workers& workers)
      : loop_(loop), state_(state), workers_(workers) {}
  Stores(const Stores&) = delete;

  std::string folder_of(const std::string& owner) const;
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
  Status sweep(Owner& owner, bool thoroughly) const;
  Task<> collect_until_done(std::shared_ptr<Owner> owner);

  Loop& loop_;
  const StateFolder& state_;
  Workers& workers_;
  std::map<std::string, std::shared_ptr<Owner>> owners_;
};

}  // namespace paddock::checkpoints
