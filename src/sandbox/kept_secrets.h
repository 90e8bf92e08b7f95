#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "base/async.h"
#include "base/secret.h"

namespace paddock {

// Keeps the secrets of running jails that a later daemon could not read again. They lie in a
// folder, encrypted under one random key that is only in the kernel's keyring, and only while
// something is kept. One key serves all jails, since a user's keyring holds just 200 keys and
// 20,000 bytes.
//
// Any thread may call it. No call waits for the disk to be synced: a reboot loses the key anyway.
class KeptSecrets {
 public:
  using Values = std::map<std::string, Secret>;

  explicit KeptSecrets(const std::string& state_folder);

  // Replaces what the sandbox has on that shelf, which is a word. Names and values may be any
  // bytes. After an error the shelf is empty, so that nothing outdated is recalled.
  Status keep(const std::string& sandbox, const std::string& shelf, const Values& values);
  // Empty if nothing was kept. An error means that something was, and is lost.
  Result<Values> recall(const std::string& sandbox, const std::string& shelf);
  // Empties all of the sandbox's shelves.
  void drop(const std::string& sandbox);
  void drop_all_but(const std::set<std::string>& sandboxes);

  // Runs for the daemon's life. Without it the key expires after a week, so that a state folder
  // which is deleted does not leave its key behind for good.
  Task<> renew_hourly();

 private:
  Status write(const std::string& place, const Values& values);
  Status load_key();
  void renew();
  void drop_key_if_unused();

  const std::string folder_;
  const std::string key_name_;
  std::mutex mutex_;
  Secret key_;
};

}  // namespace paddock
