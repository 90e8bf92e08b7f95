#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/text.h"

namespace paddock::cli {

inline constexpr int exit_own_failure = 125;

// Everything that any command takes.
struct Options {
  std::string name;
  Strings names;
  Strings command;  // after --
  Strings profiles;
  Strings rules;
  Strings files;
  Strings publish;
  Strings forward;
  Strings env_files;
  Strings credentials;
  Strings request;  // [METHOD] URL
  std::string project;
  std::string git_url;
  std::string grace = "5s";
  std::string by;
  std::string id;
  std::string reason;
  std::string forget;
  Strings heads;
  std::string key;
  std::string database;
  std::string listen;
  std::string certificate;
  Strings hosts;
  std::string from;
  std::string to;
  std::string new_name;
  std::string at;
  std::string event;
  Strings paths;
  std::optional<std::string> since;
  std::optional<std::string> search;
  std::optional<std::string> max_turns;
  std::optional<std::string> max_tokens;
  std::optional<std::string> max_cost;
  std::int64_t request_of_turn = 0;
  std::int64_t thread = 0;
  std::int64_t run = 1;
  bool markdown = false;
  bool detach = false;
  bool remove_on_exit = false;
  bool broad = false;
  bool quiet = false;
  bool json = false;
  bool follow = false;
  bool force = false;
  bool full = false;
  bool revoke = false;
  bool for_sandbox = false;
  bool always = false;
  bool remembered = false;
  bool no_open = false;
  bool stat = false;
  bool dry_run = false;
  bool keep = false;
};

}  // namespace paddock::cli
