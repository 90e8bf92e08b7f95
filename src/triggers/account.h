#pragma once

#include <deque>
#include <map>

#include "triggers/call_words.h"
#include "triggers/troubles.h"

namespace paddock::triggers {

// What one run of the agent has done, as its timeline tells. So a new daemon knows it too.
struct Account {
  bool has_started = false;
  std::optional<std::int64_t> exit_code;
  std::string reason;
  std::string answer;     // its stdout
  std::string complaint;  // the end of its stderr
  std::int64_t calls = 0;
  std::deque<events::ToolCall> latest_calls;
  std::deque<std::string> recalled_calls;  // more of them, for a repeat
  bool is_capped = false;                  // the daily cap refused its last call of a model
  StringMap outcomes;                      // of its approvals by their ids, each a sentence
  Troubles troubles;

  void add(const store::Event& event);
  // Empty for a success.
  std::string failure() const;
  // The same, without the agent's own complaint.
  std::string cause_of_failure() const;
  std::string progress(const policy::KnownTools& known) const;
  // What it did, for the agent that takes it up again.
  std::string recollection() const;
};

}  // namespace paddock::triggers
