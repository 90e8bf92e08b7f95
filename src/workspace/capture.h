#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/text.h"
#include "workspace/content.h"
#include "workspace/presumption.h"
#include "workspace/veil.h"

namespace paddock::workspace {

// What a checkpoint covers.
struct Scope {
  std::string root;  // a real path. If it is missing, the tree is empty.
  // As in .gitignore, from `root`; a final slash means folders only. Nothing that git tracks or
  // that is in a .git folder is left out by these.
  Strings exclude;
  Strings hide;     // patterns as for PathPattern, which hold everywhere
  Strings skipped;  // absolute paths
  Strings only;     // if any: paths from `root`, or globs of them, and nothing else is looked at
  std::int64_t max_bytes = INT64_MAX;  // of all its files together
  std::shared_ptr<const Veil> veil;    // if set, files are taken as it shows them

  // A project gets a ledger, and its large files are left out where they would fail the capture:
  // those that git ignores, and past `max_bytes` the largest that it does not track.
  bool is_project = false;
  Strings rebuildable;      // folders, written like `exclude`; see NameMark
  Strings include;          // likewise: ignored files that are covered though they are large
  std::string ignore_file;  // with the user's own rules for git
  bool is_copy = false;     // so no repository around `root` is its own
  std::string original;     // of a copy, if set: its git speaks where the copy has none
};

struct Capture {
  Hash tree;
  Hash ledger;  // see ledger.h
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::vector<Presumption> presumed;  // the tree is right only if these hold
  bool disturbed = false;             // something changed while it was being taken
  Strings unreadable;                 // the first few paths that had to be left out
  Strings oversize;                   // likewise, for `max_bytes`
};

// Takes one tree again and again, and reads only the files that have changed. For one thread at a
// time, which holds a lease.
class Capturer {
 public:
  // What is known of the files is kept in `cache_file`, if one is named. It is only a cache.
  Capturer(std::shared_ptr<ContentStore> content, Scope scope, std::string cache_file);
  Capturer(const Capturer&) = delete;
  ~Capturer();

  // Whether the captures that follow may make presumptions.
  void let_presume(bool may_presume);

  // Called often with the files and bytes so far. False ends the capture with an error.
  using Progress = std::function<bool(std::int64_t files, std::int64_t bytes)>;
  // The tree is flushed. Fault::TooLarge past `max_bytes`, unless it is a project.
  // What a hidden link leads to is left out too, unless the first of the `earlier` trees has it:
  // otherwise a new link would make any file look deleted. What any of them holds stays covered.
  Result<Capture> capture(const Progress& progress, const std::vector<Hash>& earlier = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace paddock::workspace
