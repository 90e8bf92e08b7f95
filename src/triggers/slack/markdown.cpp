#include "triggers/slack/markdown.h"

#include <algorithm>
#include <functional>

#include "base/markdown.h"
#include "base/text.h"

namespace paddock::triggers {
namespace {

constexpr size_t nowhere = std::string_view::npos;
constexpr size_t max_address_bytes = 1000;

struct Extent {
  size_t begin = nowhere;
  size_t end = 0;

  bool is_empty() const { return begin >= end; }
  void cover(Extent other) { *this = {std::min(begin, other.begin), std::max(end, other.end)}; }
};

// md4c tells where each text is, but not where the marks are. They are sought next to the text, and
// where they are not as expected they stay in view.
class Painter {
 public:
  Painter(std::string_view source, std::vector<Look>& looks) : source_(source), looks_(looks) {}

  void enter() { open_.emplace_back(); }

  // The breaks and indents that md4c makes up are not in the source.
  void add_text(const char* text, size_t size) {
    const std::less<> is_before;
    if (is_before(text, source_.data()) || !is_before(text, source_.data() + source_.size()))
      return;
    const auto begin = static_cast<size_t>(text - source_.data());
    open_.back().cover({begin, begin + size});
  }

  void leave_span(MD_SPANTYPE type, const void* detail) {
    Extent text = pop();
    if (text.is_empty()) return;
    if (type == MD_SPAN_STRONG) text = emphasis(text, "**", &Look::is_bold);
    if (type == MD_SPAN_EM)
      text = emphasis(text, after(text).starts_with('_') ? "_" : "*", &Look::is_italic);
    if (type == MD_SPAN_DEL) text = emphasis(text, "~~", &Look::is_struck);
    if (type == MD_SPAN_CODE) text = code(text);
    if (type == MD_SPAN_A) {
      const MD_ATTRIBUTE& address = static_cast<const MD_SPAN_A_DETAIL*>(detail)->href;
      text = link(text, {address.text, address.size});
    }
    open_.back().cover(text);
  }

  void leave_block(MD_BLOCKTYPE type, const void* detail) {
    const Extent text = pop();
    if (text.is_empty()) return;
    if (type == MD_BLOCK_H) heading(text);
    if (type == MD_BLOCK_TABLE || type == MD_BLOCK_CODE) paint(lines(text), &Look::is_preformatted);
    if (type == MD_BLOCK_CODE)
      fences(lines(text), static_cast<const MD_BLOCK_CODE_DETAIL*>(detail)->fence_char);
    open_.back().cover(text);
  }

 private:
  Extent pop() {
    if (open_.size() == 1) return {};
    const Extent last = open_.back();
    open_.pop_back();
    return last;
  }

  std::string_view before(Extent text) const { return source_.substr(0, text.begin); }
  std::string_view within(Extent text) const { return before({text.end}).substr(text.begin); }
  std::string_view after(Extent text) const { return source_.substr(text.end); }

  Extent lines(Extent text) const {
    return {before(text).rfind('\n') + 1, std::min(source_.find('\n', text.end), source_.size())};
  }

  // Takes in the run of these characters on each side.
  Extent widened(Extent text, std::string_view left, std::string_view right) const {
    return {before(text).find_last_not_of(left) + 1,
            std::min(source_.find_first_not_of(right, text.end), source_.size())};
  }

  void paint(Extent text, bool Look::* trait) {
    for (size_t i = text.begin; i < text.end; ++i) looks_[i].*trait = true;
  }

  void hide_around(Extent text, Extent whole) {
    paint({whole.begin, text.begin}, &Look::is_markup);
    paint({text.end, whole.end}, &Look::is_markup);
  }

  bool stands_apart(Extent whole) const {
    const auto parts = [](unsigned char byte) { return byte <= ' ' || byte >= 0x80; };
    const Extent word = widened(whole, "*_~([\"'", "*_~)]\"'.,:;!?");
    return (word.begin == 0 || parts(before(word).back())) &&
           (after(word).empty() || parts(after(word).front()));
  }

  Extent emphasis(Extent text, std::string_view mark, bool Look::* trait) {
    if (!before(text).ends_with(mark) || !after(text).starts_with(mark)) return text;
    const Extent whole{text.begin - mark.size(), text.end + mark.size()};
    const std::string_view words = within(text);
    const bool is_glob = words.starts_with('/') || words.starts_with('.') || words.ends_with('/');
    if (is_glob || !stands_apart(whole)) return whole;
    paint(text, trait);
    hide_around(text, whole);
    return whole;
  }

  Extent code(Extent text) {
    const Extent padded = widened(text, " ", " ");
    const Extent whole = widened(padded, "`", "`");
    if (padded.begin - whole.begin != whole.end - padded.end) return text;
    paint(text, &Look::is_code);
    hide_around(text, whole);
    return whole;
  }

  // The address stays in view, so that a link cannot pass for another.
  Extent link(Extent text, std::string_view address) {
    const bool is_web = address.starts_with("https://") || address.starts_with("http://");
    if (!is_web || address.size() > max_address_bytes) return text;
    if (!before(text).ends_with('[') || !after(text).starts_with(fmt::format("]({})", address))) {
      if (within(text) == address) paint(text, &Look::is_address);
      return text;
    }
    const Extent target{text.end + 2, text.end + 2 + address.size()};
    looks_[text.begin - 1].is_markup = true;
    looks_[text.end].is_space = true;
    paint(target, &Look::is_address);
    return {text.begin - 1, target.end + 1};
  }

  void heading(Extent text) {
    paint(text, &Look::is_bold);
    const Extent marks{widened(text, "# ", "").begin, text.begin};
    if (within(marks).starts_with('#')) paint(marks, &Look::is_markup);
  }

  void fences(Extent body, char mark) {
    if (mark == 0) return;
    const Extent padded = widened(body, " \t\n", " \t\n");
    const Extent whole = lines(padded);
    const std::string_view opening = trim(within({whole.begin, padded.begin}));
    if (!opening.starts_with(mark) || split(opening, " \t").size() != 1) return;
    paint({whole.begin, body.begin}, &Look::is_markup);
    const std::string_view closing = trim(within({padded.end, whole.end}));
    if (closing.find_first_not_of(mark) == nowhere)
      paint({body.end, std::min(whole.end + 1, source_.size())}, &Look::is_markup);
  }

  std::string_view source_;
  std::vector<Look>& looks_;
  std::vector<Extent> open_{1};  // the texts of the blocks and spans that have not ended
};

MD_PARSER painting_parser() {
  MD_PARSER parser{};
  parser.flags =
      MD_FLAG_NOHTML | MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_PERMISSIVEURLAUTOLINKS;
  const auto enter = [](auto, void*, void* painter) {
    static_cast<Painter*>(painter)->enter();
    return 0;
  };
  parser.enter_block = enter;
  parser.enter_span = enter;
  parser.leave_block = [](MD_BLOCKTYPE type, void* detail, void* painter) {
    static_cast<Painter*>(painter)->leave_block(type, detail);
    return 0;
  };
  parser.leave_span = [](MD_SPANTYPE type, void* detail, void* painter) {
    static_cast<Painter*>(painter)->leave_span(type, detail);
    return 0;
  };
  parser.text = [](MD_TEXTTYPE, const MD_CHAR* text, MD_SIZE size, void* painter) {
    static_cast<Painter*>(painter)->add_text(text, size);
    return 0;
  };
  return parser;
}

}  // namespace

std::vector<Look> looks_of(std::string_view markdown) {
  std::vector<Look> looks(markdown.size());
  Painter painter(markdown, looks);
  const MD_PARSER parser = painting_parser();
  // Should it fail, the rest is plain text.
  parse_markdown(markdown, parser, &painter);
  return looks;
}

}  // namespace paddock::triggers
