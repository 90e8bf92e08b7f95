#include "backup/format.h"

namespace paddock::backup {

std::string encode_step(Step step, std::initializer_list<std::string_view> fields) {
  std::string item(1, static_cast<char>(step));
  for (const std::string_view field : fields) item.append(field).push_back('\0');
  if (fields.size() > 0) item.pop_back();
  return item;
}

Result<std::vector<std::string_view>> decode_fields(std::string_view text, size_t count) {
  std::vector<std::string_view> fields;
  while (fields.size() + 1 < count) {
    const size_t end = text.find('\0');
    if (end == std::string_view::npos) return fail(Fault::Invalid, "a step of it is cut short");
    fields.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  fields.push_back(text);
  return fields;
}

}  // namespace paddock::backup
