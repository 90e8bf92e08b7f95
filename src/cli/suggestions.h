#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/client.h"

namespace paddock::cli {

// What the user at a terminal may want to let through: an unlisted host, a port that a server has
// opened, a file whose path was pasted. Each is news once, and can be taken up for a minute. None
// takes effect unless the user chooses it at the prompt.
class Suggestions {
 public:
  // The open prompt.
  struct Dialog {
    std::function<Task<>(std::string)> show;
    // Takes the choices and their help. Empty: none of them. Nothing: the user leaves the prompt.
    std::function<Task<std::optional<std::string>>(Strings, std::string)> choose;
  };

  Suggestions(Client& client, std::string sandbox, std::string project)
      : client_(client), sandbox_(std::move(sandbox)), project_(std::move(project)) {}

  // Both return a line for the banner, if there is news.
  std::optional<std::string> take_state(const contract::Attention& state);
  std::optional<std::string> take_input(std::string_view input);

  bool is_wanted() const;
  Task<> converse(const Dialog& dialog);

 private:
  using Clock = std::chrono::steady_clock;
  enum class Kind : std::uint8_t { Host, Port, File };
  struct Suggestion {
    Kind kind;
    std::string subject;
    Clock::time_point ends;
  };

  void add(Kind kind, std::string subject);
  bool is_outside_the_jail(const std::string& path) const;
  // Each gives what to tell the user, or nothing if they leave the prompt.
  using Said = Task<Result<std::optional<std::string>>>;
  Said ask_about_host(const Dialog& dialog, std::string host);
  Said ask_about_port(const Dialog& dialog, std::string port);
  Said ask_about_file(const Dialog& dialog, std::string path);
  Task<Status> copy_in(std::string path, std::string bytes);

  Client& client_;
  std::string sandbox_;
  std::string project_;
  std::vector<Suggestion> open_;
  std::set<std::string> hosts_told_;
  std::set<std::int64_t> ports_told_;
  std::set<std::string> files_let_in_;
};

}  // namespace paddock::cli
