#include "llmproxy/compaction.h"

#include "base/json_slices.h"
#include "base/raw_object.h"
#include "llmproxy/dialect.h"

namespace paddock::llmproxy {

Result<Compaction> read_compaction(std::string_view body) {
  const Error usage =
      fail(Fault::Invalid,
           R"(send {{"messages": [...]}}, and optionally the numbers "keep" and "parent")");
  const auto whole = parse_json(body);
  if (!whole) return whole.error();
  const auto object = RawObject::parse(body);
  const auto items = split_array(object ? object->get("messages") : "");
  if (!items || items->size() > max_messages) return usage;
  Compaction compaction{{items->begin(), items->end()}};
  for (const std::string& message : compaction.messages) {
    if (!message.starts_with('{')) return usage;
  }
  for (const auto& [key, value] : object->members()) {
    const auto number = parse_number(value);
    if (key != "messages" && (!number || (key != "keep" && key != "parent"))) return usage;
    if (key == "keep") compaction.keep = number.value_or(0);
    if (key == "parent") compaction.parent = number;
  }
  return compaction;
}

}  // namespace paddock::llmproxy
