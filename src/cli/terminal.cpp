#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/fd.h"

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

}  // namespace

bool Terminal::is_available() {
  return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0 &&
         (tcgetpgrp(STDIN_FILENO) == getpgrp() || tcgetpgrp(STDIN_FILENO) < 0);
}

Json Terminal::size() {
  winsize window{};
  ioctl(STDOUT_FILENO, TIOCGWINSZ, &window);
  return JsonObject{{"rows", window.ws_row}, {"columns", window.ws_col}};
}

void Terminal::make_raw() {
  termios settings{};
  if (saved_ || tcgetattr(STDIN_FILENO, &settings) != 0) return;
  saved_ = settings;
  cfmakeraw(&settings);
  tcsetattr(STDIN_FILENO, TCSANOW, &settings);
}

void Terminal::restore() {
  if (saved_) tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
  saved_.reset();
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
