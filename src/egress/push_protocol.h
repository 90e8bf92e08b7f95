#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "base/units.h"

// The start of a request to git's receive-pack, and the reply that turns it down.
// See gitprotocol-pack(5).

namespace paddock::egress {

inline constexpr size_t max_push_head_bytes = 256 * kib;

// All that comes before the pack.
struct PushHead {
  struct Update {
    std::string ref;
    bool deletes = false;
  };

  std::vector<Update> updates;  // none: git's probe before a large push
  Strings capabilities;
  Strings options;

  bool asks_for(std::string_view capability) const { return contains(capabilities, capability); }
};

// Accepts only what every server reads in the same way.
class PushParser {
 public:
  // Takes the body's next bytes; none means its end. Returns whether the head is complete.
  Result<bool> feed(std::string_view bytes);

  // As far as it was read.
  const PushHead& head() const { return head_; }
  std::string take_bytes() { return std::move(bytes_); }

 private:
  enum class Part : std::uint8_t { Commands, Options, Nothing, Pack };

  Status read_line(std::string_view line);
  void end_part();

  std::string bytes_;
  size_t parsed_ = 0;
  Part part_ = Part::Commands;
  PushHead head_;
};

// A report that fails every update, each with its entry of `reasons`, and shows `message`.
// With no reasons, it fails the push as a whole. Empty if the client asked for no report.
std::string refusal_report(const PushHead& head, const Strings& reasons, std::string_view message);

}  // namespace paddock::egress
