#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/fd.h"
#include "jail/spec.h"

namespace paddock::jail {

// As the sixth argument, which they do not use, this lets init's own openat2 and chmod calls go
// straight to the kernel. It is no secret: every command has a filter that refuses it.
inline constexpr std::uint64_t made_by_init = 0x70616464'6F636B31;

// The system call filters, compiled once in the launcher and installed by each jail.
class SyscallFilter {
 public:
  static Result<SyscallFilter> compile();

  // In init, for it and all that it starts. Returns the listener for the calls that init answers,
  // if there are any. From then on init must not make such a call itself, unless `made_by_init`,
  // since it would wait for its own answer. A superuser may set the setuid bits that packages come
  // with. Its tree loses them afterwards.
  Result<Fd> install(const Spec& spec) const;
  // In each child of init, before anything else.
  Status install_for_command() const;

 private:
  Result<Fd> install_relay(const Spec& spec) const;

  // Each is classic BPF.
  std::string allowlist_;
  std::string arguments_;
  std::string superusers_arguments_;
  std::map<std::pair<bool, bool>, std::string> relays_;  // by: superuser, relays renames
  std::string without_relay_;
  std::string for_commands_;
};

}  // namespace paddock::jail
