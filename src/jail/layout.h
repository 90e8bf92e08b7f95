#pragma once

#include <string>
#include <vector>

#include "jail/exposure.h"
#include "jail/spec.h"

namespace paddock::jail {

inline constexpr const char* jail_certificate_file = "/run/paddock/ca.pem";
inline constexpr const char* jail_bundle_file = "/etc/ssl/certs/ca-certificates.crt";
// For a superuser, whose packages must be able to replace the usual file.
inline constexpr const char* superuser_bundle_file = "/run/paddock/bundle.pem";

// All host paths are without links.
struct Layout {
  std::string user;
  // A tree that takes the place of the host's system. Only a superuser can change it.
  std::string system;
  std::string home;         // in the jail
  std::string home_source;  // on the host
  std::string certificate_source;
  std::string bundle_source;
  std::string java_store_source;  // the bundle in Java's format
  Exposure readable;
  Exposure writable;
  // Folders of the sandbox's own besides its home, such as caches: target -> source.
  StringMap own;
  // Folders in which the daemon listens, which the jail cannot change: target -> source.
  StringMap served;
  // Folders of the user's that the jail can read at another path: target -> source.
  StringMap shown;
  // Generated files: path -> content.
  StringMap files;
  // Paths beneath a writable one that the agent must neither change nor move.
  Strings guarded;
  // Paths that must look empty, each with whether the folders above it must stay where they are.
  std::map<std::string, bool> hidden;
  // Files that the jail sees with other content: path -> content. One in a tree of the host's must
  // be hidden too.
  StringMap stand_ins;
  // Files in the host's trees that are covered by one of `masked_source`.
  struct Masked {
    std::string name;
    bool writable = false;
  };
  std::map<std::string, Masked> masked;
  // Guarded files that are covered by a symbolic link: path -> the jail's own link, of `links`.
  StringMap redirected;
  StringMap links;            // in the jail's root: path -> where it points
  std::string masked_source;  // on the host; empty if nothing can be masked
  bool relays_renames =
      false;  // for the Spec
              // For a person, by path: why the jail sees what is there and beneath it.
  StringMap why;
  // What no mount may expose unless it is hidden, each with what it is.
  StringMap forbidden;
};

// The jail's whole tree. The spec gives the host name and ids.
Result<std::vector<Mount>> plan_mounts(const Spec& spec, const Layout& layout);

}  // namespace paddock::jail
