#include "plan/agent/settings_document.h"

#include <fnmatch.h>

#include <span>

#include "base/files.h"
#include "policy/toml_json.h"
#include "workspace/tree.h"

namespace paddock::plan {
namespace {

using KeyNames = std::span<const std::string>;

bool fits_name(const std::string& glob, const std::string& name, const std::string& project) {
  return glob == "@PROJECT@" ? name == project : fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

JsonObject select_key(const JsonObject& table, KeyNames names, const std::string& project) {
  JsonObject found;
  for (const auto& entry : table) {
    if (!fits_name(names.front(), entry.key(), project)) continue;
    if (names.size() == 1) {
      found[entry.key()] = entry.value();
    } else if (const JsonObject* inner = entry.value().if_object()) {
      JsonObject part = select_key(*inner, names.subspan(1), project);
      if (!part.empty()) found[entry.key()] = std::move(part);
    }
  }
  return found;
}

void remove_names(JsonObject& table, KeyNames names, const std::string& project,
                  const std::string& above, std::map<std::string, Json>& removed) {
  Strings fitting;
  for (const auto& entry : table) {
    if (fits_name(names.front(), entry.key(), project)) fitting.emplace_back(entry.key());
  }
  for (const std::string& name : fitting) {
    if (names.size() == 1) {
      removed[above + name] = table[name];
      table.stable_erase(name);
    } else if (JsonObject* inner = table[name].if_object()) {
      remove_names(*inner, names.subspan(1), project, above + name + ".", removed);
    }
  }
}

JsonObject without_equal_values(const JsonObject& table, const Json& other) {
  JsonObject rest;
  for (const auto& entry : table) {
    const Json& same = member(other, entry.key());
    if (entry.value() == same) continue;
    if (!entry.value().is_object() || !same.is_object()) {
      rest[entry.key()] = entry.value();
    } else if (auto part = without_equal_values(entry.value().get_object(), same); !part.empty()) {
      rest[entry.key()] = std::move(part);
    }
  }
  return rest;
}

}  // namespace

std::string write_settings(const std::string& path, const JsonObject& settings) {
  return path.ends_with(".toml") ? policy::toml_from_json(settings) : to_text(settings) + "\n";
}

JsonObject own_settings(const std::string& home, const std::string& path, const JsonObject& given) {
  const auto text = workspace::read_plain_file(join_path(home, path), max_settings_bytes);
  const auto settings = text ? policy::read_settings(path, *text) : text.error();
  if (!settings) return {};
  return given.contains(path) ? without_equal_values(*settings, given.at(path)) : *settings;
}

JsonObject select_keys(const JsonObject& settings, const Strings& keys,
                       const std::string& project) {
  JsonObject found;
  for (const std::string& key : keys) {
    const Strings names = split(key, ".");
    if (!names.empty()) merge_settings(found, select_key(settings, names, project));
  }
  return found;
}

std::map<std::string, Json> remove_key(JsonObject& settings, const std::string& key,
                                       const std::string& project) {
  std::map<std::string, Json> removed;
  const Strings names = split(key, ".");
  if (!names.empty()) remove_names(settings, names, project, "", removed);
  return removed;
}

void merge_settings(JsonObject& settings, const JsonObject& later) {
  for (const auto& entry : later) {
    Json& earlier = settings[entry.key()];
    if (earlier.is_object() && entry.value().is_object()) {
      merge_settings(earlier.get_object(), entry.value().get_object());
    } else {
      earlier = entry.value();
    }
  }
}

JsonObject with_path_moved(const JsonObject& settings, const std::string& from,
                           const std::string& to) {
  if (from == to) return settings;
  const auto escaped = [](const std::string& path) {
    const std::string quoted = to_quoted(path);
    return quoted.substr(1, quoted.size() - 2);
  };
  std::string text = to_text(settings);
  for (const char before : std::string_view("\" '=(")) {
    for (const char after : std::string_view("\"/"))
      text = replace_all(text, before + escaped(from) + after, before + escaped(to) + after);
  }
  const auto moved = parse_json(text);
  return moved ? moved->get_object() : settings;
}

}  // namespace paddock::plan
