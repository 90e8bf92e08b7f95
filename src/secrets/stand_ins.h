#pragma once

#include <chrono>
#include <set>
#include "secrets/safekeeping.h"
#include "secrets/stand_in.h"

namespace paddock::secrets {

// A key, with its file's name in the project.
struct FoundKey {
  std::string file;
  Key key;
  // It stands in an example or a tracked file too, and is no well-known key. Replacing it in what a
  // model reads would only keep the model from editing that file.
  bool is_in_the_open = false;
};
std::vector<FoundKey> keys_in(const Masker& masker, const Findings& findings);

// All the stand-ins of one jail that works in the host's own files. It keeps each in step with its
// real file, in both directions. Every method reads the disk, on one thread at a time.
class StandIns {
 public:
  struct Place {
    std::string sandbox_folder;  // in the state folder
    std::string home;
    Strings roots;      // the trees that the jail may write
    Strings read_only;  // within those
  };

  // A mount that the jail needs.
  struct Cover {
    std::string path;
    std::string name;
    bool writable = false;
  };

  struct News {
    std::vector<Cover> covers;
    std::vector<FoundKey> keys;
    Strings masked;  // for the user, of files that are new
    Strings edits;   // for the user, of what the agent's edits have come to
  };

  // Takes up those that the sandbox has from an earlier daemon.
  StandIns(std::shared_ptr<const Masker> masker, Place place);

  const Masker& masker() const { return *masker_; }
  // It is what the jail has at jail::masked_folder.
  std::string folder() const { return place_.sandbox_folder + "/stand-ins"; }

  // For a new jail. `paths` are those of its walk for which the masker's may_cover() holds.
  Result<News> begin(const Strings& paths);
  // What the named pipes gave then, by their paths.
  const std::map<std::string, Secret>& piped() const { return piped_; }
  // For a jail that an earlier daemon started: the keys of its files as they are now.
  std::vector<FoundKey> recall_keys(const std::map<std::string, Secret>& piped);
  // While it runs, with the paths that have appeared or been written since.
  Result<News> update(const Strings& paths);
  // When it has ended: writes its last edits back, and deletes the stand-ins.
  Strings finish();

 private:
  // An edit that takes a key out may be half of one, so it must first stand still.
  struct Doubt {
    std::string edited;
    std::chrono::steady_clock::time_point since;
    bool is_told = false;
  };

  Strings once_git_is_done(const Strings& paths);
  Status take_in(Strings paths, Pipes pipes, News& news);
  bool follow_move(const std::string& path);
  Status add(const Finding& finding, bool is_new, News& news);
  void learn(const std::string& path, const Masked& masked, News& news);
  // False if the file needs it no longer.
  Result<bool> follow_real(StandIn& stand_in, workspace::TrackedFiles& tracked, News& news);
  void follow_edit(StandIn& stand_in, bool is_last, Strings& notices);
  Status write_back(StandIn& stand_in, const std::string& edited, bool is_settled,
                    Strings& notices);
  void set_edit_aside(StandIn& stand_in, std::string_view why, Strings& notices);
  Status save();

  std::shared_ptr<const Masker> masker_;
  Place place_;
  Safekeeping safekeeping_;
  std::map<std::string, StandIn> stand_ins_;  // by the real file's path
  std::map<std::string, Doubt> doubts_;       // by the stand-in's name
  std::map<std::string, std::chrono::steady_clock::time_point> missing_since_;  // likewise
  std::map<std::string, std::chrono::steady_clock::time_point> waiting_since_;  // for git, by path
  std::set<std::string> unchecked_;  // those from an earlier daemon, by path
  std::map<std::string, Secret> piped_;
  std::set<std::string> open_;  // the placeholders of values that the jail sees anyway
  KeyRing known_;
  size_t known_bytes_ = 0;
  std::set<std::string> kept_;  // the placeholders of keys that are in safekeeping
  std::set<std::string> told_;  // paths that show a key
  std::string saved_;
};

}  // namespace paddock::secrets
