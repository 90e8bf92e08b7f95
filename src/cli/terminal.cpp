#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace paddock::cli {
namespace {

constexpr size_t max_sequence = 40;

// The private modes that would spoil a shell, each with its usual state.
const std::map<int, bool>& usual_modes() {
  static const std::map<int, bool> modes{{1, false},    {7, true},     {25, true},    {47, false},
                                         {1000, false}, {1002, false}, {1003, false}, {1004, false},
                                         {1006, false}, {1047, false}, {1049, false}, {2004, false},
                                         {2026, false}, {2031, false}};
  return modes;
}

// Forks a process that waits on the returned pipe. A byte dismisses it; without one, it resets the
// terminal. The caller has threads, so the child makes plain system calls only.
Fd start_rescuer(const termios& usual, const termios& raw) {
  auto pipe = make_pipe();
  if (!pipe) return {};
  if (fork() != 0) return std::move(pipe->write);
  constexpr std::string_view resets =
      "\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?25h\x1b[<u\x1b[>"
      "4m\x1b[0m";
  ignore(signal(SIGTTOU, SIG_IGN));
  setpgid(0, 0);
  dup2(pipe->read.get(), STDERR_FILENO);
  close_range(3, ~0U, 0);
  char dismissed = 0;
  if (read(STDERR_FILENO, &dismissed, 1) != 0) _exit(0);
  // A shell may have set modes of its own by now.
  termios now{};
  if (tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag == raw.c_lflag &&
      now.c_oflag == raw.c_oflag) {
    tcsetattr(STDIN_FILENO, TCSANOW, &usual);
  }
  ignore(write(STDOUT_FILENO, resets.data(), resets.size()));
  _exit(0);
}

}  // namespace

bool Terminal::is_available() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 &&
         (tcgetpgrp(STDIN_FILENO) == getpgrp() || tcgetpgrp(STDIN_FILENO) < 0);
}

contract::Window Terminal::size() {
  winsize window{};
  ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
  return {window.ws_row, window.ws_col};
}

void Terminal::make_raw() {
  termios settings{};
  if (saved_ || tcgetattr(STDIN_FILENO, &settings) != 0) return;
  saved_ = settings;
  termios raw = settings;
  cfmakeraw(&raw);
  lifeline_ = start_rescuer(settings, raw);
  tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

void Terminal::restore() {
  if (saved_) tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
  saved_.reset();
  if (lifeline_) ignore(write_all(lifeline_.get(), "."));
  lifeline_.reset();
}

void Terminal::observe(std::string_view output) {
  const std::string text = std::exchange(tail_, {}).append(output);
  for (size_t at = text.find('\x1b'); at != std::string::npos; at = text.find('\x1b', at + 1)) {
    const std::string_view sequence = std::string_view(text).substr(at, max_sequence);
    const size_t end = sequence.find_first_not_of("0123456789;", 3);
    if (end == std::string_view::npos) {
      if (sequence.size() < max_sequence) tail_ = sequence;
      continue;
    }
    const char last = sequence[end];
    if (sequence.starts_with("\x1b[>") && (last == 'u' || last == 'm')) keyboard_changed_ = true;
    if (!sequence.starts_with("\x1b[?") || (last != 'h' && last != 'l')) continue;
    for (const std::string& number : split(sequence.substr(3, end - 3), ";")) {
      const auto mode = static_cast<int>(parse_number(number).value_or(0));
      if (usual_modes().contains(mode)) modes_[mode] = last == 'h';
    }
  }
}

bool Terminal::is_on_alternate_screen() const {
  const auto is_on = [&](int mode) { return modes_.contains(mode) && modes_.at(mode); };
  return is_on(47) || is_on(1047) || is_on(1049);
}

void Terminal::reset_modes() {
  std::string sequences = "\x1b[0m";
  if (std::exchange(keyboard_changed_, false)) sequences += "\x1b[<u\x1b[>4m";
  for (const auto& [mode, on] : std::exchange(modes_, {})) {
    if (on != usual_modes().at(mode)) sequences += fmt::format("\x1b[?{}{}", mode, on ? 'l' : 'h');
  }
  ignore(write_all(STDOUT_FILENO, sequences));
}

std::optional<size_t> find_detach_key(std::string_view input) {
  // As a control character, and in the two extended keyboard protocols.
  const size_t at =
      std::min({input.find('\x1c'), input.find("\x1b[92;5u"), input.find("\x1b[27;5;92~")});
  if (at == std::string_view::npos) return std::nullopt;
  return at;
}

}  // namespace paddock::cli
