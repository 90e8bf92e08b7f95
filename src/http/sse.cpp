#include "http/sse.h"

#include <algorithm>
#include <utility>

namespace paddock::http {

void SseSplitter::feed(std::string_view bytes) {
  buffer_.erase(0, start_);
  line_ -= start_;
  scanned_ -= std::exchange(start_, 0);
  buffer_ += bytes;
}

std::optional<SseEvent> SseSplitter::next() {
  const auto skip_lf_of_crlf = [&] {
    if (scanned_ == buffer_.size()) return;
    if (std::exchange(after_cr_, false) && buffer_[scanned_] == '\n') line_ = ++scanned_;
  };
  for (;;) {
    skip_lf_of_crlf();
    const size_t end = buffer_.find_first_of("\r\n", scanned_);
    if (end == std::string::npos) {
      scanned_ = buffer_.size();
      return std::nullopt;
    }
    const std::string_view line = std::string_view(buffer_).substr(line_, end - line_);
    after_cr_ = buffer_[end] == '\r';
    line_ = scanned_ = end + 1;
    if (!line.empty()) {
      take_line(line);
      continue;
    }
    skip_lf_of_crlf();
    event_.raw = buffer_.substr(start_, line_ - start_);
    start_ = line_;
    has_data_ = false;
    return std::exchange(event_, {});
  }
}

void SseSplitter::take_line(std::string_view line) {
  const std::string_view field = line.substr(0, line.find(':'));
  std::string_view value = line.substr(std::min(field.size() + 1, line.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);
  if (field == "event") {
    event_.name = value;
  } else if (field == "data") {
    if (std::exchange(has_data_, true)) event_.data += '\n';
    event_.data += value;
  }
}

}  // namespace paddock::http
