#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

// AWS's binary event stream, application/vnd.amazon.eventstream.

namespace paddock::http {

inline constexpr std::string_view aws_events_type = "application/vnd.amazon.eventstream";

struct AwsEvent {
  StringMap headers;  // those whose values are strings
  std::string payload;

  bool operator==(const AwsEvent&) const = default;
};

// A header's name must be under 256 bytes, and its value under 32 KiB.
std::string frame_aws_event(const AwsEvent& event);

// Cuts a stream into its events, however its bytes were split. It keeps no more than one frame of
// the size that AWS allows, beside what it was last fed.
class AwsEventSplitter {
 public:
  void feed(std::string_view bytes);
  // Nothing until another frame is whole. Fault::Invalid: the stream is damaged, for good.
  Result<std::optional<AwsEvent>> next();
  bool is_between_frames() const { return start_ == buffer_.size(); }

 private:
  std::string buffer_;
  size_t start_ = 0;
};

}  // namespace paddock::http
