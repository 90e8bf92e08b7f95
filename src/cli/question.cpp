#include "cli/question.h"

#include <termios.h>
#include <unistd.h>

#include <iostream>

#include "base/text.h"

namespace paddock::cli {

bool can_ask() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
}

char ask(std::string_view question) {
  // What was typed before the question is no answer to it.
  tcflush(STDIN_FILENO, TCIFLUSH);
  std::cerr << "paddock: " << printable(question) << ' ' << std::flush;
  std::string answer;
  std::getline(std::cin, answer);
  answer = lower(trim(answer));
  return answer.empty() ? '\0' : answer.front();
}

bool agrees(std::string_view question) {
  return can_ask() && ask(std::string(question) + " [y/N]") == 'y';
}

}  // namespace paddock::cli
