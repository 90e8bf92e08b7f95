#pragma once

#include <set>
#include "secrets/masker.h"
#include "secrets/safekeeping.h"
#include "workspace/restore.h"

namespace paddock::secrets {

// Writes changes that come from checkpoints into a real project, with its keys put back.
class Restoration {
 public:
  // `masker` may be null, and then nothing differs from a plain write.
  Restoration(std::shared_ptr<const Masker> masker, const std::string& home, std::string root,
              workspace::Fetch fetch);

  // Works out the real texts from the files as they are now. A change that would put a placeholder
  // in a key's place is taken out of the list.
  Status prepare(std::vector<workspace::Change>& changes);
  // Keeps a copy of each file that loses a key, and then writes. A file that somebody has changed
  // since it was `before` stays, and joins `left`.
  Status write(const std::vector<workspace::Change>& changes);

  Strings notices;
  std::set<std::string> left;  // the paths of the changes that were taken out

 private:
  struct Loss {
    std::string real;
    std::vector<Key> keys;
  };

  Status gather_keys(const std::string& name, workspace::TrackedFiles& tracked);
  // False if the file is to stay as it is.
  Result<bool> prepare_one(const workspace::Change& change, workspace::TrackedFiles& tracked);

  std::shared_ptr<const Masker> masker_;
  std::string root_;
  Safekeeping safekeeping_;
  workspace::Fetch fetch_;
  KeyRing known_;
  std::set<std::string> moved_;  // the placeholders of keys that are new to a file
  StringMap texts_;              // by path in the project
  std::map<std::string, Loss> losses_;
};

}  // namespace paddock::secrets
