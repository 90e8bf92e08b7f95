#pragma once

#include <optional>
#include <set>
#include <string>

#include "cli/client.h"
#include "cli/suggestions.h"
#include "cli/terminal.h"

namespace paddock::cli {

// Where the key that opens the prompt, Ctrl-], stands in the input.
std::optional<size_t> find_prompt_key(std::string_view input);

// Tells the user at an attached terminal what waits for them, and takes their answers.
//
// The agent can draw anything, so what makes the prompt Paddock's is how it is opened: by a key
// that the agent never gets. From then on the agent's output is held back and the keys come here.
// Keys typed at an imitation go to the agent, and approve nothing.
class Prompt {
 public:
  Prompt(Client& client, std::string sandbox, std::string project)
      : client_(client),
        sandbox_(std::move(sandbox)),
        suggestions_(client, sandbox_, std::move(project)) {}

  // Takes an attention frame. On a screen that the command draws, news is a banner.
  void update(const std::string& frame, bool as_banner);
  // Takes what the user sends to the command.
  void notice_input(std::string_view input);
  bool is_wanted() const { return wanted_ || suggestions_.is_wanted(); }
  bool is_open() const { return open_; }
  Task<> wait_until_closed();

  using ReadKeys = std::function<Task<std::string>()>;
  // Goes through what waits. The caller holds the command's output back while is_open().
  Task<> run(ReadKeys read_keys, Workers& writer, std::function<bool()> is_writing,
             const Terminal& terminal);

 private:
  void tell_of_delay(const std::string& why, bool as_banner);
  Task<> converse();
  Task<std::optional<std::string>> choose(Strings choices, std::string help);
  Task<bool> ask_about(contract::Approval approval);
  Task<> show(std::string text);

  Client& client_;
  std::string sandbox_;
  Suggestions suggestions_;
  std::set<std::string> told_;
  std::string frozen_;
  std::string delay_;
  bool wanted_ = false;
  bool open_ = false;
  Signal closed_;
  ReadKeys read_keys_;
  Workers* writer_ = nullptr;
};

}  // namespace paddock::cli
