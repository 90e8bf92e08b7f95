#pragma once

#include <string>
#include <vector>

#include "base/text.h"
#include "base/units.h"

namespace paddock::profiles {

inline constexpr size_t max_env_file_bytes = 256 * kib;

// One NAME=VALUE of a .env file.
struct Assignment {
  std::string name;
  std::string value;
  std::string written;  // the value with its quotes and escapes
  size_t line = 0;
  bool exported = false;
  bool refers = false;  // some tools would expand a variable in it, and others not
  std::string problem;  // why the line cannot be read, if so; it may then have no name
};

// Reads the form that dotenv libraries and shells share. Only a quote that is never closed is
// an error, with "NAME:LINE". No message quotes the file.
Result<std::vector<Assignment>> parse_env_file(const std::string& name, std::string_view bytes);

// The file as a jail sees it.
struct ShownEnvFile {
  std::string text;
  Strings withheld;
};
// Values are withheld unless `replacements` has one for the name or a glob of `shown` matches it.
// Comments are dropped, since old secrets live on in them.
ShownEnvFile show_env_file(const std::vector<Assignment>& assignments,
                           const StringMap& replacements, const Strings& shown);

}  // namespace paddock::profiles
