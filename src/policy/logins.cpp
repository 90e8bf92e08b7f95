#include "policy/logins.h"

#include <algorithm>

#include "policy/fields.h"

namespace paddock::policy {
namespace {

void read_login(TomlTable& table, Login& login) {
  table.string("file", [&](const std::string& text) -> Status {
    login.file = text;
    if (text.starts_with("~/") || text.starts_with('/')) return done;
    return fail(R"(start the path with "~/" or "/")");
  });
  table.string("folder_variable", [&](const std::string& text) {
    return check_variable_name(login.folder_variable = text);
  });
  table.string("member",
               [&](const std::string& text) { return check_member_path(login.member = text); });
  table.list("unless_set", [&](const std::string& text) {
    return check_variable_name(login.unless_set.emplace_back(text));
  });
  table.table("blanks", [&](TomlTable& blanks) {
    for (const std::string& name : blanks.keys()) {
      blanks.string(name, [&](const std::string& text) -> Status {
        if (name == "SOURCE") return fail("Paddock fills that blank itself; choose another name");
        return check_member_path(login.blanks[name] = text);
      });
    }
  });
  table.string("adds", login.adds);
  for (const char* key : {"file", "member", "adds"}) {
    if (!table.has(key)) table.problem(key, "is missing");
  }
}

}  // namespace

void read_logins(TomlTable& table, std::vector<Login>& logins) {
  Strings names = table.keys();
  std::ranges::sort(names);
  for (const std::string& name : names) {
    if (!is_word(name, "-_")) table.problem(name, "use letters, digits, '-' and '_' in the name");
    logins.push_back({.name = name});
    table.table(name, [&](TomlTable& entry) { read_login(entry, logins.back()); });
  }
}

std::vector<Login> logins_of(const Layer& layer) {
  std::vector<Login> logins;
  // Every start comes here, so a layer that does not even mention them is not parsed.
  if (!contains(layer.text, "logins")) return logins;
  ignore(TomlTable::read_document(layer.name, layer.text, [&](TomlTable& root) {
    root.table("logins", [&](TomlTable& table) { read_logins(table, logins); });
  }));
  return logins;
}

Status check_member_path(const std::string& path) {
  if (is_word(path, "-_.") && join(split(path, "."), ".") == path) return done;
  return fail(R"(write the members' names with dots between, as in "tokens.access_token")");
}

std::string text_at(const Json& document, const std::string& path) {
  const Json* value = &document;
  for (const std::string& name : split(path, ".")) value = &member(*value, name);
  return value->is_string() ? std::string(value->get_string()) : std::string();
}

}  // namespace paddock::policy
