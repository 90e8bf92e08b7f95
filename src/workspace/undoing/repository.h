#pragma once

#include "workspace/undoing/authorship.h"

namespace paddock::workspace {

// One git folder in an undo. Each ref is judged by itself, so that the agent's commits go and the
// user's stay. A checkout's HEAD, branch and index go together. Objects are only ever added to a
// repository that anybody else has used.
class Repository {
 public:
  // `folder` is its path in the trees; empty if they are the git folder itself.
  Repository(ContentStore& content, const UndoTerms& terms, std::string folder);
  // Learns the checkouts and their branches, from each tree that is given.
  Status survey(const std::vector<Hash>& trees);

  struct Step {
    Change change;
    Authors by;
  };
  // All that has changed in the folder in one period.
  Status add(const Period& period, std::vector<Step> steps);

  // Adds its verdicts, by paths in the trees, and says what becomes of each ref.
  Status judge(const Hash& first, const Hash& now, Verdicts& verdicts, std::vector<MovedRef>& refs);

 private:
  std::string in_tree(const std::string& path) const;
  Result<std::string> text_at(const Hash& tree, const std::string& path) const;
  Status survey_checkout(const Hash& tree, const std::string& checkout);
  std::string unit_of(const std::string& path) const;
  Result<bool> tells(const Change& change) const;
  Result<std::vector<Step>> moves_of_refs(const Period& period, const std::vector<Step>& steps);
  void leave_other_checkouts_to_the_user(std::vector<Step>& steps) const;
  void judge_objects(Verdicts& verdicts) const;
  Result<MovedRef> describe(const Judged& judged, const Hash& first, const Hash& now) const;
  Status write_refs_one_by_one(const Hash& now, Verdicts& verdicts) const;

  ContentStore& content_;
  const UndoTerms& terms_;
  std::string folder_;
  // A checkout is named by the path of its HEAD.
  StringMap checkout_of_branch_;
  std::set<std::string> other_checkouts_;  // those whose files are outside the project
  Authorship meaning_;    // with each ref as a file of its own, wherever git keeps it
  Authorship ref_files_;  // the files that they really are in
  bool has_met_head_ = false;
  // Then it is one unit, since what anybody else has added needs its HEAD and its settings.
  bool is_made_by_the_agent_ = false;
  bool is_shared_ = false;
  bool are_refs_shared_ = false;
};

}  // namespace paddock::workspace
