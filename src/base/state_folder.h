#pragma once

#include <string>

#include "base/result.h"

namespace paddock {

// Where a daemon keeps everything, and where its clients find it.
class StateFolder {
 public:
  // $PADDOCK_HOME, else $XDG_STATE_HOME/paddock, else ~/.local/state/paddock.
  static Result<StateFolder> from_environment();

  // Creates the folder if need be, and makes sure that only this user can enter it.
  static Result<StateFolder> at(const std::string& path);

  const std::string& path() const { return path_; }
  std::string socket() const { return path_ + "/paddock.sock"; }
  std::string database() const { return path_ + "/paddock.db"; }
  std::string log() const { return path_ + "/daemon.log"; }
  std::string config() const { return path_ + "/daemon.toml"; }
  std::string prices() const { return path_ + "/prices.toml"; }
  std::string daemon_lock() const { return path_ + "/daemon.lock"; }
  std::string start_lock() const { return path_ + "/start.lock"; }
  std::string authority() const { return path_ + "/ca"; }
  std::string trusted() const { return path_ + "/trusted"; }
  std::string tokens() const { return path_ + "/tokens"; }
  // What outlasts the sandboxes of the project at that path. It is made by whoever first needs it.
  std::string project(const std::string& path) const;
  std::string masking() const { return path_ + "/masking"; }
  std::string caches() const { return path_ + "/caches"; }
  // For files that last only as long as an export, an import or a fork.
  std::string transfers() const { return path_ + "/transfers"; }
  std::string init_socket(const std::string& id) const { return sandbox(id) + "/init.sock"; }
  std::string sandboxes() const { return path_ + "/sandboxes"; }
  std::string sandbox(const std::string& id) const { return sandboxes() + "/" + id; }

 private:
  explicit StateFolder(std::string path) : path_(std::move(path)) {}

  std::string path_;
};

// $HOME, or this user's entry in the password database.
std::string home_folder();
// This user's login name, or else its uid.
const std::string& user_name();

}  // namespace paddock
