#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace paddock::http {

struct SseEvent {
  std::string raw;  // the bytes as they came, through the blank line
  std::string name;
  std::string data;
};

// Cuts a stream of server-sent events into whole events, however its bytes were split. The `raw`
// of all events, followed by rest(), is exactly what was fed.
class SseSplitter {
 public:
  void feed(std::string_view bytes);
  std::optional<SseEvent> next();
  std::string_view rest() const { return std::string_view(buffer_).substr(start_); }

 private:
  void take_line(std::string_view line);

  std::string buffer_;
  size_t start_ = 0;    // of the event being gathered
  size_t line_ = 0;     // of its unfinished line
  size_t scanned_ = 0;  // no line ends between line_ and here
  bool after_cr_ = false;
  bool has_data_ = false;
  SseEvent event_;
};

}  // namespace paddock::http
