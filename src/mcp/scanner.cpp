#include "mcp/scanner.h"

#include <charconv>

#include "base/text.h"

namespace paddock::mcp {
namespace {

constexpr std::string_view call_method = "tools/call";
constexpr size_t max_word = 32;

bool is_one_of(char c, std::string_view set) {
  return set.find(c) != std::string_view::npos;
}

}  // namespace

void Scanner::feed(std::string_view bytes) {
  for (const char c : bytes) {
    if (phase_ == Phase::Before) begin(c);
    if (phase_ == Phase::Other) return;
    if (phase_ == Phase::Json) take(c);
  }
}

void Scanner::begin(char c) {
  const auto byte = static_cast<unsigned char>(c);
  if (c == '\0' && leading_nuls_ == leading_) ++leading_nuls_;
  ++leading_;
  if (is_one_of(c, "{[/")) {
    phase_ = Phase::Json;
  } else if (leading_nuls_ == 4 || (byte > ' ' && !is_one_of(c, "\xef\xbb\xbf\xfe\xff"))) {
    // UTF-32 begins with three NULs at most, and gRPC mostly with four.
    phase_ = Phase::Other;
  } else if (!is_one_of(c, " \t\r\n")) {
    loose_ = true;
  }
}

void Scanner::take(char c) {
  if (c == '\0') {
    loose_ = true;
  } else if (!escape_.empty() || c == '\\') {
    loose_ = loose_ || !in_string_;
    take_escaped(c);
  } else if (c == '"') {
    if (in_string_) end_string();
    in_string_ = !in_string_;
    word_.clear();
    matched_ = 0;
  } else if (in_string_) {
    add_letter(c);
  } else {
    if (c == '{' || c == '[') {
      if (depth_++ == 0) in_array_ = c == '[';
    } else if (c == '}' || c == ']') {
      closed_ = --depth_ <= 0 || closed_;
      loose_ = loose_ || depth_ < 0;
    } else if (!is_one_of(c, " \t\r\n,:0123456789+-.Eaeflnrstu")) {
      loose_ = true;
    }
    add_letter(c);
  }
}

void Scanner::take_escaped(char c) {
  escape_ += c;
  if (escape_.size() == 1) return;
  const char kind = escape_[1];
  if (kind != 'u' && kind != 'x') {
    loose_ = loose_ || !is_one_of(c, "\"\\/bfnrt");
    if (c != '\n' && c != '\r') add_letter(is_one_of(c, "bfnrt") ? ' ' : c);
    escape_.clear();
    return;
  }
  if (escape_.size() < (kind == 'u' ? 6 : 4)) return;
  unsigned code = 0;
  const char* end = escape_.data() + escape_.size();
  if (std::from_chars(escape_.data() + 2, end, code, 16).ptr != end || kind == 'x') loose_ = true;
  add_letter(code < 0x80 ? static_cast<char>(code) : '?');
  escape_.clear();
}

void Scanner::add_letter(char c) {
  if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  if (word_.size() < max_word) word_ += c;
  if (c != call_method[matched_]) matched_ = 0;
  if (c == call_method[matched_]) ++matched_;
  if (matched_ < call_method.size()) return;
  matched_ = 0;
  call_ = call_ || loose_;
}

void Scanner::end_string() {
  if (depth_ != (in_array_ ? 2 : 1)) return;
  // A server written in C may stop reading at a NUL.
  const std::string_view word = trim(std::string_view(word_).substr(0, word_.find('\0')));
  if (after_method_) {
    call_ = call_ || word == call_method;
    other_ = other_ || word == "tools/list" || word == "notifications/cancelled";
  }
  after_method_ = word == "method";
}

}  // namespace paddock::mcp
