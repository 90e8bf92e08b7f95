#pragma once

#include <string>

#include "base/result.h"
#include "base/text.h"
#include "policy/rule.h"

// The presets npm and apt name no host. These functions find the hosts in the configuration of the
// caller's own clients, and return them as the text of a layer, which never holds a secret.

namespace paddock::profiles {

struct ClientSetup {
  std::string home;
  std::string project;  // without links
  StringMap environment;
  std::string apt_folder = "/etc/apt";

  // From this process. See Loader for an empty `project`.
  static ClientSetup of_caller(const std::string& home, const std::string& project);

  // Whether the agent could decide what the path leads to: it is relative, or it or a link on its
  // way lies in the project.
  bool agent_controls(const std::string& path) const;
  // A configuration file's text: empty if there is none, and an error if the agent controls it.
  Result<std::string> read(const std::string& path) const;
};

Result<std::string> npm_layer(const ClientSetup& setup);
Result<std::string> apt_layer(const ClientSetup& setup);

// A repository's address, less any user and password.
struct Mirror {
  std::string url;    // ends with a slash
  policy::Rule root;  // its host, port, and path without the final slash

  // No error repeats the text, which may hold a password.
  static Result<Mirror> parse(std::string_view text);
  // The rule for `methods` on `path` beneath the mirror.
  std::string rule(std::string_view methods, std::string_view path) const;
};

std::string toml_string(std::string_view text);
std::string toml_list(const Strings& items);

}  // namespace paddock::profiles
