#include "policy/toolchain.h"

#include "policy/fields.h"
#include "policy/presets.h"

namespace paddock::policy {
namespace {

Status check_toolchain_path(const std::string& text) {
  if (!text.empty() && !contains(split(text, "/"), "..")) return done;
  return fail("a path must not be empty or have .. in it");
}

TomlTable::Accept toolchain_paths_into(Strings& list) {
  return [&list](const std::string& text) -> Status {
    TRY(check_toolchain_path(text));
    return into(list)(text);
  };
}

void read_toolchain(TomlTable& table, Toolchain& toolchain) {
  table.string("variable", [&](const std::string& text) {
    toolchain.variable = text;
    return check_variable_name(text);
  });
  table.list("roots", [&](const std::string& text) -> Status {
    if (!text.starts_with('/') && !text.starts_with("~/") && !text.starts_with('$'))
      return fail("a root starts with /, ~/ or $VARIABLE");
    return toolchain_paths_into(toolchain.roots)(text);
  });
  table.list("markers", toolchain_paths_into(toolchain.markers));
  table.flag("runtime", toolchain.runtime);
  table.list("show", toolchain_paths_into(toolchain.show));
  table.list("hide", toolchain_paths_into(toolchain.hide));
  table.list("writes", toolchain_paths_into(toolchain.writes));
  table.list("versions", into(toolchain.versions));
  table.flag("aside", toolchain.aside);
  table.string("unusable", toolchain.unusable);
  const auto each_key = [&](const char* name, const auto& check, const auto& read) {
    table.table(name, [&](TomlTable& inner) {
      for (const std::string& key : inner.keys()) {
        if (const Status good = check(key); !good) inner.problem(key, good.error().message);
        read(inner, key);
      }
    });
  };
  each_key("settings", check_toolchain_path, [&](TomlTable& inner, const std::string& path) {
    inner.list(path, into(toolchain.settings[path]));
  });
  each_key("files", check_toolchain_path, [&](TomlTable& inner, const std::string& path) {
    inner.string(path, toolchain.files[path]);
  });
  each_key("env", check_variable_name, [&](TomlTable& inner, const std::string& name) {
    inner.string(name, toolchain.env[name]);
  });
}

}  // namespace

Strings Toolchain::variables() const {
  Strings names = versions;
  if (!variable.empty()) names.push_back(variable);
  const auto note = [&](const std::string& path) {
    if (path.starts_with('$')) names.push_back(path.substr(1, path.find('/') - 1));
  };
  for (const Strings* paths : {&roots, &show, &hide, &writes}) {
    for (const std::string& path : *paths) note(path);
  }
  for (const auto& [path, tables] : settings) note(path);
  return names;
}

void read_toolchains(TomlTable& table, Toolchains& toolchains) {
  for (const std::string& name : table.keys())
    table.table(name, [&](TomlTable& one) { read_toolchain(one, toolchains[name]); });
}

const Toolchains& shipped_toolchains() {
  static const Toolchains shipped = [] {
    Toolchains toolchains;
    const Layer layer = toolchains_layer();
    const Status read = TomlTable::read_document(layer.name, layer.text, [&](TomlTable& root) {
      root.table("toolchains", [&](TomlTable& table) { read_toolchains(table, toolchains); });
    });
    if (!read) panic(read.error().message);
    return toolchains;
  }();
  return shipped;
}

}  // namespace paddock::policy
