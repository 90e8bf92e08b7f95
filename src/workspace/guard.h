#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <memory>
#include "base/json.h"
#include "base/units.h"
#include "workspace/git.h"
#include "workspace/patterns.h"
#include "workspace/tree.h"
#include "workspace/veil.h"

namespace paddock::workspace {

inline constexpr size_t max_tracked_bytes = 32 * mib;  // beyond those at the start

// A path that needs a mount over it.
struct Cover {
  std::string path;
  bool hidden = false;   // else read-only
  bool pinned = true;    // the folders above it must not be moved
  std::string identity;  // of the file that was found there
};

// Looks after the host's trees that a jail may write. It names the paths to cover with mounts, and
// then watches for what mounts cannot stop. Every method reads the disk.
class Guard {
 public:
  struct Scope {
    std::string project;
    Strings roots;      // real paths of the writable trees
    Strings hide;       // patterns, with "~" expanded
    Strings read_only;  // besides git's files
    Strings skipped;    // folders that the jail cannot see
  };

  struct Findings {
    std::vector<Hazard> hazards;  // new, and the agent's to have made; one for each file
    std::vector<Cover> bare;      // replaced or created on the host, and so without their mount
    std::vector<Hazard> doubts;   // new, in a file that was bare for a moment
    bool overrun = false;         // the paths to look after have outgrown max_tracked_bytes

    bool empty() const { return hazards.empty() && bare.empty() && !overrun; }
  };

  // What the walk and the watch have met on their way, for others to look at. Nothing in it is
  // hidden.
  struct Noticed {
    Strings sockets;
    Strings pipes;
    Strings may_hold_secrets;  // in the eyes of the veil
  };

  // For a new jail: all that is in the trees now is the user's.
  explicit Guard(Scope scope, std::shared_ptr<const Veil> veil = nullptr);
  // For a jail that an earlier daemon started, from save().
  explicit Guard(const Json& saved, std::shared_ptr<const Veil> veil = nullptr);
  Guard(const Guard&) = delete;

  Json save() const;
  const Scope& scope() const { return scope_; }
  const TreeWatch& watch() const { return watch_; }

  Findings inspect();
  // Since the last call.
  Noticed take_noticed();
  // A write in this folder wakes the watch too.
  void watch_also(const std::string& folder) { watch_.watch_only(folder); }
  void mark_covered(const std::vector<Cover>& covers);
  // Renames the file to something that git ignores, and returns the new name. Of a configuration,
  // the harmless settings are put back.
  Result<std::string> disarm(const Hazard& hazard) const;

  // New or changed files that a tool on the host would run.
  Strings changed_runnables() const;

 private:
  bool visit(const std::string& path, unsigned char type);
  void note_hidden(const std::string& path, bool pinned);
  bool is_in_hidden_folder(std::string path) const;
  void look_outside();
  void cover_other_worktrees();
  void protect_repository(const std::string& folder);
  void protect(const std::string& path);
  void visit_hazards(const std::function<void(Hazard&)>& each);
  size_t tracked_bytes() const;
  bool is_overrun();

  Scope scope_;
  std::vector<PathPattern> patterns_;
  std::shared_ptr<const Veil> veil_;
  Noticed noticed_;
  TreeWatch watch_;
  std::set<std::string> git_folders_;
  std::set<std::string> git_pointers_;
  std::set<std::string> approved_;  // fingerprints of hazards that were there before
  std::map<std::string, Cover> covers_;
  StringMap covered_;  // path -> the identity of the file that has its mount
  Strings other_worktrees_;
  Strings hook_paths_;
  StringMap runnables_;  // path -> its version at the start, or empty
  size_t tracked_at_start_ = 0;
};

}  // namespace paddock::workspace
