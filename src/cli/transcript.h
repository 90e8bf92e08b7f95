#pragma once

#include <map>
#include <string>
#include "contract/messages/history.h"

namespace paddock::cli {

// A sandbox's turns as text for people, a piece at a time. Whatever an agent wrote is escaped, and
// cannot pass for a heading or a label.
class Transcript {
 public:
  enum class Style : std::uint8_t {
    Brief,  // long parts other than the model's own words are shortened
    Full,
    Markdown,
  };

  Transcript(Style style, const std::vector<contract::Thread>& threads);

  std::string opening(const std::string& sandbox) const;
  // Takes the turns in their order.
  std::string add(const contract::Turn& turn);
  std::string closing() const;

 private:
  std::optional<contract::Unpriced> with_names_quoted(
      std::optional<contract::Unpriced> unpriced) const;
  std::string quoted(std::string_view name) const;
  std::string describe_thread(std::int64_t number) const;
  std::string heading(const contract::Turn& turn);
  std::string label(const contract::Part& part, size_t nth_call);
  std::string block(const std::string& label, const contract::Part& part) const;

  Style style_;
  std::map<std::int64_t, contract::Thread> threads_;
  std::map<std::int64_t, std::int64_t> latest_;  // thread -> turn
  StringMap calls_;                              // id -> how the call was labelled
  struct {
    std::int64_t turns = 0;
    std::int64_t tokens_in = 0;
    std::int64_t tokens_out = 0;
    double dollars = 0;
    std::optional<contract::Unpriced> unpriced;
    bool estimated = false;
  } total_;
};

}  // namespace paddock::cli
