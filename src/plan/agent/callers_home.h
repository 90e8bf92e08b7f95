#pragma once

#include "base/state_folder.h"
#include "jail/layout.h"
#include "sandbox/sandbox.h"

namespace paddock::plan {

// Finds the caller's own files of an agent. A `path` starts at the home folder, as a jail has it.
class CallersHome {
 public:
  CallersHome(const StateFolder& state, const Sandbox& sandbox, const StringMap& environment,
              const jail::Layout& layout);

  // Where the caller has that path, with its links unresolved.
  std::string place_of(const std::string& path) const;
  // The caller's folders that a variable has moved: the path -> its place.
  const StringMap& moved() const { return moved_; }
  // The paths that a glob from "~/" matches. Only its last name may have wildcards.
  Strings matches(const std::string& glob) const;

  // What a place on the host leads to. Fault::NotFound if nothing; Fault::Denied if that is a
  // login or hidden, or if a jail could have chosen it.
  Result<std::string> resolve(const std::string& place) const;
  // The same for a path without links.
  Status check(const std::string& real) const;

  // Whether the jail has something other than its own home folder there, as a profile can arrange.
  bool is_covered(const std::string& path) const;

 private:
  const StateFolder& state_;
  const Sandbox& sandbox_;
  const jail::Layout& layout_;
  StringMap moved_;
  Strings logins_;  // without links
};

// Notes the host's trees that a jail can write, since a link in one may be the jail's ever after.
Status note_writable_trees(const StateFolder& state, const jail::Layout& layout);

}  // namespace paddock::plan
