#include "e2b/files/multipart.h"

namespace paddock::e2b {
namespace {

constexpr size_t max_boundary_bytes = 70;

// Those of a header's value. Forms have no escapes in quotes; they write a quote as %22.
Result<StringMap> parameters_of(std::string_view text) {
  StringMap parameters;
  for (size_t at = text.find(';'); at != std::string_view::npos; at = text.find(';', at)) {
    const size_t equals = text.find('=', ++at);
    if (equals == std::string_view::npos) break;
    const std::string name = lower(trim(text.substr(at, equals - at)));
    const bool is_quoted = text.substr(equals + 1).starts_with('"');
    const size_t start = equals + (is_quoted ? 2 : 1);
    at = text.find(is_quoted ? '"' : ';', start);
    if (is_quoted && (at == std::string_view::npos ||
                      !(trim(text.substr(at + 1)).empty() || text.substr(at + 1).starts_with(';'))))
      return fail(Fault::Invalid, "a header of the form has a stray quote");
    const std::string_view value = text.substr(start, at - start);
    parameters[name] = is_quoted ? value : trim(value);
  }
  return parameters;
}

Result<Multipart::Part> parse_part_head(std::string_view head) {
  std::optional<Multipart::Part> part;
  for (const std::string& line : split(head, "\r\n")) {
    const std::string name = lower(line.substr(0, line.find(':')));
    if (name == "content-transfer-encoding" || name == "content-encoding")
      return fail(Fault::Invalid, "a part of the form must not have a {}", name);
    if (name != "content-disposition") continue;
    ASSIGN(StringMap parameters, parameters_of(line));
    part = {parameters["name"], parameters["filename"]};
  }
  if (!part) return fail(Fault::Invalid, "a part of the form has no Content-Disposition");
  return *part;
}

}  // namespace

Result<std::unique_ptr<Multipart>> Multipart::open(std::string_view content_type,
                                                   http::Body& source) {
  ASSIGN(StringMap parameters, parameters_of(content_type));
  const std::string& boundary = parameters["boundary"];
  if (boundary.empty() || boundary.size() > max_boundary_bytes)
    return fail(Fault::Invalid, "the form needs a boundary of up to {} bytes", max_boundary_bytes);
  return std::make_unique<Multipart>(boundary, source);
}

Task<Status> Multipart::take_more() {
  buffer_.erase(0, std::exchange(used_, 0));
  CO_ASSIGN(const std::string_view piece, co_await source_.read());
  if (piece.empty()) co_return fail(Fault::Invalid, "the form ends before its last boundary");
  buffer_ += piece;
  co_return done;
}

Task<Result<std::string_view>> Multipart::read() {
  while (place_ == Place::Preamble || place_ == Place::Content) {
    const std::string_view rest = unread();
    const size_t found = rest.find(delimiter_);
    const size_t certain = found != std::string_view::npos
                               ? found
                               : rest.size() - std::min(rest.size(), delimiter_.size() - 1);
    used_ += certain;
    if (certain > 0) co_return rest.substr(0, certain);
    if (found != 0 || rest.size() < delimiter_.size() + 2) {
      CO_TRY(co_await take_more());
      continue;
    }
    const std::string_view after = rest.substr(delimiter_.size(), 2);
    if (after != "--" && after != "\r\n")
      co_return fail(Fault::Invalid, "the form's boundary occurs in its content");
    used_ += delimiter_.size();
    place_ = after == "--" ? Place::End : Place::Head;
  }
  co_return std::string_view();
}

Task<Status> Multipart::skip_preamble() {
  for (size_t skipped = 0; place_ == Place::Preamble;) {
    CO_ASSIGN(const std::string_view piece, co_await read());
    skipped += piece.size();
    if (skipped > max_part_head_bytes)
      co_return fail(Fault::Invalid, "the form does not begin with its boundary");
  }
  co_return done;
}

Task<Result<std::optional<Multipart::Part>>> Multipart::next_part() {
  CO_TRY(co_await skip_preamble());
  if (place_ != Place::Head) co_return std::optional<Part>();
  if (++parts_ > max_parts)
    co_return fail(Fault::TooLarge, "a form has at most {} parts", max_parts);
  const std::string_view blank_line = "\r\n\r\n";
  for (size_t searched = 0;;) {
    const std::string_view head = unread().substr(0, max_part_head_bytes);
    if (const size_t end = head.find(blank_line, searched); end != std::string_view::npos) {
      CO_ASSIGN(Part part, parse_part_head(head.substr(0, end)));
      used_ += end + blank_line.size();
      place_ = Place::Content;
      co_return std::optional(std::move(part));
    }
    if (head.size() == max_part_head_bytes) {
      co_return fail(Fault::TooLarge, "a part's headers take at most {}",
                     format_size(max_part_head_bytes));
    }
    searched = head.size() - std::min(head.size(), blank_line.size());
    CO_TRY(co_await take_more());
  }
}

}  // namespace paddock::e2b
