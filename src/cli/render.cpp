#include "cli/render.h"

#include <algorithm>

namespace paddock::cli {
namespace {

constexpr size_t short_part_bytes = 2000;

std::string command_line(const Strings& arguments) {
  Strings words;
  for (const std::string& argument : arguments) words.push_back(shell_quote(argument));
  return join(words, " ");
}

std::string table(const std::vector<Strings>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Strings& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) text += fmt::format("{:{}}  ", row[i], widths[i]);
    text += row.back() + "\n";
  }
  return text;
}

std::string label_of(const Json& part) {
  const std::string kind = text_of(part, "kind");
  if (kind == "tool_call") return "tool call " + text_of(part, "name");
  if (kind == "tool_result") return "tool result";
  return kind == "text" ? text_of(part, "role")
                        : fmt::format("{} ({})", text_of(part, "role"), kind);
}

}  // namespace

std::string render_sandboxes(const JsonArray& sandboxes) {
  std::vector<Strings> rows{{"NAME", "STATE", "TURNS", "STARTED", "PROJECT", "COMMAND"}};
  for (const Json& sandbox : sandboxes) {
    const std::int64_t code = number_of(sandbox, "exit_code", -1);
    const std::string started = text_of(sandbox, "started_at");
    rows.push_back({text_of(sandbox, "name"),
                    text_of(sandbox, "state") + (code < 0 ? "" : fmt::format(" ({})", code)),
                    std::to_string(number_of(sandbox, "turns")),
                    started.empty() ? "-" : started.substr(0, 16) + "Z",
                    printable(text_of(sandbox, "project")),
                    printable(shorten(command_line(strings_of(sandbox, "command")), 40))});
  }
  return table(rows);
}

std::string render_event(const Json& event) {
  std::string line = fmt::format("{}  {:16}", text_of(event, "time"), text_of(event, "kind"));
  if (const JsonObject* fields = event.if_object()) {
    for (const auto& field : *fields) {
      const std::string key(field.key());
      if (contains(Strings{"id", "time", "kind", "hash"}, key)) continue;
      const std::string text = text_of(event, key);
      line += fmt::format(" {}={}", key, is_word(text, "-_./:*@") ? text : to_text(field.value()));
    }
  }
  return printable(trim(line)) + "\n";
}

std::string render_turn(const Json& turn, bool full) {
  const Json& usage = member(turn, "usage");
  const std::int64_t number = number_of(turn, "turn");
  const std::int64_t parent = number_of(turn, "parent");
  Strings facts{text_of(turn, "model")};
  if (const std::string name = text_of(turn, "conversation"); !name.empty()) {
    facts.push_back("conversation " + name);
  }
  if (parent != number - 1) {
    facts.push_back(parent == 0 ? "new thread" : fmt::format("after turn {}", parent));
  }
  facts.push_back(fmt::format("{} tokens in, {} out",
                              number_of(usage, "input_tokens") +
                                  number_of(usage, "cache_read_tokens") +
                                  number_of(usage, "cache_write_tokens"),
                              number_of(usage, "output_tokens")));
  std::string text = fmt::format("Turn {} ({})\n", number, printable(join(facts, ", ")));
  // Every line of a part is indented further than any label, so none can pass for one.
  for (const Json& part : array_of(turn, "transcript")) {
    std::string body(trim(text_of(part, "text")));
    if (!full && label_of(part) != "assistant" && body.size() > short_part_bytes) {
      body = fmt::format("{} [{} bytes; --full shows all]", shorten(body, short_part_bytes),
                         body.size());
    }
    text += fmt::format("  {}: {}\n", printable(shorten(label_of(part), 80)),
                        replace_all(printable(body, "\n\t"), "\n", "\n      "));
  }
  return text + "\n";
}

std::string render_json(const Json& value) {
  // The escapes that printable() adds are JSON too, except \xNN, which becomes \u00NN.
  const std::string shown = printable(to_text(value));
  std::string line;
  for (size_t i = 0; i < shown.size(); ++i) {
    line += shown[i];
    if (shown[i] != '\\') continue;
    ++i;
    if (shown[i] == 'x') {
      line += "u00";
    } else {
      line += shown[i];
    }
  }
  return line + "\n";
}

}  // namespace paddock::cli
