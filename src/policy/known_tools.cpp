#include "policy/known_tools.h"

#include <re2/re2.h>

#include "policy/fields.h"
#include "policy/presets.h"

namespace paddock::policy {
namespace {

TomlTable::Accept pattern_into(std::string& out, int groups) {
  return [&out, groups](const std::string& text) -> Status {
    const RE2 pattern(out = text, RE2::Quiet);
    if (!pattern.ok()) return fail("this is not an RE2 pattern: {}", pattern.error());
    if (pattern.NumberOfCapturingGroups() < groups) return fail("put the path in parentheses");
    return done;
  };
}

KnownTool read_known_tool(TomlTable& table) {
  KnownTool tool;
  for (const std::string& kind : tool_kinds()) {
    Strings arguments;
    table.one_or_list(kind, into(arguments));
    if (table.has(kind)) tool.subjects[kind] = std::move(arguments);
  }
  table.choice("stands_for", tool_kinds(), tool.stands_for);
  table.table("only_reads_if", [&](TomlTable& values) {
    for (const std::string& name : values.keys()) values.string(name, tool.only_reads_if[name]);
  });
  table.one_or_list("script", into(tool.script));
  table.list("forwards", into(tool.forwards));
  if (table.has("forwards") && tool.forwards.size() != 2)
    table.problem("forwards", "name two arguments: the tool's name, and its arguments");
  table.one_or_list("patch", into(tool.patch));
  table.string("patch_paths", pattern_into(tool.patch_paths, 1));
  table.string("in_shell", pattern_into(tool.in_shell, 0));
  return tool;
}

KnownTools read_shipped_tools() {
  const Layer layer = tools_layer();
  KnownTools tools;
  const Status read = TomlTable::read_document(layer.name, layer.text, [&](TomlTable& root) {
    root.table("agent", [&](TomlTable& agent) {
      agent.table("tools", [&](TomlTable& table) { read_known_tools(table, tools); });
    });
  });
  if (!read) panic(read.error().message);
  return tools;
}

}  // namespace

const Strings& tool_kinds() {
  static const Strings kinds{"shell", "edit", "read", "web"};
  return kinds;
}

void read_known_tools(TomlTable& table, KnownTools& tools) {
  for (const std::string& name : table.keys())
    table.table(name, [&](TomlTable& entry) { tools[lower(name)] = read_known_tool(entry); });
}

KnownTools with_shipped_tools(KnownTools own) {
  static const KnownTools shipped = read_shipped_tools();
  own.insert(shipped.begin(), shipped.end());
  return own;
}

}  // namespace paddock::policy
