#include "jail/built_in/built_in.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "jail/built_in/file_work.h"

namespace paddock::jail {
namespace {

Status perform(const Command& command) {
  using namespace built_in;
  const std::map<std::string, Status (*)(const Work&)> known{{"read", send_file},
                                                             {"inspect", inspect},
                                                             {"list", list},
                                                             {"watch", watch},
                                                             {"make-folder", make_folder},
                                                             {"move", built_in::move},
                                                             {"remove", built_in::remove},
                                                             {"stage", stage},
                                                             {"commit", commit},
                                                             {"discard", discard},
                                                             {"pack", pack},
                                                             {"stage-archive", stage_archive},
                                                             {"check-archive", check_archive},
                                                             {"unpack", unpack},
                                                             {"discard-archive", discard_archive}};
  Strings words = command.arguments;
  words.resize(5);
  const auto found = known.find(words[1]);
  if (found == known.end()) _exit(no_built_ins);
  StringMap environment = command.environment;
  return found->second({words[2], words[3], words[4], split(environment[fleeting_variable], ":")});
}

}  // namespace

Command built_in_command(Strings words, std::string folder) {
  words.emplace(words.begin());
  return {.arguments = std::move(words), .folder = std::move(folder)};
}

bool is_built_in(const Command& command) {
  return !command.arguments.empty() && command.arguments[0].empty();
}

void run_built_in(const Command& command) {
  ignore(signal(SIGXFSZ, SIG_IGN));  // so that a file past the limit is an error with a message
  const Status outcome = perform(command);
  if (outcome) _exit(0);
  ignore(write_all(STDERR_FILENO, outcome.error().message));
  const int code = outcome.error().code;
  _exit(code > 0 && code < no_built_ins ? code : EIO);
}

}  // namespace paddock::jail
