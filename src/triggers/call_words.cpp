#include "triggers/call_words.h"

#include "policy/tool_uses.h"

namespace paddock::triggers {
namespace {

constexpr size_t max_line_bytes = 160;
constexpr size_t max_mended_bytes = 400;

// The timeline keeps only the start of long arguments. This is the most of them that can be closed.
std::string mended(std::string_view json) {
  if (parse_json(json)) return std::string(json);
  for (json = json.substr(0, max_mended_bytes); !json.empty(); json.remove_suffix(1)) {
    for (const char* end : {R"("})", R"("]})", R"("}})", R"("}]})"}) {
      std::string closed = std::string(json) + end;
      if (parse_json(closed)) return closed;
    }
  }
  return "{}";
}

// Of a list, its plain items. Anything deeper would not read as words.
std::string plain_words(const Json& value) {
  if (value.is_string()) return std::string(value.get_string());
  if (value.is_number() || value.is_bool()) return to_text(value);
  if (!value.is_array()) return "";
  std::string words;
  for (const Json& item : value.get_array()) words.append(plain_words(item)).append(" ");
  return std::string(trim(words));
}

std::string words_for_unknown(const std::string& tool, const Json& input) {
  Strings arguments;
  if (const auto* object = input.if_object()) {
    for (const auto& [name, value] : *object) {
      const std::string words = plain_words(value);
      if (!words.empty())
        arguments.push_back(fmt::format("{}: {}", std::string_view(name), shorten(words, 60)));
    }
  }
  if (arguments.empty()) return "Using " + tool;
  return fmt::format("Using {} ({})", tool, join(arguments, ", "));
}

std::string words_for_use(const policy::ToolUse& use, const std::string& outer_tool) {
  static const StringMap verbs{
      {"shell", "Running"}, {"read", "Reading"}, {"edit", "Editing"}, {"web", "Looking up"}};
  const policy::Deed& deed = use.deeds.front();
  const std::string subject = plain_words(deed.subject);
  const auto verb = verbs.find(deed.kind);
  if (verb != verbs.end() && !subject.empty()) return fmt::format("{} {}", verb->second, subject);
  return words_for_unknown(use.call.name.empty() ? outer_tool : use.call.name, use.call.input);
}

}  // namespace

std::string words_for(const events::ToolCall& call, const policy::KnownTools& known) {
  const std::string arguments = call.arguments.value_or("{}");
  const bool is_json = trim(arguments).starts_with('{');
  const policy::ToolCall whole{.name = call.tool,
                               .arguments = is_json ? mended(arguments) : arguments,
                               .free_text = !is_json,
                               .server = call.server};
  const std::vector<policy::ToolUse> uses = policy::uses_of(whole, known);
  std::string words = shorten(words_for_use(uses.front(), call.tool), max_line_bytes);
  if (uses.size() > 1 || (uses[0].deeds.size() > 1 && !uses[0].call.name.empty()))
    words += ", and more";
  if (!call.why.empty()) words += fmt::format(" (refused: {})", shorten(call.why, max_line_bytes));
  return join(split(words, "\n\t"), " ");
}

}  // namespace paddock::triggers
