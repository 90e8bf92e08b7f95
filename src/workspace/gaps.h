#pragma once

#include <set>
#include <string>
#include <vector>

#include "workspace/ledger.h"
#include "workspace/scope.h"

namespace paddock::workspace {

// A scope's files as one checkpoint saw them.
struct Moment {
  Hash tree;
  Hash ledger;
  std::int64_t time_ms = 0;
};

// What two checkpoints left out, and what follows for the changes between them. The paths are from
// the scope's top. For a worker that holds a lease.
class Gaps {
 public:
  Gaps(ContentStore& content, const Scope& scope, Moment earlier, Moment later);

  // The changes from the earlier to the later, without those that only seem to add or delete what
  // one of them left out.
  Result<std::vector<Change>> changes();
  // Whether the path was left out at first, and has not been changed on the disk since.
  Result<bool> was_only_left_out(const std::string& path);
  // What either left out, and was changed between them. It walks the folders among these.
  // With `chosen`, only what lies in or around one of those.
  Result<Strings> touched(const Strings& chosen);

  // For changes that lead from the later, which is what the disk holds, back to the earlier. Takes
  // out those that would replace what is in no checkpoint, or delete what the earlier left out,
  // under its own name or another. Returns the paths that stay because they were moved.
  Result<Strings> spare(std::vector<Change>& back);

 private:
  Result<bool> leaves_out(const Moment& moment, const std::string& path);
  bool seems_left_out(const Moment& moment, const std::string& path) const;
  Result<std::set<std::string>> all_left_out(const Moment& moment);
  Result<bool> was_touched(const std::string& path);
  bool was_changed_on_disk(const std::string& path) const;
  Result<std::set<std::string>> find_moved_in(const std::vector<Change>& back);

  ContentStore& content_;
  std::string root_;
  ScopeFilter filter_;
  Moment earlier_;
  Moment later_;
  LedgerReader ledgers_;
};

}  // namespace paddock::workspace
