#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "base/text.h"

// The tables [files.generate] and [files.blanks]: files that a profile puts into its jail.

namespace paddock::policy {

class TomlTable;

struct GeneratedFile {
  std::optional<std::string> text;  // unset: there is no file
  std::string with_services;        // follows the text if a service's method is permitted
  std::string when = "always";      // or "services", "unprivileged" or "no-ssh"
  std::string variable;             // a name in [env] that sets the text, and is no variable
  std::string named_by;             // a variable that gets the file's path, unless it is set

  bool operator==(const GeneratedFile&) const = default;
};

// What stands for @NAME@ in a generated file.
struct Blank {
  std::string value_of;              // a variable of the jail's
  std::optional<std::int64_t> last;  // only so many characters, from the value's end
  Strings name_of;                   // or the name of the first of these that is set
  std::string otherwise;

  std::string value_in(const StringMap& environment) const;
  bool operator==(const Blank&) const = default;
};

struct Generation {
  // By path, which is tidy: in /etc, in /run/paddock or from "~/".
  std::map<std::string, GeneratedFile> files;
  std::map<std::string, Blank> blanks;

  bool has_text_for(const std::string& path) const;
  // Moves each entry that is some file's `variable` into that file's text.
  void take_texts_from(StringMap& env);
  bool operator==(const Generation&) const = default;
};

// From the table [files].
void read_generation(TomlTable& table, Generation& generation);

}  // namespace paddock::policy
