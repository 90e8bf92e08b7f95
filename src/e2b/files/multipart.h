#pragma once

#include "http/message.h"

namespace paddock::e2b {

inline constexpr size_t max_part_head_bytes = 16 * kib;
inline constexpr size_t max_parts = 10'000;

// Reads multipart/form-data as it comes, and holds no more of it than one piece. As a body it is
// the content of the present part, which ends well only at a whole boundary.
class Multipart final : public http::Body {
 public:
  struct Part {
    std::string name;
    std::string filename;  // as it is written
  };

  // `source` must outlive the result.
  static Result<std::unique_ptr<Multipart>> open(std::string_view content_type, http::Body& source);
  Multipart(std::string_view boundary, http::Body& source)
      : source_(source), delimiter_(fmt::format("\r\n--{}", boundary)) {}

  // Nothing after the last. The part before must have been read to its end.
  Task<Result<std::optional<Part>>> next_part();
  Task<Result<std::string_view>> read() override;

 private:
  enum class Place : std::uint8_t { Preamble, Head, Content, End };

  Task<Status> take_more();
  Task<Status> skip_preamble();
  std::string_view unread() const { return std::string_view(buffer_).substr(used_); }

  http::Body& source_;
  std::string delimiter_;
  std::string buffer_ = "\r\n";  // so that the first boundary looks like the others
  size_t used_ = 0;
  size_t parts_ = 0;
  Place place_ = Place::Preamble;
};

}  // namespace paddock::e2b
