#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "policy/profile.h"

// The table [logins]: what a profile gains if the caller has logged in to some program on the host.

namespace paddock::policy {

struct Login {
  std::string name;
  std::string file;             // of JSON
  std::string folder_variable;  // if the caller has set it, the file lies in that folder instead
  std::string member;           // the login is there if this is a string that is not empty
  Strings unless_set;           // variables, of the caller or under [env], that come first
  StringMap blanks;             // by name, the member that stands for @NAME@ in `adds`
  std::string adds;             // a profile, in which @SOURCE@ is the file as a `from`
};

void read_logins(TomlTable& table, std::vector<Login>& logins);
// In the order of their names. Problems are left for combine().
std::vector<Login> logins_of(const Layer& layer);

// Takes a member's path, as in "tokens.access_token".
Status check_member_path(const std::string& path);
// The string at that path; empty if there is none.
std::string text_at(const Json& document, const std::string& path);

}  // namespace paddock::policy
