#pragma once

#include <map>
#include <set>

#include "workspace/undo.h"

namespace paddock::workspace {

enum class Verdict : std::uint8_t { Restore, Keep, Conflict, Uncovered };

struct Judged {
  Change change;  // from what is there now
  Verdict verdict = Verdict::Restore;
  std::string unit;
  bool tells = true;
};
using Verdicts = std::map<std::string, Judged>;  // by path

// Follows each path through the periods. Paths that make sense only together form a unit, which is
// restored or kept as a whole.
class Authorship {
 public:
  // Oldest first. A change that `tells` nothing, as a refreshed cache, only follows its unit.
  void add(const std::string& unit, Change change, Authors by, bool tells = true);
  Verdicts judge() const;

 private:
  struct Trace {
    std::string unit;
    std::optional<Node> first;
    std::optional<Node> last_seen;
    std::optional<Node> now;
    std::set<Hash> the_users;  // the versions that the user may have written
    bool is_to_be_restored = false;
    std::optional<Node> wanted;
    bool tells = false;
  };
  struct Unit {
    std::set<std::string> open;       // paths with a change of the agent's that tells
    std::set<std::string> followers;  // the other paths to be restored
    bool is_contested = false;
  };

  void add_the_users(Unit& unit, bool may_be_the_agents);

  std::map<std::string, Trace> traces_;
  std::map<std::string, Unit> units_;
};

}  // namespace paddock::workspace
