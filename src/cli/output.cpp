#include "cli/output.h"

#include <unistd.h>

#include <csignal>

#include "base/fd.h"
#include "base/text.h"

namespace paddock::cli {

void print(std::string_view text) {
  const Status written = write_all(STDOUT_FILENO, text);
  if (written) return;
  if (written.error().code == EPIPE) _exit(128 + SIGPIPE);
  say(written.error().message);
  _exit(exit_own_failure);
}

void say(std::string_view text) {
  // A terminal may be in raw mode, where a line end needs its carriage return.
  const std::string_view line_end = isatty(STDERR_FILENO) != 0 ? "\r\n" : "\n";
  const std::string lines = fmt::format("paddock: {}\n", printable(text, "\n"));
  ignore(write_all(STDERR_FILENO, replace_all(lines, "\n", line_end)));
}

}  // namespace paddock::cli
