#pragma once

#include "base/state_folder.h"
#include "jail/layout.h"
#include "sandbox/sandbox.h"
#include "secrets/stand_ins.h"
#include "workspace/guard.h"

// What keeps a project's secrets, and the host's sockets and pipes, from a jail that sees it.

namespace paddock::plan {

// Null for a sandbox that does not work in the host's project, or whose profile masks nothing.
std::shared_ptr<const secrets::Masker> masker_for(const StateFolder& state, const Sandbox& sandbox);
std::shared_ptr<secrets::StandIns> stand_ins_for(const StateFolder& state, const Sandbox& sandbox,
                                                 std::shared_ptr<const secrets::Masker> masker,
                                                 const workspace::Guard::Scope& guarded);

// Whether the path lies under a folder of files.cache, where the jail has other files.
bool is_in_cache(const Sandbox& sandbox, const std::string& path);
// Whether files.read or files.write has that very path, which the jail may then connect to.
bool is_named_by_profile(const Sandbox& sandbox, const std::string& path);

// For a new jail, with what its walk has noticed.
Result<secrets::StandIns::News> add_masks(const Sandbox& sandbox, secrets::StandIns& stand_ins,
                                          Strings paths, jail::Layout& layout);
// The same for a jail that only reads the files, and so needs nothing kept in step.
Status add_fixed_masks(const secrets::Masker& masker, const Strings& paths, const Strings& roots,
                       jail::Layout& layout);
// After those: covers the sockets that are served, and the pipes. Returns a notice, if it covers
// any.
Strings close_doors(const Sandbox& sandbox, const workspace::Guard::Noticed& noticed,
                    jail::Layout& layout);
std::string describe_doors(const Sandbox& sandbox, const Strings& paths);

// Hides the copies of replaced files, if one of the jail's trees has them.
Status hide_safekeeping(const Sandbox& sandbox, jail::Layout& layout);

// The keys of the project that a sandbox's copy was made from, whose placeholders the copy has.
std::vector<secrets::FoundKey> keys_behind_copy(const StateFolder& state, const Sandbox& sandbox);

}  // namespace paddock::plan
