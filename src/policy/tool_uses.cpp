#include "policy/tool_uses.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <span>

namespace paddock::policy {
namespace {

constexpr int max_use_depth = 3;
constexpr size_t max_deeds = 1000;

void collect_arguments(const Json& value, std::span<const std::string> path, JsonArray& found) {
  if (value.is_null()) return;
  if (path.empty()) {
    if (value != "") found.push_back(value);
  } else if (path.front() != "*") {
    collect_arguments(member(value, path.front()), path.subspan(1), found);
  } else if (value.is_array()) {
    for (const Json& item : value.get_array()) collect_arguments(item, path.subspan(1), found);
  }
}

// The values that are given for these arguments, with a null for each that cannot be told. An input
// that is bare text is the value of any.
JsonArray arguments_at(const ScriptCall& call, const Strings& paths) {
  JsonArray found;
  if (paths.empty()) return found;
  if (!call.input.is_object()) found.push_back(call.input);
  for (const std::string& text : paths) {
    const Strings path = split(text, ".");
    if (!path.empty() && contains(call.computed, path.front())) found.emplace_back(nullptr);
    collect_arguments(call.input, path, found);
  }
  return found;
}

// "src/../.env" is no path in src.
Deed deed_of(const std::string& kind, const Json& subject) {
  if (!subject.is_string() || (kind != "edit" && kind != "read")) return {kind, subject};
  const std::filesystem::path path(std::string_view(subject.get_string()));
  return {kind, Json(path.lexically_normal().string())};
}

void add_patch(const KnownTool& tool, const Json& patch, std::vector<Deed>& deeds) {
  const size_t before = deeds.size();
  if (const auto* text = patch.if_string()) {
    const RE2 pattern(tool.patch_paths, RE2::Quiet);
    re2::StringPiece rest(text->data(), text->size());
    for (std::string path; deeds.size() <= max_deeds && RE2::FindAndConsume(&rest, pattern, &path);)
      deeds.push_back(deed_of("edit", Json(trim(path))));
  }
  if (deeds.size() == before) deeds.push_back({"edit"});
}

std::vector<Deed> deeds_of(const KnownTool& tool, const ScriptCall& call) {
  const bool only_reads = std::ranges::any_of(tool.only_reads_if, [&](const auto& entry) {
    return text_of(call.input, entry.first) == entry.second;
  });
  const bool text_has_own_meaning = !tool.script.empty() || !tool.patch.empty();
  std::vector<Deed> deeds;
  for (const Json& patch : arguments_at(call, tool.patch)) add_patch(tool, patch, deeds);
  if (call.input.is_string() && text_has_own_meaning) return deeds;
  for (const auto& [listed, paths] : tool.subjects) {
    const std::string kind = only_reads && listed == "edit" ? "read" : listed;
    for (const Json& subject : arguments_at(call, paths)) deeds.push_back(deed_of(kind, subject));
    // A search with no path still reads, but a shell that is given no command runs none.
    if (deeds.empty() && tool.subjects.size() == 1 && kind != "shell")
      deeds.push_back({kind, Json("")});
  }
  return deeds;
}

std::string line_of(const Json& command) {
  if (!command.is_array()) return command.is_string() ? std::string(command.get_string()) : "";
  Strings words;
  words.reserve(command.get_array().size());
  for (const Json& word : command.get_array()) words.push_back(line_of(word));
  return join(words, " ");
}

class UseFinder {
 public:
  explicit UseFinder(const KnownTools& known) : known_(known) {}

  std::vector<ToolUse> find(ScriptCall call) {
    add(std::move(call), 0);
    if (deeds_ > max_deeds) add_unknown();
    return std::move(uses_);
  }

 private:
  void add(ScriptCall call, int depth) {
    if (deeds_ > max_deeds) return;
    if (call.name.empty() || depth > max_use_depth) {
      add_unknown();
      return;
    }
    const auto entry = known_.find(lower(call.name));
    const size_t before = uses_.size();
    std::vector<Deed> deeds;
    if (entry != known_.end()) {
      add_inner(entry->second, call, depth);
      deeds = deeds_of(entry->second, call);
    }
    // A tool that only calls others does nothing of its own.
    if (deeds.empty() && uses_.size() > before) return;
    if (deeds.empty()) deeds.emplace_back();
    deeds.resize(std::min(deeds.size(), max_deeds + 1));
    for (const Deed& deed : deeds) {
      if (deed.kind == "shell") add_run_by(line_of(deed.subject));
    }
    keep({std::move(call), std::move(deeds)});
  }

  void add_inner(const KnownTool& tool, const ScriptCall& call, int depth) {
    for (const Json& script : arguments_at(call, tool.script)) {
      if (!script.is_string()) {
        add_unknown();
        continue;
      }
      for (ScriptCall& inner : calls_in_script(script.get_string()))
        add(std::move(inner), depth + 1);
    }
    if (tool.forwards.size() != 2) return;
    const Json& input = member(call.input, tool.forwards[1]);
    add({text_of(call.input, tool.forwards[0]), input.is_object() ? input : Json()}, depth + 1);
  }

  void add_run_by(const std::string& command) {
    for (const auto& [name, tool] : known_) {
      if (tool.in_shell.empty()) continue;
      const RE2& pattern = patterns_.try_emplace(name, tool.in_shell, RE2::Quiet).first->second;
      if (deeds_ > max_deeds || !RE2::PartialMatch(command, pattern)) continue;
      ToolUse use{{name, Json(command)}};
      use.deeds = deeds_of(tool, use.call);
      if (use.deeds.empty()) use.deeds.emplace_back();
      keep(std::move(use));
    }
  }

  void add_unknown() {
    ToolUse use{.deeds = {Deed()}};
    for (const std::string& kind : tool_kinds()) use.deeds.push_back({kind});
    keep(std::move(use));
  }

  void keep(ToolUse use) {
    deeds_ += use.deeds.size();
    uses_.push_back(std::move(use));
  }

  const KnownTools& known_;
  std::map<std::string, RE2> patterns_;
  std::vector<ToolUse> uses_;
  size_t deeds_ = 0;
};

}  // namespace

std::vector<ToolUse> uses_of(const ToolCall& call, const KnownTools& known) {
  ScriptCall own{.name = call.name};
  if (call.free_text) {
    own.input = call.arguments;
  } else if (auto parsed = parse_json(trim(call.arguments).empty() ? "{}" : call.arguments)) {
    own.input = std::move(*parsed);
  }
  const KnownTools none;
  return UseFinder(call.server.empty() ? known : none).find(std::move(own));
}

}  // namespace paddock::policy
