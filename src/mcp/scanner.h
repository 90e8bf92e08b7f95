#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace paddock::mcp {

// Looks through a body, however its bytes are split and in constant memory, for what any JSON-RPC
// server could take for a method that matters here. Plain JSON is followed exactly. In anything
// looser (UTF-16, comments, single quotes) the method's name counts wherever it stands.
class Scanner {
 public:
  void feed(std::string_view bytes);

  bool saw_call() const { return call_; }
  // A call, tools/list or notifications/cancelled.
  bool saw_method() const { return call_ || other_; }
  // It does not begin as JSON does, so the rest need not be fed.
  bool is_other_data() const { return phase_ == Phase::Other; }
  // Its sender may now be waiting for an answer: a whole value has come, or it is not plain JSON.
  bool may_pause() const { return closed_ || loose_; }

 private:
  enum class Phase : std::uint8_t { Before, Json, Other };

  void begin(char c);
  void take(char c);
  void take_escaped(char c);
  void add_letter(char c);
  void end_string();

  Phase phase_ = Phase::Before;
  size_t leading_ = 0;
  size_t leading_nuls_ = 0;
  std::int64_t depth_ = 0;
  bool in_array_ = false;
  bool in_string_ = false;
  bool after_method_ = false;
  std::string escape_;  // from its backslash, while it is unfinished
  std::string word_;    // the start of this string, in lower case
  size_t matched_ = 0;  // letters of "tools/call" that have just gone by
  bool loose_ = false;
  bool closed_ = false;
  bool call_ = false;
  bool other_ = false;
};

}  // namespace paddock::mcp
