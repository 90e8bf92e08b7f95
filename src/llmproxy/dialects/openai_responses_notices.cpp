#include "llmproxy/dialects/openai_responses_notices.h"

#include <algorithm>
#include <utility>

#include "base/crypto.h"
#include "llmproxy/dialects/call_formats.h"

namespace paddock::llmproxy {
namespace {

constexpr std::string_view notice_id_opening = "msg_paddock";
constexpr size_t notice_id_size = notice_id_opening.size() + 32;  // without its text

bool is_item_reference(const RawObject& item) {
  return item.text("type") == "item_reference" ||
         (!is_given(item.get("type")) && !is_given(item.get("role")));
}

bool is_reasoning_item(const RawObject& item) {
  return item.text("type") == "reasoning" ||
         (is_item_reference(item) && item.text("id").starts_with("rs_"));
}

// Gives a reference to a notice the notice's own members.
Status spell_out_notice(RawObject& item) {
  const std::string id = item.text("id");
  if (!is_item_reference(item) || !id.starts_with(notice_id_opening)) return done;
  std::string text = base64_decode(id.substr(std::min(id.size(), notice_id_size))).value_or("");
  if (!text.starts_with(notice_opening)) text = fmt::format("{} run.", notice_opening);
  const JsonObject part{{"type", "output_text"}, {"annotations", JsonArray()}, {"text", text}};
  const JsonObject message{
      {"type", "message"}, {"role", "assistant"}, {"content", JsonArray(1, part)}};
  ASSIGN(item, RawObject::parse(to_text(message)));
  return done;
}

bool is_notice_item(const RawObject& item) {
  if (item.text("role") != "assistant") return false;
  const std::string_view content = item.get("content");
  if (content.starts_with('"')) return content.substr(1).starts_with(notice_opening);
  return std::ranges::any_of(items_of(content), is_notice);
}

// Takes the ids off the reasoning at the end, and drops what is then empty. False if there is none.
bool unpair_reasoning(std::vector<RawObject>& items) {
  auto first = items.end();
  while (first != items.begin() && is_reasoning_item(*std::prev(first))) (--first)->remove("id");
  const bool found = first != items.end();
  const auto is_empty = [](const RawObject& item) {
    return !has_content(item.get("encrypted_content")) && !has_content(item.get("content"));
  };
  items.erase(std::remove_if(first, items.end(), is_empty), items.end());
  return found;
}

Result<std::string> mend_notices(std::string_view body) {
  std::vector<RawObject> items;
  bool unpaired = false;  // whether the reasoning that led to the next item has lost its id
  bool changed = false;
  const std::string_view input = value_at(body, "input");
  for (const std::string_view text : items_of(input)) {
    ASSIGN(RawObject item, RawObject::parse(text));
    const bool had_id = is_given(item.get("id"));
    TRY(spell_out_notice(item));
    if (is_notice_item(item)) {
      unpaired = unpair_reasoning(items) || unpaired;
      changed = changed || had_id || unpaired;
      item.remove("id");
    } else if (is_reasoning_item(item) || item.text("role") == "user" ||
               item.text("type").ends_with("_output")) {
      unpaired = false;
    } else if (unpaired &&
               is_one_of(item.text("type"), {"message", "function_call", "custom_tool_call"})) {
      item.remove("id");
    }
    items.push_back(std::move(item));
  }
  if (!changed) return std::string();
  Strings texts;
  texts.reserve(items.size());
  // Each copy is let go as the next is made, since the items may be hundreds of MiB of pictures.
  for (RawObject& item : items) texts.push_back(std::exchange(item, {}).serialize());
  const std::string list = join_array(std::exchange(texts, {}));
  return replace_slice(body, input, list);
}

}  // namespace

std::string notice_id(std::string_view call, std::string_view text) {
  const std::string id = fmt::format("{}{}", notice_id_opening, hex(sha256({call})));
  return id.substr(0, notice_id_size) + base64_encode(text);
}

std::optional<std::string> with_plain_notices(std::string_view body) {
  if (!contains(body, notice_opening) && !contains(body, notice_id_opening)) return std::nullopt;
  // Input that is no list of objects holds no notice, and is the provider's to judge.
  Result<std::string> mended = mend_notices(body);
  if (!mended || mended->empty()) return std::nullopt;
  return std::move(*mended);
}

}  // namespace paddock::llmproxy
