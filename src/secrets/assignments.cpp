#include "secrets/assignments.h"

#include <re2/re2.h>
#include <algorithm>

namespace paddock::secrets {
namespace {

class AssignmentReader {
 public:
  explicit AssignmentReader(Judge& judge) : judge_(judge), text_(judge.text()) {}

  Status read() {
    at_ = text_.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    for (; at_ < text_.size(); at_ = end_of_line() + 1) TRY(read_line());
    return done;
  }

 private:
  size_t end_of_line() const {
    // One line may have thousands of values.
    if (at_ < line_.begin || at_ >= line_.end)
      line_ = {at_, std::min(text_.find_first_of("\r\n", at_), text_.size())};
    return line_.end;
  }
  std::string_view line() const { return text_.substr(at_, end_of_line() - at_); }

  Span trimmed(size_t begin, size_t end, std::string_view more = "") const {
    const auto is_dropped = [&](char c) {
      return c == ' ' || c == '\t' || more.find(c) != std::string_view::npos;
    };
    while (begin < end && is_dropped(text_[begin])) ++begin;
    while (begin < end && is_dropped(text_[end - 1])) --end;
    return {begin, end};
  }

  // Moves past what the expression matches here, on this line.
  template <class... Groups>
  bool take(const RE2& expression, Groups*... groups) {
    re2::StringPiece rest = line();
    if (!RE2::Consume(&rest, expression, groups...)) return false;
    at_ = static_cast<size_t>(rest.data() - text_.data());
    return true;
  }

  // "//registry.example/:_authToken", as in .npmrc, and git's [http "https://git.example/"].
  static std::string host_in(std::string_view name) {
    static const RE2 address(R"((?:^|"https?:)//(?:[^/@]*@)?([\w.-]+(?::\d+)?))", RE2::Latin1);
    std::string host;
    RE2::PartialMatch(name, address, &host);
    return host;
  }

  Status read_line() {
    static const RE2 comment(R"([ \t]*(?:[#;]+|//[ \t])[ \t]*)");
    static const RE2 section(R"([ \t]*(\[[^\]]*\]+))", RE2::Latin1);
    static const RE2 start(
        R"re([ \t]*(?:(?:export|set|declare -x|readonly|-)[ \t]+)?(?:\$env:)?["']?((?://[^\s=]*:)?[\w.@-]+(?::\w+)?)["']?[ \t]*(=|:[ \t]|:$)[ \t]*)re",
        RE2::Latin1);
    judge_.is_in_comment = take(comment);
    const size_t begin = at_;
    if (std::string heading; !judge_.is_in_comment && take(section, &heading)) {
      judge_.host.clear();
      judge_.prose({begin, at_});
      section_host_ = host_in(heading);
    }
    const size_t name_begin = at_;
    std::string name;
    std::string sign;
    // The padding of base64 is no assignment, and nor is a comment's "Note: ...".
    if (!take(start, &name, &sign) || line().starts_with('=') ||
        (judge_.is_in_comment && sign != "=")) {
      at_ = name_begin;
      read_stray();
      return done;
    }
    judge_.host.clear();
    judge_.prose({name_begin + (name.starts_with("//") ? name.size() : 0), at_});
    judge_.host = name.starts_with("//") ? host_in(name) : section_host_;
    name.erase(0,
               std::max(name.rfind(':') + 1, name.size() - std::min(name.size(), max_name_bytes)));
    const std::string_view value = trim(line());
    const bool goes_on =
        (value.empty() && sign != "=") || value == "[" || value == "(" || value.ends_with('\\');
    if (!judge_.is_in_comment) open_name_ = goes_on ? name : "";
    if (value != "\\") TRY(read_value(name));
    judge_.host.clear();
    judge_.is_in_comment = true;
    judge_.prose({at_, end_of_line()});
    return done;
  }

  // A line by itself may be a secret that was pasted there, or an item of a list.
  void read_stray() {
    static const RE2 item(R"([ \t]*- )");
    take(item);
    const Span span = trimmed(at_, end_of_line(), "\"',");
    const std::string_view text = judge_.at(span);
    if (text.empty() || text == "]" || text == ")") open_name_.clear();
    if (!open_name_.empty() && !judge_.is_in_comment) {
      judge_.value(open_name_, span);
      return;
    }
    const bool has_digit = text.find_first_of("0123456789") != std::string_view::npos;
    if (text.size() >= 7 && (has_digit || !judge_.is_in_comment) && !text.ends_with(':')) {
      judge_.value("", span);
    } else {
      judge_.prose(span);
    }
  }

  Status read_value(const std::string& name) {
    static const RE2 heredoc(R"(<<-?(\w+)[ \t]*$)");
    static const RE2 block(R"([|>][-+]?[ \t]*$)");
    const std::string_view rest = line();
    if (rest.starts_with('"') || rest.starts_with('\'') || rest.starts_with('`')) {
      if (read_quoted(name)) return done;
      if (!judge_.is_in_comment) {
        return fail(Fault::Invalid, "a quote in line {} is never closed",
                    1 + std::count(text_.begin(), text_.begin() + at_, '\n'));
      }
    }
    if (std::string end; !judge_.is_in_comment && take(heredoc, &end)) {
      const size_t begin = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
      at_ = std::min(text_.find(end, begin), text_.size());
      judge_.value(name, trimmed(begin, at_, "\r\n"));
    } else if (take(block)) {
      read_block(name);
    } else if (rest.starts_with('[') && contains(rest, "\"")) {
      read_list(name);
    } else {
      const size_t size = std::min({rest.find(" #"), rest.find("\t#"), rest.size()});
      const bool is_comment = rest.starts_with("# ") && text_[at_ - 1] != '=';
      const Span span = is_comment ? Span{at_, at_} : trimmed(at_, at_ + size);
      // What opens a table or a list has its values on the next lines.
      if (span.size() != 1 || !contains("{[(", judge_.at(span))) judge_.value(name, span);
      at_ = span.end;
    }
    return done;
  }

  bool read_quoted(const std::string& name) {
    const std::string_view three = text_.substr(at_, 3);
    const std::string_view quote = three == R"(""")" || three == "'''" ? three : three.substr(0, 1);
    const size_t begin = at_ + quote.size();
    const size_t limit = judge_.is_in_comment ? end_of_line() : text_.size();
    size_t end = begin;
    while (end < limit && text_.substr(end, quote.size()) != quote)
      end += text_[end] == '\\' && quote[0] == '"' ? 2 : 1;
    if (end >= limit) return false;
    Span span{begin, end};
    const size_t opening = std::exchange(at_, end + quote.size());
    // A shell joins what follows the quote to the value.
    if (const std::string_view rest = line();
        !rest.empty() && !contains(" \t;,#]})", rest.substr(0, 1))) {
      at_ = end_of_line();
      span = trimmed(opening, at_);
    }
    judge_.value(name, span);
    return true;
  }

  void read_list(const std::string& name) {
    static const RE2 until_quote(R"([^"]*)", RE2::Latin1);
    const size_t begin = at_;
    const size_t end = end_of_line();
    while (take(until_quote) && at_ < end && read_quoted(name) && at_ < end) continue;
    judge_.prose({begin, end});
    at_ = std::max(at_, end);
  }

  // YAML's lines that are indented further than the name.
  void read_block(const std::string& name) {
    const auto indent_at = [&](size_t begin) {
      return std::min(text_.find_first_not_of(' ', begin), text_.size()) - begin;
    };
    const size_t indent = indent_at(text_.rfind('\n', at_ - 1) + 1);
    const size_t begin = at_;
    for (size_t next = text_.find('\n', at_);
         next != std::string_view::npos && indent_at(next + 1) > indent;
         next = text_.find('\n', at_)) {
      at_ = next + 1;
      at_ = end_of_line();
    }
    judge_.value(name, trimmed(begin, at_, "\r\n"));
  }

  Judge& judge_;
  std::string_view text_;
  size_t at_ = 0;
  mutable Span line_;
  std::string section_host_;
  std::string open_name_;  // whose value is on the lines that follow it
};

}  // namespace

Status read_assignments(Judge& judge) {
  return AssignmentReader(judge).read();
}

}  // namespace paddock::secrets
