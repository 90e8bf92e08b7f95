#include "llmproxy/dialects/openai_support.h"

#include <algorithm>
#include <set>

namespace paddock::llmproxy::openai {
namespace {

Status note_tools(ModelRequest& request, std::string_view tools, int depth = 0) {
  if (depth > 4) return fail(Fault::Invalid, "the tools are nested too deeply");
  for (const std::string_view value : items_of(tools)) {
    ASSIGN(const Fields tool, Fields::parse(value));
    const std::string type = tool.text("type");
    request.offers_tools = true;
    if (type == "namespace") {
      TRY(note_tools(request, tool.get("tools"), depth + 1));
    } else if (type == "shell") {
      ASSIGN(const Fields place, Fields::parse(tool.get("environment")));
      if (is_given(tool.get("environment")) && place.text("type") != "local")
        note_hosted_tool(request, type);
    } else if (type == "video_read") {
      if (unquoted(tool.exactly("execution")) != "client") note_hosted_tool(request, type);
    } else if (!is_one_of(type, {"function", "custom", "clock", "local_shell", "apply_patch",
                                 "computer", "computer_use_preview", "tool_search"})) {
      note_hosted_tool(request, type);
      note_other_model(request, tool.text("model"));
    }
  }
  return done;
}

Status note_declared_tools(ModelRequest& request, std::string_view message) {
  if (!trim(message).starts_with('{') || !may_spell(message, {"\"tools\""})) return done;
  ASSIGN(const Fields item, Fields::parse(message));
  // That item only tells what a server offered.
  if (item.text("type") == "mcp_list_tools") return done;
  return note_tools(request, item.get("tools"));
}

bool searches_by_itself(std::string_view model) {
  const std::string name = lower(model);
  return contains(name, "-search") || contains(name, ":online") || name.starts_with("sonar") ||
         name.starts_with("perplexity/");
}

// The ways to a web search that are no tool.
Status note_searches(ModelRequest& request, const Fields& fields) {
  if (is_given(fields.get("web_search_options")) || is_given(fields.get("search_parameters")) ||
      searches_by_itself(fields.text("model")) ||
      std::ranges::any_of(request.other_models, searches_by_itself)) {
    note_hosted_tool(request, "web_search");
  }
  for (const std::string_view value : items_of(fields.get("plugins"))) {
    ASSIGN(const Fields plugin, Fields::parse(value));
    if (plugin.exactly("enabled") == "false") continue;
    note_hosted_tool(request, plugin.text("id") == "web" ? "web_search" : plugin.text("id"));
  }
  return done;
}

bool is_instruction(std::string_view message) {
  return is_one_of(unquoted(value_at(message, "role")), {"system", "developer"});
}

}  // namespace

Result<ModelRequest> read_request(std::string_view body, const Fields& fields,
                                  std::string_view list) {
  ModelRequest request;
  ASSIGN(request.parts, cut_around(body, list));
  request.model = label(unquoted(fields.exactly("model")));
  note_other_model(request, fields.text("model"));
  for (const std::string_view model : items_of(fields.get("models")))
    note_other_model(request, unquoted(model));
  request.tier = tier_of(fields.get("service_tier"));
  TRY(note_searches(request, fields));
  TRY(note_tools(request, fields.get("tools")));
  for (const std::string_view message : request.parts.messages) {
    note_url_input(request, message);
    TRY(note_declared_tools(request, message));
  }
  return request;
}

void add_new_messages(const Dialect& dialect, Strings& messages, const Strings& added) {
  std::set<std::string> stored;
  // Those that open the conversation, and the latest ones, after a change or a compaction.
  for (auto at = messages.begin(); at != messages.end() && is_instruction(*at); ++at)
    stored.insert(dialect.normalize(*at));
  if (!added.empty() && is_instruction(added.front())) {
    auto at = std::find_if(messages.rbegin(), messages.rend(), is_instruction);
    for (; at != messages.rend() && is_instruction(*at); ++at)
      stored.insert(dialect.normalize(*at));
  }
  bool leading = true;
  for (const std::string& message : added) {
    leading = leading && is_instruction(message);
    if (!leading || !stored.contains(dialect.normalize(message))) messages.push_back(message);
  }
}

store::Usage read_usage(std::string_view usage, std::string_view in, std::string_view out) {
  const auto side = [&](std::string_view name, std::string_view suffix) {
    return value_at(usage, fmt::format("{}_tokens{}", name, suffix));
  };
  const std::int64_t input = to_count(side(in, ""));
  store::Usage read;
  read.cache_read = std::max(count_at(side(in, "_details"), "cached_tokens"),
                             count_at(usage, "prompt_cache_hit_tokens"));
  read.cache_write = count_at(side(in, "_details"), "cache_write_tokens");
  read.input = input - read.cache_read - read.cache_write;
  // Some imitations leave reasoning out of the output, but not out of the total.
  read.output = std::max(to_count(side(out, "")), count_at(usage, "total_tokens") - input);
  read.reasoning = count_at(side(out, "_details"), "reasoning_tokens");
  read.web_searches = count_at(value_at(usage, "server_tool_use"), "web_search_requests");
  return within_range(read);
}

bool reports_usage(std::string_view usage) {
  return usage.starts_with('{') && contains(usage, "_tokens\"");
}

JsonArray essential_content(const Json& content) {
  JsonArray parts;
  const auto add_text = [&](const Json& text) {
    if (text != Json("")) parts.push_back(JsonObject{{"type", "text"}, {"text", text}});
  };
  if (content.is_string()) add_text(content);
  if (!content.is_array()) return parts;
  for (const Json& part : content.get_array()) {
    if (is_one_of(text_of(part, "type"), {"text", "input_text", "output_text"})) {
      add_text(member(part, "text"));
    } else {
      parts.push_back(essentials(part));
    }
  }
  return parts;
}

Json essential_arguments(const Json& arguments) {
  if (!arguments.is_string()) return arguments;
  if (arguments.get_string().empty()) return JsonObject();
  auto parsed = parse_json(arguments.get_string());
  if (!parsed) return arguments;
  return std::move(*parsed);
}

void transcribe_content(JsonArray& parts, std::string_view role, const Json& content) {
  for (const Json& part : essential_content(content)) {
    const std::string type = text_of(part, "type");
    const bool is_text = type == "text" || type == "refusal";
    parts.push_back(is_text ? transcript_part(role, "text", text_of(part, type))
                            : transcript_part(role, "other", type));
  }
}

JsonObject error_object(int status, std::string_view code, std::string_view message) {
  const char* type = status >= 500 ? "server_error" : "invalid_request_error";
  if (status == 402) type = "insufficient_quota";
  return {{"message", message}, {"type", type}, {"param", nullptr}, {"code", code}};
}

}  // namespace paddock::llmproxy::openai
