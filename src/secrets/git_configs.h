#pragma once

#include <set>

#include "secrets/masker.h"
#include "workspace/git_config.h"

namespace paddock::secrets {

// A sandbox's own copies of the configs of the host's repositories, with their secrets masked. A
// link to each is mounted over the real file. Git follows it before it takes its lock, and so
// replaces the copy. The host's changes reach the copy, and the jail's harmless ones the host.
// Every method reads the disk, on one thread at a time.
class GitConfigs {
 public:
  // In the jail: the copies, and the links to them.
  static constexpr const char* jail_folder = "/run/paddock/git";
  static std::string link_for(const std::string& path);
  static std::string copy_for(const std::string& path);

  // Takes up those of the sandbox's last jail. `masker` may be null.
  GitConfigs(std::shared_ptr<const Masker> masker, const std::string& sandbox_folder,
             std::string project);

  // What the jail has at `jail_folder`.
  std::string folder() const { return top_ + "/copies"; }
  Strings paths() const;
  bool has(const std::string& path) const { return configs_.contains(path); }

  // For a new jail. One that git could not read gets no copy, and so stays read-only.
  Status begin(const Strings& paths);
  // Brings both sides up to date, and returns what the user should know.
  Strings update();
  // When the jail has ended. It waits a moment for a lock that the host's git has.
  Strings finish();

 private:
  using Config = workspace::GitConfig;
  struct Texts {
    std::string real;
    std::string copy;
    bool operator==(const Texts&) const = default;
  };

  Result<Config> masked(const std::string& path, const std::string& real) const;
  Status merge(const std::string& path, Strings& notices);
  Status share(const std::string& path, Texts& texts, const Config::Settings& shared,
               Strings& notices);
  void tell_once(const std::string& about, std::string_view sentence, Strings& notices);
  void tell_kept(const std::string& path, const Config::Settings& kept, Strings& notices);
  std::string shown(const std::string& path) const;
  Status save();

  struct Known {
    std::string base;  // the real file, masked, when the copy last had all of its settings
    std::optional<Texts> merged;
  };

  std::shared_ptr<const Masker> masker_;
  std::string top_;
  std::string project_;
  std::map<std::string, Known> configs_;  // by the real file's path
  std::set<std::string> told_;
  std::string saved_;
};

}  // namespace paddock::secrets
