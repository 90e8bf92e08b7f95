#pragma once

#include <termios.h>

#include <optional>
#include <string_view>

#include "base/fd.h"
#include "contract/messages/commands.h"

namespace paddock::cli {

// The user's terminal, while a jail's own is relayed to it.
class Terminal {
 public:
  // Whether stdin and stdout are a terminal that this process is in the foreground of.
  static bool is_available();
  // {rows, columns}
  static contract::Window size();

  Terminal() = default;
  Terminal(const Terminal&) = delete;
  ~Terminal() { restore(); }

  // Should this process be killed in raw mode, a helper process puts the terminal right.
  void make_raw();
  void restore();

  // Notes the screen modes that output turns on and off.
  void observe(std::string_view output);
  // Turns off those that a program which was killed or left behind still has on.
  void reset_modes();
  bool is_on_alternate_screen() const;

 private:
  std::optional<termios> saved_;
  Fd lifeline_;
  std::string tail_;
  std::map<int, bool> modes_;
  bool keyboard_changed_ = false;
};

// Where the key that detaches, Ctrl-\, stands in the input.
std::optional<size_t> find_detach_key(std::string_view input);

}  // namespace paddock::cli
