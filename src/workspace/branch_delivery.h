#pragma once

#include "base/fd.h"
#include "workspace/manifest.h"

namespace paddock::workspace {

bool is_object_id(std::string_view text);

// Brings a stranger's commits onto one branch of a project's repository.
//
// A jail may have written that repository too, so git is never run in it. Git works in a scratch
// repository that reads the project's objects and refs, and has none of its settings or hooks.
// Paddock itself then writes one pack and one ref into the project, and follows no link.
class BranchDelivery {
 public:
  // `scratch` is an empty folder, which the caller deletes afterwards.
  static Result<BranchDelivery> prepare(const std::string& project, std::string branch,
                                        std::string scratch);

  // The project's tips and its recent commits.
  Result<Strings> known_commits() const;

  struct Arrival {
    Strings commits;  // those that the project lacks, oldest first, each a short id and a subject
    Strings paths;    // which they touch
    bool is_contained = false;  // the branch has `head` already
    bool is_forward = false;    // or it is new, or `head` follows from it
  };
  // Checks the pack, which is read from the descriptor's position. The project is not changed.
  Result<Arrival> receive(int pack, const std::string& head);
  // The path of each file, in any of those commits, whose bytes `matches` holds of. It gets long
  // files in pieces that overlap.
  Result<Strings> find_in_files(const std::function<bool(std::string_view)>& matches) const;
  // Fails if the branch has moved or was checked out meanwhile.
  Status deliver() const;

 private:
  BranchDelivery() = default;
  Status make_scratch(const std::string& project) const;
  Result<Fd> run_git(Strings arguments, int input = -1) const;
  Result<std::string> ask_git(Strings arguments, int input = -1) const;
  Strings over_new_commits(Strings arguments) const;
  Result<std::string> read_branch() const;
  Status check_not_in_use() const;
  Status deliver_objects() const;

  std::string repository_;
  std::string branch_;
  std::string scratch_;
  std::string before_;  // empty for a new branch
  std::string head_;
};

}  // namespace paddock::workspace
