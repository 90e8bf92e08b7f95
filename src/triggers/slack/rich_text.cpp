#include "triggers/slack/rich_text.h"

#include "triggers/slack/markdown.h"

namespace paddock::triggers {
namespace {

// Slack takes 4,000 characters of escaped text, and about 13,000 of blocks.
constexpr size_t page_weight = 3800;
constexpr size_t escape_weight = 5;
constexpr size_t element_weight = 25;

class Typesetter {
 public:
  explicit Typesetter(std::string_view source) : source_(source), looks_(looks_of(source)) {}

  // Between lines if it can be, or else between words, and never within a character.
  size_t end_of_page(size_t begin) const {
    size_t end = begin;
    for (size_t weight = 0; weight < page_weight; ++end) {
      if (end == source_.size()) return end;
      weight += contains("&<>@", source_.substr(end, 1)) ? escape_weight : 1;
      if (end > begin && looks_[end] != looks_[end - 1]) weight += element_weight;
    }
    if (end == source_.size()) return end;
    for (const char gap : {'\n', ' '}) {
      const size_t next = source_.rfind(gap, end - 1) + 1;
      if (next > (begin + end) / 2) return next;
    }
    while ((static_cast<unsigned char>(source_[end]) & 0xc0U) == 0x80) --end;
    return end;
  }

  JsonArray sections(size_t begin, size_t end) const {
    JsonArray all;
    JsonArray elements;
    for (size_t next = begin; begin < end; begin = next) {
      const Look& look = looks_[begin];
      while (next < end && looks_[next] == look) ++next;
      if (!look.is_markup) elements.push_back(element(begin, next));
      if (elements.empty() || (next < end && looks_[next].is_preformatted == look.is_preformatted))
        continue;
      all.push_back(JsonObject{
          {"type", look.is_preformatted ? "rich_text_preformatted" : "rich_text_section"},
          {"elements", std::exchange(elements, JsonArray())}});
    }
    return all;
  }

 private:
  JsonObject element(size_t begin, size_t end) const {
    const Look& look = looks_[begin];
    const std::string_view text = look.is_space ? " " : source_.substr(begin, end - begin);
    JsonObject shown{{"type", look.is_address ? "link" : "text"}, {"text", text}};
    if (look.is_address) shown["url"] = address_at(begin);
    JsonObject style;
    if (look.is_bold) style["bold"] = true;
    if (look.is_italic) style["italic"] = true;
    if (look.is_struck) style["strike"] = true;
    if (look.is_code) style["code"] = true;
    if (!style.empty()) shown["style"] = std::move(style);
    return shown;
  }

  // All of it, even if a page ends within it.
  std::string_view address_at(size_t begin) const {
    size_t end = begin;
    while (begin > 0 && looks_[begin - 1].is_address) --begin;
    while (end < looks_.size() && looks_[end].is_address) ++end;
    return source_.substr(begin, end - begin);
  }

  std::string_view source_;
  std::vector<Look> looks_;
};

}  // namespace

std::vector<RichPage> rich_pages(std::string_view markdown, size_t max_pages) {
  const Typesetter typesetter(markdown);
  std::vector<RichPage> pages;
  for (size_t begin = 0, end = 0; begin < markdown.size() && pages.size() < max_pages;
       begin = end) {
    end = typesetter.end_of_page(begin);
    const std::string_view source = markdown.substr(begin, end - begin);
    JsonArray sections = typesetter.sections(begin, end);
    if (sections.empty() || trim(source).empty()) continue;
    pages.push_back(
        {std::string(source), {{"type", "rich_text"}, {"elements", std::move(sections)}}});
  }
  return pages;
}

}  // namespace paddock::triggers
