#include "api/reading/markdown.h"

#include "base/markdown.h"

namespace paddock::api {
namespace {

constexpr size_t max_pieces = 50'000;
constexpr size_t max_nesting = 40;
// One long address can be referred to many times.
constexpr size_t max_address_bytes = 1'000'000;

std::string_view attribute(const MD_ATTRIBUTE& value) {
  return {value.text, value.size};
}

JsonObject element(std::string_view tag) {
  return {{"tag", tag}};
}

JsonObject element_of(MD_BLOCKTYPE type, const void* detail) {
  switch (type) {
    case MD_BLOCK_QUOTE:
      return element("blockquote");
    case MD_BLOCK_UL:
      return element("ul");
    case MD_BLOCK_OL:
      return {{"tag", "ol"}, {"start", static_cast<const MD_BLOCK_OL_DETAIL*>(detail)->start}};
    case MD_BLOCK_LI:
      return element("li");
    case MD_BLOCK_HR:
      return element("hr");
    case MD_BLOCK_H:
      return element("h3");
    case MD_BLOCK_CODE:
      return element("pre");
    case MD_BLOCK_P:
      return element("p");
    case MD_BLOCK_TABLE:
      return element("table");
    case MD_BLOCK_THEAD:
      return element("thead");
    case MD_BLOCK_TBODY:
      return element("tbody");
    case MD_BLOCK_TR:
      return element("tr");
    case MD_BLOCK_TH:
      return element("th");
    case MD_BLOCK_TD:
      return element("td");
    default:
      return element("div");
  }
}

JsonObject element_of(MD_SPANTYPE type, const void* detail) {
  switch (type) {
    case MD_SPAN_EM:
      return element("em");
    case MD_SPAN_STRONG:
      return element("strong");
    case MD_SPAN_DEL:
      return element("s");
    case MD_SPAN_CODE:
      return element("code");
    case MD_SPAN_A:
      return {{"tag", "a"},
              {"address", attribute(static_cast<const MD_SPAN_A_DETAIL*>(detail)->href)}};
    case MD_SPAN_IMG:
      return {{"tag", "img"},
              {"address", attribute(static_cast<const MD_SPAN_IMG_DETAIL*>(detail)->src)}};
    default:
      return element("span");
  }
}

// Each step returns what md4c expects of a callback: 0 to go on.
class Structure {
 public:
  int open(JsonObject opened) {
    ++depth_;
    if (const Json* address = opened.if_contains("address"))
      address_bytes_ += address->get_string().size();
    return add(std::move(opened));
  }

  int close() {
    --depth_;
    return add(nullptr);
  }

  int add_text(std::string_view text) {
    if (pieces_.empty() || !pieces_.back().is_string()) return add(Json(text));
    pieces_.back().get_string().append(text);
    return 0;
  }

  // md4c does not pass on every callback's wish to stop.
  bool is_too_large() const { return is_too_large_; }
  JsonArray take() { return std::move(pieces_); }

 private:
  int add(Json piece) {
    is_too_large_ = is_too_large_ || pieces_.size() >= max_pieces || depth_ > max_nesting ||
                    address_bytes_ > max_address_bytes;
    if (is_too_large_) return -1;
    pieces_.push_back(std::move(piece));
    return 0;
  }

  JsonArray pieces_;
  size_t depth_ = 0;
  size_t address_bytes_ = 0;
  bool is_too_large_ = false;
};

}  // namespace

std::optional<JsonArray> structure_of(std::string_view markdown) {
  MD_PARSER parser{};
  parser.flags = MD_FLAG_NOHTML | MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH;
  const auto enter = [](auto type, void* detail, void* structure) {
    return static_cast<Structure*>(structure)->open(element_of(type, detail));
  };
  const auto leave = [](auto, void*, void* structure) {
    return static_cast<Structure*>(structure)->close();
  };
  parser.enter_block = enter;
  parser.enter_span = enter;
  parser.leave_block = leave;
  parser.leave_span = leave;
  parser.text = [](MD_TEXTTYPE, const MD_CHAR* text, MD_SIZE size, void* structure) {
    return static_cast<Structure*>(structure)->add_text({text, size});
  };
  Structure structure;
  if (!parse_markdown(markdown, parser, &structure) || structure.is_too_large())
    return std::nullopt;
  return structure.take();
}

}  // namespace paddock::api
