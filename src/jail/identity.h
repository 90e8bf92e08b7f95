#pragma once

#include <sys/types.h>

#include <cstdint>

#include "base/fd.h"
#include "jail/spec.h"

namespace paddock::jail {

enum class Privilege : std::uint8_t {
  Rootless,  // the jail has its user's host uid
  Root,      // each jail has an unprivileged host uid of its own
};

// Fails where a jail could only be the host's root.
Result<Privilege> detect_privilege();

// The host uid and gid of a jail that root starts. They come from init's pid, which no other live
// jail has, in a range that systemd and the distributions leave unused.
inline std::uint32_t host_id_for(pid_t init) {
  return 0x70000000U + static_cast<std::uint32_t>(init);
}

// In the launcher, while the child waits.
Status write_id_maps(pid_t child, const Spec& spec, Privilege privilege);

// A user namespace that makes an idmapped mount show the files of `uid` and `gid` as `host_id`'s.
// `with_range` also lets a superuser's other ids through.
Result<Fd> make_id_mapping(uid_t uid, gid_t gid, std::uint32_t host_id, bool with_range);

// In the child, which keeps its capabilities, since it leaves no uid 0.
Status take_identity(const Spec& spec, Privilege privilege);

Status forbid_user_namespaces();
// A superuser keeps those over its own files and processes.
Status drop_capabilities(bool superuser);

}  // namespace paddock::jail
