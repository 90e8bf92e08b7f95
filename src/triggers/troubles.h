#pragma once

#include <set>

#include "store/timeline.h"

namespace paddock::triggers {

// What a run's timeline shows to have gone wrong. An agent's own last words seldom name the cause.
class Troubles {
 public:
  void add(const store::Event& event);
  // Some agents end with 0 although they got no answer from their model.
  bool belie_success(bool has_answered) const;
  // Whole sentences; empty if no cause is known. The arguments are those of the jail's end.
  std::string cause(std::int64_t exit_code, const std::string& reason) const;

 private:
  StringMap limits_;  // those that were reached, with their values
  // These are of the time since the model last answered: the agent got over earlier ones.
  std::string model_;
  bool has_error_status_ = false;  // and it was not the agent that hung up
  bool is_budget_spent_ = false;
  std::set<std::string> hosts_;
};

}  // namespace paddock::triggers
