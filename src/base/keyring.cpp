#include "base/keyring.h"

#include <linux/keyctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

namespace paddock {
namespace {

constexpr long user_keyring = KEY_SPEC_USER_KEYRING;

// Only a key's possessor may read it, and a systemd unit's session keyring does not lead to the
// user's. A link from this thread's keyring does, and no child inherits that.
Status possess_user_keyring() {
  if (syscall(SYS_keyctl, KEYCTL_LINK, user_keyring, long{KEY_SPEC_THREAD_KEYRING}) != 0)
    return os_error("cannot use the kernel's keyring");
  return done;
}

Result<long> find_in_keyring(const std::string& name) {
  TRY(possess_user_keyring());
  const long key = syscall(SYS_keyctl, KEYCTL_SEARCH, user_keyring, "user", name.c_str(), 0L);
  if (key >= 0) return key;
  if (errno == ENOKEY || errno == EKEYEXPIRED || errno == EKEYREVOKED)
    return fail(Fault::NotFound, "the kernel's keyring has no key {}", name);
  return os_error("cannot search the kernel's keyring");
}

}  // namespace

Status put_in_keyring(const std::string& name, std::string_view value, Duration lifetime) {
  TRY(possess_user_keyring());
  const long key =
      syscall(SYS_add_key, "user", name.c_str(), value.data(), value.size(), user_keyring);
  if (key < 0 && errno == EDQUOT) return fail("this user's share of the kernel's keyring is full");
  if (key < 0 || syscall(SYS_keyctl, KEYCTL_SET_TIMEOUT, key, long{lifetime / 1s}) != 0)
    return os_error("cannot add to the kernel's keyring");
  return done;
}

Result<Secret> read_from_keyring(const std::string& name) {
  ASSIGN(const long key, find_in_keyring(name));
  std::array<char, 32 * kib> buffer{};  // the most that such a key can hold
  const long size = syscall(SYS_keyctl, KEYCTL_READ, key, buffer.data(), buffer.size());
  if (size < 0) return os_error("cannot read from the kernel's keyring");
  Secret value(std::string_view(buffer.data(), size));
  explicit_bzero(buffer.data(), size);
  return value;
}

void remove_from_keyring(const std::string& name) {
  if (const auto key = find_in_keyring(name))
    syscall(SYS_keyctl, KEYCTL_UNLINK, *key, user_keyring);
}

}  // namespace paddock
