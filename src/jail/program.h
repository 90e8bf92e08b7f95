#pragma once

#include <string>

#include "jail/exposure.h"

namespace paddock::jail {

struct ProgramSearch {
  std::string command;
  std::string folder;  // where the command starts
  std::string path;    // the caller's PATH
  std::string home;
  // Trees that the jail sees anyway and may write. A link or "#!" line in one of them is the
  // agent's word, and opens only a known runtime or a program on the caller's PATH.
  Strings writable;
};

struct Program {
  Exposure exposure;
  Strings path_folders;  // the entries of PATH in which it and its interpreters were found
};

// Finds what must be visible for the command to run: its file or installation, and likewise its
// interpreter's. A command that is not on the host needs nothing; it may be in the jail's home.
Program locate_program(const ProgramSearch& search);

}  // namespace paddock::jail
